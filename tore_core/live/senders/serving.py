"""Replays a recording as a stream."""

import math
import threading
from importlib import import_module
from time import monotonic
from typing import Protocol

from tore_core.errors import ParameterError, ToreError
from tore_core.live.address import Address
from tore_core.recording.recording import Recording

_TICK_SECONDS = 0.002
_STEP_EVENTS = 1 << 15
_SENDERS = {"dv": "tore_core.live.senders.dv", "udp": "tore_core.live.senders.udp"}


class Sender(Protocol):
    url: str  # for a receiver to open

    def ready(self) -> bool:
        """Whether there is somebody to send to, as far as the protocol can tell."""

    def send(self, positions: tuple[int, int], span: tuple[int, int], shift: int) -> None:
        """The events at these positions and all else in this span of time, `shift` µs later."""

    def close(self) -> None: ...


class Server:
    """Ready for receivers once it is made. `speed` is a multiple of the true pace; `inf` is as fast as possible."""

    def __init__(self, recording: Recording, url: str, speed: float = 1.0, loop: bool = False) -> None:
        address = Address.parse(url)
        if address.scheme not in _SENDERS:
            raise address.refusal("cannot be served: use dv:// or udp://")
        if not speed > 0:
            raise ParameterError(f"The speed must be above 0, not {speed:g}.")
        self.recording, self.speed, self.loop = recording, speed, loop
        self.stopped = threading.Event()
        self.sent = 0  # events
        try:
            self._sender: Sender = import_module(_SENDERS[address.scheme]).Sender(address, recording, self.stopped)
        except OSError as error:
            raise ToreError(f"Could not serve on {address.url}: {error.strerror or error}.") from error
        self.url = self._sender.url

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._sender.close()

    def run(self, start: int | None = None, end: int | None = None) -> None:
        """Send `[start, end)` until it is over or `stopped` is set. In a loop, time runs on from lap to lap."""
        recording = self.recording
        start = recording.start if start is None else max(start, recording.start)
        end = recording.end if end is None else min(end, recording.end)
        position, last = recording.positions(start, end)
        if position == last:
            raise ParameterError("No event lies in the chosen range.")
        now, shift, began = start, 0, monotonic()
        extras_from = start if start > recording.start else -(2**62)  # a frame may come before the first event
        while not self.stopped.is_set():
            if not self._sender.ready():  # it pauses while nobody listens
                self.stopped.wait(0.01)
                began = monotonic() - (now + shift - start) / 1e6 / self.speed
                continue
            due = start - shift + (monotonic() - began) * 1e6 * self.speed if math.isfinite(self.speed) else end
            now = max(now, int(min(due, end)))
            stop = recording.position(now)
            if behind := stop > position + _STEP_EVENTS:
                stop = position + _STEP_EVENTS
                now = recording.time_at(stop)
            extras_until = 2**62 if stop == last and now == recording.end and not self.loop else now
            try:
                self._sender.send((position, stop), (extras_from, extras_until), shift)
            except OSError as error:
                raise ToreError(f"Could not send to {self.url}: {error.strerror or error}.") from error
            self.sent += stop - position
            position, extras_from = stop, now
            if now == end:
                if not self.loop:
                    return
                shift += end - start
                position, now, extras_from = recording.position(start), start, start
            elif not behind:
                self.stopped.wait(_TICK_SECONDS)
