"""Recordings as the topics that rpg_dvs_ros publishes, with their messages serialised for ROS 1 or ROS 2."""

import heapq
import re
import struct
from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
from numba import njit

from tore_core.errors import WriteError
from tore_core.formats.ros.definitions import EVENT_ARRAY, IMAGE, IMU, MessageType
from tore_core.formats.ros.messages import EVENT, OWN_FRAME
from tore_core.formats.selection import Export
from tore_core.recording.source import STANDARD_GRAVITY

MESSAGE_SPAN = 10_000  # µs of events in one message, at most
MESSAGE_EVENTS = 1 << 16

Parts = list[bytes | memoryview]  # of a message; each counts its length in bytes
# As every event but a message's first lies in CDR, which aligns the time to four bytes and x only to two.
_CDR_EVENT = np.dtype(
    {
        "names": EVENT.names or (),
        "formats": ["<u2", "<u2", "<u4", "<u4", "u1"],
        "offsets": [0, 2, 6, 10, 14],
        "itemsize": 16,
    }
)


class Topic(NamedTuple):
    name: str
    type: MessageType
    messages: Iterator[tuple[int, Parts]]  # each with its time in µs


def topics_of(exports: Mapping[str, Export], ros2: bool) -> list[Topic]:
    """A lone camera has no name."""
    delay = max(0, -min(export.time_span()[0] for export in exports.values()))
    topics = []
    for name, export in zip(_ros_names(list(exports)), exports.values(), strict=True):
        if delay:
            export.notes.append(f"ROS has no negative times, so all are {delay:,} µs later.")
            export.move(delay)
        export.drop_negative_times()
        export.cannot_hold("A ROS bag", "triggers", "exposures", "labels")
        if export.recording.source.camera_info:
            export.notes.append("The camera's calibration (camera_info) is left out.")
        if max([export.time_span()[1], *export.frame_t[-1:], *export.imu.t[-1:]]) >= 2 ** (32 - ros2) * 10**6:
            raise WriteError("The times are later than ROS's clock can count: start them from zero, with --zero.")
        camera, space = _Camera(export, OWN_FRAME + f"_{name}" * bool(name), ros2), "/dvs" + f"/{name}" * bool(name)
        topics += [Topic(f"{space}/events", EVENT_ARRAY, camera.events())]
        topics += [Topic(f"{space}/image_raw", IMAGE, camera.images())] * bool(len(export.frame_t))
        topics += [Topic(f"{space}/imu", IMU, camera.imu())] * bool(len(export.imu))
    return topics


def in_time_order(topics: list[Topic]) -> Iterator[tuple[int, int, Parts]]:
    """Each message's time in the bag, in ns, and its topic's number. ROS passes over a message at time 0."""

    def numbered(number: int, topic: Topic) -> Iterator[tuple[int, int, Parts]]:
        return ((max(t * 1000, 1), number, parts) for t, parts in topic.messages)

    return heapq.merge(*map(numbered, count(), topics))


def _ros_names(names: list[str]) -> list[str]:
    valid = all(re.fullmatch(r"([A-Za-z](_?[A-Za-z0-9])*)?", name) for name in names)
    return names if valid else [f"camera_{number}" for number in range(len(names))]


class _Camera:
    def __init__(self, export: Export, frame: str, cdr: bool) -> None:
        self._export, self._cdr = export, cdr
        self._frame = self._padded(self._text(frame), 4)

    def events(self) -> Iterator[tuple[int, Parts]]:
        """Each is stamped with its last event's time, as the driver does."""
        export, numbers = self._export, count()
        for run in export.runs():
            t, first = run["t"], 0
            while first < len(t):
                end = int(t.searchsorted((int(t[first]) // MESSAGE_SPAN + 1) * MESSAGE_SPAN))
                last = min(end, first + MESSAGE_EVENTS)
                records = np.zeros(last - first, _CDR_EVENT) if self._cdr else np.empty(last - first, EVENT)
                _fill(records, *(run[name][first:last] for name in "txyp"))
                stamp, data = int(t[last - 1]), records.view(np.uint8).data
                head = self._sized_header(next(numbers), stamp) + struct.pack("<I", len(records))
                yield stamp, [head, data[:4], data[6:-1]] if self._cdr else [head, data]
                first = last
        if not export.written:  # for the sensor's size
            yield 0, [self._sized_header(0, 0) + struct.pack("<I", 0)]

    def images(self) -> Iterator[tuple[int, Parts]]:
        for number, (t, image) in enumerate(zip(self._export.frame_t.tolist(), self._export.images(), strict=True)):
            encoding = self._text(f"{'rgb' if image.ndim == 3 else 'mono'}{8 * image.itemsize}")
            little_endian = self._padded(encoding + b"\0", 4)
            head = self._sized_header(number, t) + little_endian + struct.pack("<II", image[0].nbytes, image.nbytes)
            yield t, [head, image.tobytes()]

    def imu(self) -> Iterator[tuple[int, Parts]]:
        imu, values = self._export.imu, np.zeros(37)
        values[3:5] = 1, -1  # no turn, and the covariance that says that the orientation is not measured
        for number, t in enumerate(map(int, imu.t)):
            values[13:16] = np.radians(imu.rotation[number], dtype=np.float64)
            values[25:28] = np.multiply(imu.acceleration[number], STANDARD_GRAVITY, dtype=np.float64)
            header = self._header(number, t)
            yield t, [header[:4], self._padded(header[4:], 8), values.tobytes()]

    def _header(self, number: int, t: int) -> bytes:
        """ROS 1's begins with the message's number, and ROS 2's with the mark of little-endian CDR."""
        opening = b"\0\1\0\0" if self._cdr else struct.pack("<I", number % 2**32)
        return opening + struct.pack("<II", t // 10**6, t % 10**6 * 1000) + self._frame

    def _sized_header(self, number: int, t: int) -> bytes:
        return self._header(number, t) + struct.pack("<II", self._export.height, self._export.width)

    def _text(self, text: str) -> bytes:
        data = text.encode() + b"\0" * self._cdr
        return struct.pack("<I", len(data)) + data

    def _padded(self, data: bytes, alignment: int) -> bytes:
        return data + bytes(-len(data) % alignment * self._cdr)


@njit(nogil=True, cache=True)
def _fill(records: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
    for index in range(len(t)):
        record, time = records[index], np.uint64(t[index])
        seconds = time // np.uint64(1_000_000)
        record.x, record.y, record.p, record.seconds = x[index], y[index], p[index], seconds
        record.nanoseconds = (time - seconds * np.uint64(1_000_000)) * np.uint64(1000)
