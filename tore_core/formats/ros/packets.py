"""The payloads of event_camera_msgs/EventPacket: evt3, libcaer, libcaer_cmp and mono."""

import numpy as np
from numba import njit

from tore_core.formats.inivation.libcaer import add_polarity_events
from tore_core.formats.prophesee.evt import Decoder
from tore_core.formats.reading import Reading
from tore_core.formats.ros.messages import Cursor

_MONO = np.dtype([("nanoseconds", "<u4"), ("x", "<u2"), ("y", "<u2")])  # the polarity is y's top bit


def fields(message: Cursor) -> tuple[int, str, np.ndarray]:
    """After the size: the time base in nanoseconds, the encoding and the payload."""
    message.number("Q")
    base, encoding = message.number("Q"), message.text()
    message.number("B")
    return base, encoding, message.array()


class Packets:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._evt3 = Decoder(reading, "3")
        self._waiting: list[np.ndarray] = []  # EVT3 is one stream, cut into many small messages

    def add(self, message: Cursor) -> None:
        reading = self.reading
        base, encoding, payload = fields(message)
        reading.details["encoding"] = encoding
        if encoding == "evt3":
            self._waiting.append(payload)
        elif encoding == "libcaer":
            times = np.frombuffer(payload, "<u4", len(payload) // 8 * 2)[1::2].astype(np.int64)
            steps = np.diff(times, prepend=times[:1])
            # A stray time leaps both ways, and a wrap only back.
            wraps: np.ndarray = np.cumsum(steps < -(2**30)) - np.cumsum(steps > 2**30)
            reading.notes.count("Wraps of the 31-bit clock, undone: {}.", wraps[-1:].sum().clip(0))
            add_polarity_events(reading, payload, base // 1000 + (wraps << 31))
        elif encoding == "libcaer_cmp":
            words = np.frombuffer(payload, "<u2", len(payload) // 2)
            room = reading.reserve(room_for(words))
            reading.commit(_decode_compressed(words, base // 1000, *room.columns))
        elif encoding == "mono":
            events = np.frombuffer(payload, _MONO, len(payload) // 8)
            t = (events["nanoseconds"].astype(np.int64) + base) // 1000
            reading.add(t, events["x"], events["y"] & 0x7FFF, events["y"] >> 15)
        else:
            raise reading.refusal(
                f"has events in the encoding {encoding[:40]!r}, which cannot be read: try another --stream"
            )

    def flush(self) -> None:
        if self._waiting:
            data, self._waiting = np.concatenate(self._waiting), []
            self._evt3.feed(data[: len(data) // 2 * 2].view(np.uint16))


def sensor_time(message: Cursor) -> int | None:
    """Roughly when a packet begins on the sensor's own clock; None if its events are on ROS's clock."""
    base, encoding, payload = fields(message)
    if encoding == "evt3":
        words = np.frombuffer(payload, "<u2", len(payload) // 2)
        highs = words[words >> 12 == 8]
        return int(highs[0] & 0xFFF) << 12 if len(highs) else None
    return base // 1000 if encoding == "mono" and abs(base // 1000 - message.stamp) > 10**9 else None


def room_for(words: np.ndarray) -> int:
    """The most events that libcaer_cmp words can hold."""
    return len(words) + 7 * int(np.count_nonzero(words >> 12 == 5))


@njit(nogil=True, cache=True)
def _decode_compressed(words: np.ndarray, base: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> int:
    """Like EVT3, but by columns, and with times that count from the message's base."""
    high = low = column = row = polarity = count = 0
    for word in words:
        kind, value = word >> 12, int(np.int64(word & 0xFFF))
        if kind == 0:
            high = value << 12
        elif kind == 1:
            low = value
        elif kind == 2:
            column = value & 0x7FF
        elif kind == 3:
            t[count], x[count], y[count], p[count] = base + high + low, column, value & 0x7FF, value >> 11
            count += 1
        elif kind == 4:
            row, polarity = value & 0x7FF, value >> 11
        elif kind == 5:
            for offset in range(8):
                t[count], x[count], y[count], p[count] = base + high + low, column, min(row + offset, 0xFFFF), polarity
                count += value >> offset & 1
            row += 8
    return count
