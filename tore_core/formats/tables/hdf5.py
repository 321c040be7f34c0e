"""HDF5, in the layouts of Metavision, DSEC, MVSEC, M3ED, event_utils and our own, or with any table of events."""

import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers its filters)
import numpy as np

from tore_core.formats.prophesee import header as prophesee
from tore_core.formats.reading import Reading
from tore_core.formats.selection import Export
from tore_core.formats.tables import containers
from tore_core.formats.tables.blosc_column import BloscColumn, filters_of
from tore_core.formats.tables.containers import Arrays, Stream, nearby, whole
from tore_core.formats.tables.h5_file import H5Output
from tore_core.recording.source import STANDARD_GRAVITY
from tore_core.threads import split

_ECF_FILTER = 36559
_ECF_CHUNKS = 32  # decoded at a time


class Rows:
    """A dataset as `containers` takes it: a 1×N matrix is a column, and `across` turns a matrix on its side."""

    def __init__(self, dataset: h5py.Dataset, across: bool = False) -> None:
        self.dataset, self.dtype = dataset, dataset.dtype
        shape: tuple[int, ...] = dataset.shape or ()
        self._flat = len(shape) == 2 and 1 in shape
        self._across = len(shape) == 2 and (shape[0] == 1 if self._flat else across or shape[0] == 4 < shape[1] - 2)
        self.size = math.prod(shape)
        self.shape = (self.size,) if self._flat else shape[::-1] if self._across else shape

    @cached_property
    def _column(self) -> BloscColumn | None:
        return BloscColumn(self.dataset) if BloscColumn.suits(self.dataset) else None

    @property
    def step(self) -> int:
        return self._column.step if self._column else containers.ROWS

    def __getitem__(self, rows: Any) -> np.ndarray:
        if isinstance(rows, slice) and self._column:
            return self._column[rows]
        values = self.dataset[:, rows].T if self._across else self.dataset[rows]
        return values.reshape(-1) if self._flat else values


def open_file(reading: Reading) -> h5py.File:
    # The cache holds one large compressed chunk per dataset.
    file = h5py.File(reading.path, "r", rdcc_nbytes=32 << 20)
    with reading.path.open("rb") as raw:
        raw.seek(file.userblock_size)
        superblock = raw.read(128)
    version = superblock[8]
    width, first = (superblock[13], 24 + 4 * version) if version < 2 else (superblock[9], 12)
    reading.ends_at(int.from_bytes(superblock[first + 2 * width : first + 3 * width], "little"))  # its third address
    return file


def datasets(file: h5py.File, across: bool = False) -> dict[str, Any]:
    """By path. Those that keep their data in other files are left out."""
    found: dict[str, Any] = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual or name.startswith("#")):
            found[name] = Rows(item, across)

    file.visititems(visit)
    return found


def read(reading: Reading) -> Iterator[float]:
    with open_file(reading) as file:
        arrays = datasets(file)
        stream = containers.choose(reading, arrays, containers.find_streams(arrays))
        facts = {
            name.lower(): value for group in ("/", stream.group or "/") for name, value in file[group].attrs.items()
        }
        texts = {
            name: value.decode(errors="replace") if isinstance(value, bytes) else str(value)
            for name, value in facts.items()
        }
        reading.details |= {name: text[:200] for name, text in texts.items()}
        _state_size(reading, arrays, stream, facts, texts)
        frames = [] if reading.events_only else _frames(arrays, stream)
        if isinstance(first := arrays[stream.paths[0]], Rows) and _ECF_FILTER in filters_of(first.dataset):
            events = _read_ecf(reading, first.dataset)
        else:
            numbers = {name: np.asarray(value) for name, value in facts.items() if name not in ("width", "height")}
            taken = [images for _, images, _ in frames]
            known = _conventions(reading, arrays, stream)
            events = containers.read_stream(reading, numbers | arrays, stream, taken, **known)
        for fraction in events:
            yield fraction * (0.8 if frames else 1)
        for index, (t, images, row) in enumerate(frames):
            reading.extras.add_frame(t, images.dataset[row])
            yield 0.8 + 0.2 * index / len(frames)
        if not reading.events_only:
            _read_signals(reading, arrays, stream)


def _state_size(reading: Reading, arrays: Arrays, stream: Stream, facts: dict, texts: dict[str, str]) -> None:
    if (resolution := nearby(arrays, stream, "calib/resolution")) is not None:  # M3ED
        reading.state_size(whole(resolution))
    elif "sensor_resolution" in facts:  # event_utils
        reading.state_size(facts["sensor_resolution"][1::-1])
    elif (images := nearby(arrays, stream, "image_raw")) is not None:  # MVSEC
        reading.state_size(images.shape[2:0:-1], told_by="its frames")
    else:
        prophesee.state_size(reading, {name: re.sub(r"^\[|\.0$|]$", "", text) for name, text in texts.items()})


