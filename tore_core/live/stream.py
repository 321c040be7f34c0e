"""A live source: a recording that grows."""

import atexit
import os
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic, sleep

from tore_core.errors import ParameterError, ToreError, WriteError
from tore_core.formats.writing import write
from tore_core.live import runs
from tore_core.live.address import Address
from tore_core.live.capture import Capture
from tore_core.live.feed import Feed, Receiver
from tore_core.live.recorder import Recorder
from tore_core.live.status import RecorderStatus, State, Status
from tore_core.parameters import check_time
from tore_core.recording.notes import printable
from tore_core.recording.recording import Recording
from tore_core.recording.source import Source

DEFAULT_MEMORY = 2_000_000_000
LEAST_MEMORY = 1_000_000
_RETRY_SECONDS = 0.2
_SILENT_SECONDS = 1.0
_CLOSING_SECONDS = 2.0  # for a receiver that is stuck in a driver or in looking up a name


def connect(url: str, memory: int = DEFAULT_MEMORY) -> "Stream":
    """Start capturing, within `memory` bytes. It returns at once, and keeps trying until the sender is there."""
    return Stream(url, memory).start()


class Stream:
    """Any thread may call any method. With `memory` 0 it keeps no events, and only records."""

    def __init__(self, url: str, memory: int = DEFAULT_MEMORY) -> None:
        address = Address.parse(url)
        if not isinstance(memory, int | float) or not (memory == 0 or LEAST_MEMORY <= memory < 2**50):
            raise ParameterError(f"memory must be a number of bytes from {LEAST_MEMORY:,} up, or 0, not {memory!r}.")
        self.url, self.memory = address.url, int(memory)
        self._feed = Feed()
        self._capture = Capture(self._feed, Source(self.url, address.scheme), self.memory)
        self._receivers: list[Receiver] = address.module.receivers(address)  # the first brings the events
        self._feed.kinds = {kind for receiver in self._receivers for kind in receiver.kinds}
        self._threads: list[threading.Thread] = []
        self._capturer = threading.Thread(target=self._run_capture, name="tore-capture", daemon=True)
        self._recorder: Recorder | None = None
        self._failure = ""
        self._lock = threading.RLock()

    def start(self) -> "Stream":
        self._capturer.start()
        for receiver in self._receivers:
            receiver.prepare()
            self._threads.append(
                threading.Thread(target=self._receive, args=[receiver], name="tore-receiver", daemon=True)
            )
            self._threads[-1].start()
        atexit.register(self.close)
        return self

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop capturing, and finish a recording with all that had arrived. The last snapshot stays."""
        self._feed.stopped.set()
        for thread in self._threads:
            thread.join(_CLOSING_SECONDS)
        self._feed.inbox.close()
        if self._capturer.is_alive():
            self._capturer.join()
        self.stop_recording()
        atexit.unregister(self.close)

    def snapshot(self) -> Recording | None:
        """All that is in memory, with no copying: the same object until more arrives, and None before any event."""
        return self._capture.snapshot

    def wait(self, timeout: float = 10.0) -> Recording:
        """The first snapshot, once there is one."""
        deadline = monotonic() + timeout
        while (snapshot := self.snapshot()) is None:
            if monotonic() > deadline or self._feed.stopped.is_set():
                raise ToreError(self.status().sentence)
            sleep(0.005)
        return snapshot

    @property
    def origin(self) -> int | None:
        """The first event's time, which never changes."""
        return self._capture.origin

    def status(self) -> Status:
        feed, capture = self._feed, self._capture
        state, sentence = self._state()
        return Status(
            state,
            sentence,
            rate=capture.rate if state == "live" else 0.0,
            delay=capture.delay,
            events=capture.total,
            lost=feed.lost,
            malformed=feed.malformed,
            memory=capture.bytes,
            memory_limit=self.memory,
            notes=tuple(feed.notes.sentences()),
            recorder=self._recorder.status if self._recorder else None,
        )

    def start_recording(self, path: str | os.PathLike, force: bool = False, duration: int | None = None) -> None:
        """Write all that arrives from now on, or `duration` µs of it. A later failure shows in `status().recorder`."""
        _check_duration(duration)
        with self._lock:
            if self._feed.stopped.is_set():
                raise WriteError(f"{self.url} is closed: connect again to record it.")
            if self._recorder and self._recorder.status.active:
                raise WriteError(f"{self._recorder.path.name} is being recorded: stop that first.")
            self._capture.recorder = self._recorder = Recorder(self._feed, Path(path), force, duration)

    def stop_recording(self) -> RecorderStatus | None:
        """Returns once the file is finished; None if nothing was ever recorded."""
        with self._lock:
            self._capture.recorder = None
            if self._recorder is None:
                return None
            self._recorder.stop()
            return self._recorder.status

    def save_last(
        self,
        path: str | os.PathLike,
        duration: int | None = None,
        force: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> list[str]:
        """Write the last `duration` µs, or all that is in memory, in any format. Returns notes on what is missing."""
        _check_duration(duration)
        if (snapshot := self.snapshot()) is None:
            raise WriteError("No event has come yet, so there is nothing to save.")
        if self._recorder and self._recorder.status.active and Path(path).resolve() == self._recorder.path.resolve():
            raise WriteError(f"{self._recorder.path.name} is being recorded: choose another name.")
        start = None if duration is None else snapshot.end - duration
        short = start is not None and start < snapshot.start and snapshot.dropped > 0
        notes = write(snapshot, path, start=start, force=force, progress=progress)
        return notes + ["The oldest of those events had already been dropped from memory."] * short

    def _state(self) -> tuple[State, str]:
        feed, quiet = self._feed, monotonic() - self._capture.heard
        if feed.stopped.is_set():
            return "closed", self._failure or "The stream is closed."
        if feed.waiting:
            return "waiting", feed.waiting
        if feed.size is None:
            return "starting", f"Connecting to {self.url}."
        if not self._capture.heard:
            wrong = ": what has come so far does not fit the URL" if feed.notes.sentences() else ""
            return "waiting", f"Waiting for events from {feed.sender}{wrong}."
        if quiet > _SILENT_SECONDS:
            return "silent", f"No event has come from {feed.sender} for {quiet:.0f} s."
        return "live", f"Receiving from {feed.sender}."

    def _run_capture(self) -> None:
        try:
            self._capture.run()
        except MemoryError:
            self._failure = "Capture stopped for want of memory: connect again with a lower limit."
        finally:
            self._feed.stopped.set()
            self._feed.inbox.close()

    def _receive(self, receiver: Receiver) -> None:
        feed, brings_events = self._feed, receiver is self._receivers[0]
        runs.warm_up()
        while not (brings_events or feed.size or feed.stopped.wait(0.01)):
            pass  # frames are fitted to the event sensor, so its size comes first
        while not feed.stopped.is_set():
            try:
                receiver.run(feed)
                continue
            except ToreError as error:
                sentence = printable(str(error))
            except OSError as error:
                sentence = printable(f"Waiting for {receiver.name}: {error.strerror or error}.")
            if brings_events and not feed.stopped.is_set():
                if feed.size and not feed.waiting:
                    feed.notes.count("Times the connection was lost: {}.")
                feed.waiting = sentence
            failed = monotonic()
            feed.stopped.wait(_RETRY_SECONDS)
            if not brings_events and not feed.waiting and self._capture.heard > failed + _RETRY_SECONDS / 2:
                feed.notes.add(sentence)  # events go on without it


def _check_duration(duration: int | None) -> None:
    if duration is not None and check_time(duration) <= 0:
        raise ParameterError("The duration to save must be longer than 0.")
