"""Where a reading's settled events and frames go: memory at first, and a cache entry once they are large."""

import io
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from zlib_ng.zlib_ng import crc32

from tore_core.errors import ReadError
from tore_core.formats.cache import entries as cache
from tore_core.formats.cache.landmarks import Landmarks
from tore_core.formats.extras import unpack
from tore_core.formats.reading import Reading, Reread
from tore_core.recording.cache import CHECKPOINT_BYTES, Cache
from tore_core.recording.checked import CheckedEvents, CheckedImages, extend_sums
from tore_core.recording.events import DTYPES, Events
from tore_core.recording.intake.intake import Columns
from tore_core.recording.intake.orientation import Orientation
from tore_core.recording.recording import ON_BEFORE, Recording
from tore_core.recording.source import Source

EVENT_BYTES = 13
MEMORY_BYTES = 320 << 20  # about 25 million events
MAX_LATE_EVENTS = 1 << 23  # on disk; they wait in memory
_EXTRAS = "extras.npz"
_COLUMNS = {**DTYPES, "label": np.uint8}


class Store:
    def __init__(self, reading: Reading, format: str) -> None:
        self.reading = reading
        self.format = format
        self.lease: cache.Lease | None = None
        self._derived = Cache()
        self._sensor = reading.size
        self._files: list[str] = []
        self._count = self._frame_count = 0  # on disk
        self._sums: dict[str, list[int]] = defaultdict(list)  # by file
        self._landmarks = Landmarks()

    def held_bytes(self) -> int:
        images = self.reading.extras.images
        return self.reading.total * EVENT_BYTES + (len(images) * images[0].nbytes if images else 0)

    def move_to_disk(self, key: str, expected_bytes: int) -> None:
        self.lease = cache.Lease.create(key)
        cache.make_room(expected_bytes * (EVENT_BYTES + CHECKPOINT_BYTES) // EVENT_BYTES)
        self._start_deriving()

    def _start_deriving(self) -> None:
        """What the engine worked out so far no longer holds, in memory or on disk."""
        if self._derived.folder:
            shutil.rmtree(self._derived.folder, ignore_errors=True)
        self._derived = (
            _derived(self.lease, tempfile.mkdtemp("", "derived-", self.lease.entry)) if self.lease else Cache()
        )

    def flush(self) -> None:
        """Append to the entry's files, with plain writes: a full disk under a writable map would kill the process."""
        assert self.lease
        columns, images = self.reading.settled(), self.reading.extras.images
        self._files = list(_COLUMNS)[: len(columns)]
        self._append_events(self._count, columns)
        _append(self.lease.entry, ["frames"] * len(images), images)
        self._sums["frames"] += [crc32(np.ascontiguousarray(image).data) for image in images]
        self._count += len(columns[0])
        self._frame_count += len(images)
        self.reading.extras.images = []
        self.reading.release()
        if sum(len(run[0]) for run in self.reading.late) > MAX_LATE_EVENTS:
            raise Reread(
                uncached=f"over {MAX_LATE_EVENTS:,} events are far out of order", remedy="sort it by time first"
            )

    def _append_events(self, count: int, columns: Columns) -> None:
        """To files that hold `count` so far."""
        assert self.lease
        _append(self.lease.entry, self._files, columns)
        for name, column in zip(self._files, columns, strict=True):
            extend_sums(self._sums[name], count, column)
        self._landmarks.add(columns[0], columns[3])

    def snapshot(self) -> Recording:
        if self._sensor != self.reading.sensor:
            self._sensor = self.reading.sensor
            self._start_deriving()
        return self._recording(self._columns(), complete=False)

    def finish(self, shared: bool) -> Recording:
        """The whole recording. `shared` says that snapshots have been handed out."""
        reading = self.reading
        if reading.late or self._sensor != reading.sensor:
            self._start_deriving()
        if not self.lease:
            return self._recording(reading.settled() if shared and not reading.late else reading.owned(), True)
        self.flush()
        entry = self.lease.entry
        if reading.late:
            unmerged, runs = self._files, reading.merge_late(self._columns())
            self._files, self._count = [f"{name}.merged" for name in unmerged], 0
            self._landmarks = Landmarks()
            for run in runs:
                self._append_events(self._count, run)
                self._count += len(run[0])
            for name in unmerged:
                cache.delete(entry / name)
        sums = {
            "event_sums": np.array([self._sums[name] for name in self._files], np.uint32),
            "frame_sums": np.array(self._sums["frames"], np.uint32),
            **self._landmarks.arrays(),
        }
        np.savez(entry / _EXTRAS, **reading.extras.arrays(reading.clock), **sums)  # type: ignore[arg-type]
        index = self._index() | {"extras": cache.digest((entry / _EXTRAS).read_bytes())}
        cache.seal(entry, index, [*self._files, _EXTRAS, *["frames"] * bool(self._frame_count)])
        return self._recording(self._columns(), complete=True)

    def _columns(self) -> Columns:
        return _mapped_columns(self.lease.entry, self._files, self._count) if self.lease else self.reading.settled()

    def _index(self) -> dict[str, Any]:
        reading = self.reading
        return {
            "files": self._files,
            "count": self._count,
            "derived": self._derived.folder and self._derived.folder.name,
            "images": reading.extras.image_type and (self._frame_count, *reading.extras.image_type),
            "sensor": reading.sensor,
            "orientation": vars(reading.orientation),
            "notes": reading.notes.sentences(),
            "format": reading.variant or self.format,
            "streams": reading.streams,
            "stream": reading.stream,
            "details": dict(reading.details),
            "camera_info": reading.camera_info,
        }

    def _recording(self, columns: Columns, complete: bool) -> Recording:
        reading, index = self.reading, self._index()
        images = _mapped_images(self.lease.entry, index) if self.lease else tuple(reading.extras.images)
        extras = reading.extras.arrays(reading.clock)
        return _assemble(reading.path, index, columns, extras, images, self._derived, complete)


def reopen(path: Path, key: str) -> Recording | None:
    """The recording as an earlier reading left it in the cache, if it is there and sound.

    Checking all of it would take as long as reading, so its events and frames are checked as they are used.
    """
    if not (lease := cache.Lease.find(key)):
        return None

    def refuse() -> NoReturn:
        cache.delete(lease.entry / cache.INDEX)
        raise ReadError(f"The cache's copy of {path.name} is damaged: open the file again, and it will be read anew.")

    try:
        index = cache.read_index(lease.entry)
        columns = _mapped_columns(lease.entry, index["files"], index["count"])
        images, derived = _mapped_images(lease.entry, index), _derived(lease, index["derived"])
        if cache.digest(packed := (lease.entry / _EXTRAS).read_bytes()) != index["extras"]:
            refuse()
        with np.load(io.BytesIO(packed)) as extras:
            images = CheckedImages(images, extras["frame_sums"], refuse) if len(images) else ()
            recording = _assemble(path, index, columns, extras, images, derived, complete=True)
            recording.stored = events = CheckedEvents(columns, extras["event_sums"], extras["block_starts"], refuse)
            derived.put(ON_BEFORE, (0, np.append(0, extras["block_on"].cumsum(dtype=np.int64))))
        for position in (0, len(events) - 1):  # `start` and `end`
            events.check(position, position + 1)
        return recording
    except Exception:  # whatever is wrong with the entry, the file itself can still be read
        lease.discard()
        return None


def _derived(lease: cache.Lease, name: str) -> Cache:
    """It holds the lease, so the entry stays for as long as any snapshot of the recording does."""
    derived = Cache(lease.entry / name)
    derived.fixed["lease"] = lease
    return derived


def _append(entry: Path, names: list[str], arrays: Columns) -> None:
    for name, array in zip(names, arrays, strict=True):
        with (entry / name).open("ab") as file:
            file.write(array.data)


def _mapped_columns(entry: Path, files: list[str], count: int) -> Columns:
    return [
        np.memmap(entry / name, dtype, "r", shape=count) if count else np.empty(0, dtype)
        for name, dtype in zip(files, _COLUMNS.values(), strict=False)
    ]


def _mapped_images(entry: Path, index: dict[str, Any]) -> Any:
    if not index["images"]:
        return ()
    count, shape, dtype = index["images"]
    return np.memmap(entry / "frames", dtype, "r", shape=(count, *shape))


def _assemble(
    path: Path, index: dict[str, Any], columns: Columns, extras: Any, images: Any, derived: Cache, complete: bool
) -> Recording:
    orientation, sensor = Orientation(**index["orientation"]), (index["sensor"][0], index["sensor"][1])
    name = path.resolve().parent.name if path.name == "metadata.yaml" else path.name
    return Recording(
        Events(*columns[:4]),
        *sensor,
        **unpack(extras, images, sensor, orientation),
        notes=index["notes"],
        source=Source(
            name,
            index["format"],
            path,
            tuple(index["streams"]),
            index["stream"],
            index["details"],
            index["camera_info"],
        ),
        labels=np.asarray(columns[4]) if len(columns) > 4 else None,
        complete=complete,
        cache=derived,
    )