def _conventions(reading: Reading, arrays: Arrays, stream: Stream) -> dict[str, Any]:
    """What the published layouts fix, so that nothing need be guessed."""
    if (offset := nearby(arrays, stream, "t_offset")) is not None:  # DSEC
        reading.clock.start_at(int(whole(offset).item()))
        return {"unit": "us", "origin": 0}
    if stream.name == "CD/events" or nearby(arrays, stream, "ms_to_idx", "ms_map_idx") is not None:
        return {"unit": "us", "origin": 0}
    if stream.name == "events" and {"frame_idx", "frame_ts"} <= arrays.keys():  # v2e
        return {"unit": "us", "origin": 0}
    mvsec = re.fullmatch("davis/(left|right)/events", stream.name)
    floats = any(path.endswith("events/ts") and arrays[path].dtype.kind == "f" for path in stream.paths)
    return {"unit": "s", "origin": 0} if mvsec or floats else {}


def _frames(arrays: Arrays, stream: Stream) -> list[tuple[int, Any, Any]]:
    """Each frame's time, its dataset and its place in that."""
    images, seconds = nearby(arrays, stream, "image_raw"), nearby(arrays, stream, "image_raw_ts")
    if images is not None and seconds is not None:
        return [(round(t * 1e6), images, row) for row, t in enumerate(whole(seconds)[: images.shape[0]])]
    loose = [(one, one.dataset.attrs) for path, one in arrays.items() if posixpath.dirname(path) == "images"]
    return [(round(float(facts["timestamp"]) * 1e6), one, ()) for one, facts in loose if "timestamp" in facts]


def _read_signals(reading: Reading, arrays: Arrays, stream: Stream) -> None:
    if "EXT_TRIGGER/events" in arrays:
        triggers = whole(arrays["EXT_TRIGGER/events"])
        reading.extras.add_triggers(triggers["t"], triggers["id"], triggers["p"] > 0)
    if all(found := [nearby(arrays, stream, name) for name in ("imu", "imu_ts")]):  # MVSEC
        t, (acceleration, rotation) = np.rint(whole(found[1]) * 1e6), np.hsplit(found[0].dataset[()], [3])
    elif all(found := [arrays.get(f"ovc/imu/{name}") for name in ("ts", "accel", "omega")]):  # M3ED
        t, acceleration, rotation = map(whole, found)
    else:
        return
    reading.extras.add_imu(t, acceleration / STANDARD_GRAVITY, np.degrees(rotation))


def _read_ecf(reading: Reading, dataset: h5py.Dataset) -> Iterator[float]:
    from tore_core.formats.prophesee import ecf

    (count,), (step,) = dataset.shape, dataset.chunks
    containers.check_count(reading, count)
    if step > 1 << 16:
        raise ValueError("ECF allows no chunk this large")
    reading.expected = count
    for first in range(0, count, step * _ECF_CHUNKS):
        last = min(first + step * _ECF_CHUNKS, count)
        chunks = [dataset.id.read_direct_chunk((start,))[1] for start in range(first, last, step)]
        room = reading.reserve(step * len(chunks))

        def decode(low: int, high: int, chunks: list[bytes] = chunks, room: Any = room, first: int = first) -> bool:
            # The last chunk may have been padded to the full length, or not.
            return all(
                min(step, count - first - index * step) <= (held := ecf.event_count(chunks[index])) <= step
                and ecf.decode(
                    np.frombuffer(chunks[index], np.uint8), *room[index * step : index * step + held].columns
                )
                for index in range(low, high)
            )

        if not all(split(decode, len(chunks))):
            raise ValueError("a damaged chunk")
        reading.commit(last - first)
        yield last / count


def write(export: Export, path: Path) -> None:
    with closing(H5Output(path)) as output:
        _write_group(export, output.file, output)


def write_several(exports: Mapping[str, Export], path: Path) -> None:
    with closing(H5Output(path)) as output:
        for name, export in exports.items():
            _write_group(export, output.file.create_group(name), output)


def _write_group(export: Export, group: h5py.Group, output: H5Output) -> None:
    count, first = export.count(), 0
    columns = {name: group.create_dataset(name, (count,), dtype) for name, dtype in export.columns.items()}
    for run in export.runs():
        for name, values in run.items():
            columns[name][first : first + len(values)] = values
        first += len(run["t"])
        output.check()
    for index, image in enumerate(export.images()):
        group.require_dataset("frames", (len(export.frame_t), *image.shape), image.dtype)[index] = image
        output.check()
    for name, array in export.small_arrays().items():
        group[name] = array
