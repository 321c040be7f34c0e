"""Finds the events, frames and size among named arrays, for NumPy, MATLAB and HDF5 files alike."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.formats.reading import Reading
from tore_core.formats.tables.conventions.columns import named_roles, role_groups, unpaired
from tore_core.formats.tables.stated_sizes import possible_sizes
from tore_core.formats.tables.table import Table

# By path, as in `davis/left/events`: anything with a shape and a dtype, whose rows can be read by slices, in order.
# It may have a `step`: how many rows it gives best at a time.
Arrays = Mapping[str, Any]
ROWS = 1 << 18
MAX_EVENTS = 10**11
MAX_EVENTS_PER_BYTE = 1000  # far past any compression of real events
LAYOUT_VERSION = 1  # of the .npz and .h5 files that we write
_FRAMES = ("frames", "frame", "images", "imgs")
_FRAME_TIMES = tuple(
    f"{owner}_{time}"
    for owner in (*_FRAMES, "image", "img")
    for time in ("t", "ts", "times", "timestamp", "timestamps")
)
_LEAST_IMAGE_SIDE = 16


@dataclass(frozen=True)
class Stream:
    """Either several columns of one group, or one matrix or record array."""

    name: str
    group: str
    paths: tuple[str, ...]


class _Pair:
    """An N×2 array as two columns. Each run of rows is read once, as an archive cannot go back cheaply."""

    def __init__(self, array: Any) -> None:
        self.array = array if array.shape[1] == 2 else whole(array).T
        self._rows: slice | None = None

    def __getitem__(self, rows: slice) -> np.ndarray:
        if rows != self._rows:
            self._rows, self._values = rows, np.asarray(self.array[rows])
        return self._values


class _Half:
    def __init__(self, pair: _Pair, index: int) -> None:
        self._pair, self._index = pair, index
        self.dtype, self.size, self.shape = pair.array.dtype, pair.array.shape[0], pair.array.shape[:1]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self._pair[rows][:, self._index]


def find_streams(arrays: dict[str, Any]) -> list[Stream]:
    """Where x and y share an array, each is added to `arrays` as a column."""
    for path, array in list(arrays.items()):
        if len(array.shape) == 2 and 2 in array.shape and (names := unpaired(posixpath.basename(path))):
            pair = _Pair(array)
            for index, name in enumerate(names):
                arrays.setdefault(posixpath.join(posixpath.dirname(path), name), _Half(pair, index))
    groups = defaultdict(list)
    tables: list[Stream] = []
    without_polarity: list[Stream] = []
    for path, array in arrays.items():
        group = posixpath.dirname(path)
        if array.dtype.names:
            if len(array.shape) == 1 and (roles := named_roles(array.dtype.names)).keys() >= set("txy"):
                (tables if "p" in roles else without_polarity).append(Stream(path, group, (path,)))
        elif array.dtype.kind in "buif":
            if len(array.shape) == 1:
                groups[group].append(path)
            elif len(array.shape) == 2 and (4 <= array.shape[1] <= 6 or array.shape[0] == 4):
                tables.append(Stream(path, group, (path,)))
            elif len(array.shape) == 2 and min(array.shape) == 3 < max(array.shape):
                without_polarity.append(Stream(path, group, (path,)))
    streams = []
    for group, paths in groups.items():
        names = [posixpath.basename(path) for path in paths]
        for shared, roles in role_groups(tuple(names)).items():
            length = arrays[paths[roles["t"]]].shape
            chosen = (paths[at] for role, at in roles.items() if role != "label" or arrays[paths[at]].shape == length)
            streams.append(Stream(posixpath.join(group, shared).rstrip("/") or "events", group, tuple(chosen)))
        if (roles := named_roles(names)).keys() >= set("txy") and "p" not in roles:
            without_polarity.insert(0, Stream(group or "events", group, tuple(paths[roles[name]] for name in "txy")))
    # Poses and calibrations are matrices too, so a matrix counts only if it is named so or there is nothing better.
    named = [table for table in tables if "event" in table.name.lower() or arrays[table.name].dtype.names]
    return streams + named or [one for one in tables if arrays[one.name].shape != (4, 4)] or without_polarity or tables


def choose(reading: Reading, arrays: Arrays, streams: list[Stream]) -> Stream:
    if not streams:
        held = ", ".join(list(arrays)[:8]) or "nothing"
        raise reading.refusal(f"holds no events (t, x, y and p, or a table of four columns), only {held}")
    return streams[reading.choose_stream([stream.name for stream in streams])]


def nearby(arrays: Arrays, stream: Stream, *names: str) -> Any:
    """The first of these that lies beside the stream or in a group above it."""
    group = stream.group
    while True:
        for name in names:
            if (path := f"{group}/{name}" if group else name) in arrays:
                return arrays[path]
        if not group:
            return None
        group = group.rpartition("/")[0]


def whole(array: Any) -> np.ndarray:
    return np.asarray(array[:] if array.shape else array[()])


def columns_of(
    reading: Reading, arrays: Arrays, stream: Stream
) -> tuple[Sequence[str], int, Callable[[int, int], list[np.ndarray]]]:
    """The columns' names, if any; the number of rows; and what gives the columns from one row up to another."""
    sources = [arrays[path] for path in stream.paths]
    if len(shape := sources[0].shape) == 2 and (not 3 <= shape[1] <= 6 or shape == (4, 3)):
        sources = list(whole(sources[0]))
    names = [posixpath.basename(path) for path in stream.paths] if len(stream.paths) > 1 else sources[0].dtype.names
    lengths = [source.shape[0] for source in sources]
    count = min(lengths)
    check_count(reading, max(lengths))
    reading.notes.count("The columns differ in length; rows past the shortest, dropped: {}.", max(lengths) - count)

    def rows(first: int, last: int) -> list[np.ndarray]:
        parts = [np.asarray(source[first:last]) for source in sources]
        return parts if len(parts) > 1 else [parts[0][name] for name in names] if names else list(parts[0].T)

    return names or (), count, rows


