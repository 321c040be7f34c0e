"""Serves a recording as DV does: each stream on a port of its own, to any number of readers."""

import os
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from tore_core.formats.inivation import aedat4_packets as packets
from tore_core.live.address import Address, Endpoint
from tore_core.live.sources.dv import endpoints
from tore_core.recording.recording import Recording

_PATIENCE_SECONDS = 10.0  # a reader that takes nothing for this long is dropped, so that the others go on
_GRACE_SECONDS = 0.3  # for the first reader to connect to the other ports too


class Sender:
    def __init__(self, address: Address, recording: Recording, stopped: threading.Event) -> None:
        self.url, self._recording, self._stopped = address.url, recording, stopped
        self._begun = False
        with ExitStack() as stack:
            self._outlets = {}
            for kind, endpoint in endpoints(address).items():
                self._outlets[kind] = _Outlet(
                    endpoint, packets.header([kind], (recording.width, recording.height), "NONE")
                )
                stack.callback(self._outlets[kind].close)
            self.close = stack.pop_all().close

    def ready(self) -> bool:
        connected = [outlet.accept() for outlet in self._outlets.values()]
        if any(connected) and not all(connected) and not self._begun:
            self._begun = True
            self._stopped.wait(_GRACE_SECONDS)
            return False
        self._begun = any(connected)
        return self._begun

    def send(self, positions: tuple[int, int], span: tuple[int, int], shift: int) -> None:
        for kind, outlet in self._outlets.items():
            for packet in self._packets(kind, positions, span, shift) if outlet.readers else ():
                outlet.send(struct.pack("<ii", 0, len(packet)) + packet)

    def _packets(self, kind: str, positions: tuple[int, int], span: tuple[int, int], shift: int) -> Iterator[bytes]:
        recording = self._recording
        frames, imu, triggers = recording.frames, recording.imu, recording.triggers
        if kind == "EVTS":
            for events in recording.chunks(*positions):
                yield packets.event_packet(events.t + shift, events.x, events.y, events.p)
            return
        first, last = {"FRME": frames.t, "IMUS": imu.t, "TRIG": triggers.t}[kind].searchsorted(span)
        part = slice(first, last)
        if kind == "FRME":
            for index in range(first, last):
                exposure = 0 if frames.exposure is None else int(frames.exposure[index])
                yield packets.frame_packet(int(frames.t[index]) + shift, frames[index], exposure)
        elif kind == "IMUS" and first < last:
            yield packets.imu_packet(imu.t[part] + shift, imu.acceleration[part], imu.rotation[part])
        elif first < last:
            yield packets.trigger_packet(triggers.t[part] + shift, triggers.channel[part], triggers.rising[part])


class _Outlet:
    def __init__(self, endpoint: Endpoint, header: bytes) -> None:
        self.readers: list[socket.socket] = []
        self._endpoint, self._header = endpoint, header
        family, place = endpoint.resolve()
        self._server = socket.socket(family)
        try:
            if os.name == "posix":  # elsewhere it would share a port that is in use
                self._server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._server.bind(place)
            self._server.listen()
            self._server.setblocking(False)
        except OSError:
            self._server.close()
            raise

    def accept(self) -> bool:
        """Greet new readers, and say whether there is any."""
        with suppress(OSError):
            reader, _ = self._server.accept()
            reader.settimeout(_PATIENCE_SECONDS)
            if self._endpoint.port:
                reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            reader.sendall(self._header)
            self.readers.append(reader)
        return bool(self.readers)

    def send(self, data: bytes) -> None:
        for reader in list(self.readers):
            try:
                reader.sendall(data)
            except OSError:
                self.readers.remove(reader)
                reader.close()

    def close(self) -> None:
        for connection in (*self.readers, self._server):
            connection.close()
        if self._endpoint.port is None:
            Path(self._endpoint.host).unlink(missing_ok=True)
