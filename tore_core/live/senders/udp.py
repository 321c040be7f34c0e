"""Sends a recording's events as datagrams."""

import socket
import struct
import threading

import numpy as np

from tore_core.live.address import Address
from tore_core.live.sources.udp import settings
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording

_PAYLOAD_BYTES = 1400  # fits one Ethernet frame
_RECORDS = {"faery": "<u8,<u2,<u2,u1", "faery8": "<u4,<u2,<u2", "jaer": ">u4,>u4", "spif": "<u4,<u4"}


class Sender:
    def __init__(self, address: Address, recording: Recording, stopped: threading.Event) -> None:
        size, endpoint = (recording.width, recording.height), address.endpoint()
        self._recording = recording
        self._format, stated, self._chip = settings(address, size)
        if stated != size:
            raise address.refusal(f"states another size than the recording's {size[0]}x{size[1]}: leave it out")
        if self._format == "jaer" and (size[0] > self._chip.x[1] + 1 or size[1] > self._chip.y[1] + 1):
            raise address.refusal(f"cannot address a sensor of {size[0]}×{size[1]}: use format=faery")
        options = {"format": self._format, "size": f"{size[0]}x{size[1]}"} | address.options
        self.url = f"udp://{endpoint}?" + "&".join(f"{name}={value}" for name, value in options.items())
        family, self._place = endpoint.resolve()
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._packets = 0

    def ready(self) -> bool:
        return True

    def send(self, positions: tuple[int, int], span: tuple[int, int], shift: int) -> None:
        record = np.dtype(_RECORDS[self._format])
        step = _PAYLOAD_BYTES // record.itemsize * record.itemsize
        for events in self._recording.chunks(*positions):
            records = np.empty(len(events), record)
            for name, values in zip(record.names or (), self._fields(events, events.t + shift), strict=True):
                records[name] = values
            data = records.tobytes()
            for first in range(0, len(data), step):
                self._packets += 1
                number = struct.pack(">I", self._packets % 2**31) if self._format == "jaer" else b""
                self._socket.sendto(number + data[first : first + step], self._place)

    def _fields(self, events: Events, t: np.ndarray) -> tuple[np.ndarray, ...]:
        x, y, p = (column.astype(np.uint32) for column in events.columns[1:])
        if self._format == "faery":
            return t - min(self._recording.start, 0), x, y, p  # its times have no sign
        if self._format == "faery8":
            return t, x, y << 1 | p
        if self._format == "spif":
            return x << 16 | p << 15 | y, t
        chip, width, height = self._chip, self._recording.width, self._recording.height
        return (width - 1 - x) << chip.x[0] | (height - 1 - y) << chip.y[0] | (p ^ 1 ^ chip.on) << chip.polarity_bit, t

    def close(self) -> None:
        self._socket.close()
