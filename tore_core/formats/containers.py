"""Finds the events, frames and size among named arrays, for NumPy, MATLAB and HDF5 files alike."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.formats.columns import by_name
from tore_core.formats.reading import Reading
from tore_core.formats.table import Table

# By path, as in `davis/left/events`: anything with a shape and a dtype, whose rows can be read by slices, in order.
Arrays = Mapping[str, Any]
ROWS = 1 << 18
MAX_EVENTS = 10**11
MAX_EVENTS_PER_BYTE = 1000  # far past any compression of real events
LAYOUT_VERSION = 1  # of the .npz and .h5 files that we write


@dataclass(frozen=True)
class Stream:
    """Either several columns of one group, or one matrix or record array."""

    name: str
    group: str
    paths: tuple[str, ...]


def find_streams(arrays: Arrays) -> list[Stream]:
    groups, tables = defaultdict(list), []
    for path, array in arrays.items():
        group = posixpath.dirname(path)
        if array.dtype.names:
            if len(array.shape) == 1 and by_name(array.dtype.names):
                tables.append(Stream(path, group, (path,)))
        elif array.dtype.kind in "buif":
            if len(array.shape) == 1:
                groups[group].append(path)
            elif len(array.shape) == 2 and (4 <= array.shape[1] <= 6 or array.shape[0] == 4):
                tables.append(Stream(path, group, (path,)))
    streams = []
    for group, paths in groups.items():
        if roles := by_name([posixpath.basename(path) for path in paths]):
            length = arrays[paths[roles["t"]]].shape
            chosen = (paths[at] for role, at in roles.items() if role != "label" or arrays[paths[at]].shape == length)
            streams.append(Stream(group or "events", group, tuple(chosen)))
    # Poses and calibrations are matrices too, so a matrix counts only if it is named so or there is nothing better.
    named = [table for table in tables if "event" in table.name.lower() or arrays[table.name].dtype.names]
    return streams + named or [table for table in tables if arrays[table.name].shape != (4, 4)] or tables


def choose(reading: Reading, arrays: Arrays, streams: list[Stream]) -> Stream:
    if not streams:
        held = ", ".join(list(arrays)[:8]) or "nothing"
        raise reading.refusal(f"holds no events (t, x, y and p, or a table of four columns), only {held}")
    return streams[reading.choose_stream([stream.name for stream in streams])]


def nearby(arrays: Arrays, stream: Stream, *names: str) -> Any:
    """The first of these that lies beside the stream or in a group above it."""
    parts = stream.group.split("/")
    for depth in range(len(parts), -1, -1):
        for name in names:
            if (path := posixpath.join(*parts[:depth], name)) in arrays:
                return arrays[path]
    return None


def whole(array: Any) -> np.ndarray:
    return np.asarray(array[:] if array.shape else array[()])


def read_stream(reading: Reading, arrays: Arrays, stream: Stream, **known: Any) -> Iterator[float]:
    """The events, and whatever lies beside them under the names that we write. `known` is for `Table`."""
    sources = [arrays[path] for path in stream.paths]
    if len(sources[0].shape) == 2 and not 4 <= sources[0].shape[1] <= 6:
        sources = list(whole(sources[0]))
    names = [posixpath.basename(path) for path in stream.paths] if len(stream.paths) > 1 else sources[0].dtype.names
    width, height, images, frame_t = (nearby(arrays, stream, name) for name in ("width", "height", "frames", "frame_t"))
    if width is not None and height is not None and width.size == height.size == 1:
        reading.state_size((whole(width), whole(height)))
        if names and "t" in names and len(sources) > 1 and sources[names.index("t")].dtype.kind in "iu":
            known = {"unit": "us", "origin": 0} | known  # our own layout
    if (version := nearby(arrays, stream, "tore_version")) is not None and whole(version) > LAYOUT_VERSION:
        raise reading.refusal("was written by a later release: update TORE Studio")
    lengths = [source.shape[0] for source in sources]
    count = min(lengths)
    check_count(reading, max(lengths))
    reading.notes.count("The columns differ in length; rows past the shortest, dropped: {}.", max(lengths) - count)
    reading.expected = count
    table = Table(reading, names or (), **known)
    with_frames = images is not None and frame_t is not None and len(images.shape) in (3, 4) and len(frame_t.shape) == 1
    share = 0.8 if with_frames and not reading.events_only else 1
    for first in range(0, count, ROWS):
        last = min(first + ROWS, count)
        parts = [np.asarray(source[first:last]) for source in sources]
        if len(parts) == 1:
            parts = [parts[0][name] for name in names] if names else list(parts[0].T)
        table.add(parts)
        yield share * last / count
    table.finish()
    if not reading.events_only:
        _read_signals(reading, arrays, stream)
        if with_frames:
            exposure = nearby(arrays, stream, "frame_exposure")
            t = table.microseconds(whole(frame_t))
            for done in read_frames(reading, images, t, None if exposure is None else whole(exposure)):
                yield share + (1 - share) * done
        elif images is not None and frame_t is None and len(images.shape) in (3, 4):
            reading.notes.count("Frames with no time (`frame_t`), left out: {}.", images.shape[0])


def check_count(reading: Reading, count: int) -> None:
    if count > min(MAX_EVENTS, MAX_EVENTS_PER_BYTE * reading.bytes):
        raise reading.refusal(f"claims {count:,} events in {reading.bytes:,} bytes, so it is damaged: copy it again")


def read_frames(reading: Reading, images: Any, t: np.ndarray, exposure: np.ndarray | None = None) -> Iterator[float]:
    count = min(len(t), images.shape[0])
    reading.notes.count("Frames with no time, left out: {}.", images.shape[0] - count)
    for index in range(count):
        image = np.asarray(images[index : index + 1])[0]
        reading.extras.add_frame(int(t[index]), image, -1 if exposure is None else int(exposure[index]))
        yield index / count


def _read_signals(reading: Reading, arrays: Arrays, stream: Stream) -> None:
    for add, names in (
        (reading.extras.add_triggers, ("trigger_t", "trigger_channel", "trigger_rising")),
        (reading.extras.add_imu, ("imu_t", "imu_acceleration", "imu_rotation")),
    ):
        found = [nearby(arrays, stream, name) for name in names]
        if all(array is not None for array in found):
            add(*map(whole, found))