def table_for(reading: Reading, arrays: Arrays, stream: Stream, names: Sequence[str], **known: Any) -> Table:
    """With the size that the file states. `known` is for `Table`."""
    width, height, version = (nearby(arrays, stream, name) for name in ("width", "height", "tore_version"))
    if version is not None:
        if whole(version) > LAYOUT_VERSION:
            raise reading.refusal("was written by a later release: update TORE Studio")
        known = {"unit": "us", "origin": 0} | known
        reading.clock.trusted = True
    if width is not None and height is not None and width.size == height.size == 1:
        reading.state_size((whole(width), whole(height)))
        return Table(reading, names, usual_unit="us" if "t" in names else "", **known)
    small = {
        posixpath.basename(path): whole(array)
        for path, array in arrays.items()
        if 0 < array.size <= 3 and array.dtype.kind in "uif" and path not in stream.paths
        if nearby(arrays, stream, posixpath.basename(path)) is array
    }
    return Table(reading, names, sizes=possible_sizes(small), **known)


def read_stream(
    reading: Reading, arrays: Arrays, stream: Stream, taken: Collection[Any] = (), **known: Any
) -> Iterator[float]:
    """The events, and whatever lies beside them under the usual names. `taken` are the images that the caller reads."""
    names, count, rows = columns_of(reading, arrays, stream)
    table = table_for(reading, arrays, stream, names, **known)
    reading.expected = count
    images, frame_t = nearby(arrays, stream, *_FRAMES), nearby(arrays, stream, *_FRAME_TIMES)
    stacked = images is not None and len(images.shape) in (3, 4)
    with_frames = stacked and frame_t is not None and len(frame_t.shape) == 1
    share = 0.8 if with_frames and not reading.events_only else 1
    step = getattr(arrays[stream.paths[0]], "step", ROWS)
    for first in range(0, count, step):
        last = min(first + step, count)
        table.add(rows(first, last))
        yield share * last / count
    table.finish()
    if reading.events_only:
        return
    _read_signals(reading, arrays, stream, table)
    if with_frames:
        exposure, t = nearby(arrays, stream, "frame_exposure"), whole(frame_t)
        in_seconds = t.dtype.kind == "f" and table.unit in ("us", "ns") and (t % 1).any() and np.ptp(t) < 10 * len(t)
        t = np.rint(t * 1e6) if in_seconds else table.microseconds(t)
        if images.shape[0] != len(t) == images.shape[-1]:  # MATLAB counts frames along the last axis
            images = np.moveaxis(whole(images), -1, 0)
        for done in read_frames(reading, images, t, None if exposure is None else whole(exposure)):
            yield share + (1 - share) * done
    elif stacked:
        reading.notes.count("Frames with no time (`frame_t`), left out: {}.", images.shape[0])
    note_unread_images(reading, arrays, [*taken, nearby(arrays, stream, *_FRAMES) if stacked else None])


def note_unread_images(reading: Reading, arrays: Arrays, taken: Collection[Any] = ()) -> None:
    """Stacks, and groups of single pictures."""
    skipped = set(map(id, taken))
    singles: dict[tuple, list[str]] = defaultdict(list)
    unread: list[str] = []
    for path, array in arrays.items() if not reading.events_only else ():
        sides = sum(side >= _LEAST_IMAGE_SIDE for side in array.shape)
        if id(array) in skipped or not array.size:
            continue
        if array.dtype.kind in "buif" and sides >= 2 and len(array.shape) <= 4:
            is_stack = len(array.shape) == 4 or (len(array.shape) == 3 and array.shape[2] not in (1, 3))
            (unread if is_stack or sides == 3 else singles[posixpath.dirname(path), array.shape]).append(path)
        elif array.dtype.hasobject and posixpath.basename(path).lower() in (*_FRAMES, "samples"):
            unread.append(path)
    unread += [group or paths[0] + ", …" for (group, _), paths in singles.items() if len(paths) > 2]
    if unread:
        reading.notes.loss(
            f"Images that are not read as frames, left out: {', '.join(unread[:4])}{', …' * (len(unread) > 4)}."
        )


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


def _read_signals(reading: Reading, arrays: Arrays, stream: Stream, table: Table) -> None:
    for add, names in (
        (reading.extras.add_triggers, ("trigger_t", "trigger_channel", "trigger_rising")),
        (reading.extras.add_imu, ("imu_t", "imu_acceleration", "imu_rotation")),
    ):
        found = [nearby(arrays, stream, name) for name in names]
        if all(array is not None for array in found):
            t, *values = map(whole, found)
            values = [one[None] if t.size == 1 < len(one) else one for one in values]  # one sample's 1×3 came flat
            add(t if t.dtype.kind != "f" and table.unit in ("s", "ms") else table.microseconds(t), *values)
