"""Decoding a file of any format. The options are those of `options.OPTIONS`; `pipeline.opening` applies the turns."""

import errno
import os
import time
import traceback
import warnings
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from stat import S_ISREG
from typing import Any

from tore_core.errors import ParameterError, ReadError, ToreError
from tore_core.formats.cache import entries as cache
from tore_core.formats.cache import store
from tore_core.formats.members import member_at, on_disk
from tore_core.formats.options import AmbiguousError, check_options
from tore_core.formats.reading import Reading, Reread
from tore_core.formats.registry import LEADING_FILES, Format, files_read, identify, locate
from tore_core.recording.events import Events
from tore_core.recording.notes import ReadWarning, printable
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size
from tore_core.recording.source import Source

SNAPSHOT_SECONDS = 0.1
SETTLE_EVENTS = 1 << 15
SMALL_BYTES = 1 << 20
UNCACHED_BYTES = 2 << 30  # what may be read into memory when the cache cannot be written
_SHORTAGES = (errno.ENOSPC, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EDQUOT)


def open(path: str | os.PathLike, **options: Any) -> Recording:
    """The whole recording."""
    *_, (recording, _) = _load(_as_path(path), _decoding(options), snapshots=False)
    return recording


def load(
    path: str | os.PathLike, *, may_be_empty: bool = False, **options: Any
) -> Generator[tuple[Recording, float], None, None]:
    """Ever longer snapshots, each with the fraction done; the last is complete. Closing the generator cancels."""
    with closing(_load(_as_path(path), _decoding(options), snapshots=True)) as snapshots:
        for recording, fraction in snapshots:
            if not (len(recording) or may_be_empty):
                raise ReadError(f"{recording.source.name} holds no events.")
            yield recording, fraction


def read_events(path: str | os.PathLike, **options: Any) -> tuple[Events, Size]:
    """Only the events, in arrays that belong to the caller, and the sensor's size. Nothing is cached.

    What was dropped or repaired is said in a `ReadWarning`.
    """
    given, options = _as_path(path), _decoding(options)
    with _located(given) as located:
        reading, _ = _read_only_events(located, options)
    for sentence in reading.notes.repairs():
        warnings.warn(printable(f"{reading.path.name}: {sentence}"), ReadWarning, stacklevel=3)
    return Events(*reading.owned()[:4]), reading.sensor


def is_small(path: Path) -> bool:
    """Whether looking in the cache takes longer than reading. A bag's `.yaml` is small, but stands for its folder."""
    try:
        status = path.stat()
    except OSError:
        return False
    return S_ISREG(status.st_mode) and status.st_size <= SMALL_BYTES and path.suffix.lower() != ".yaml"


def open_small(path: Path, options: dict[str, Any]) -> Recording:
    """As `open` for a file that `is_small` and checked options. Nothing is cached, and only the events are kept."""
    try:
        reading, format = _read_only_events(path, options, events_only=False)  # frames may tell the size
    except OSError as error:
        raise _unreadable(path, error) from error
    size, source = (
        reading.sensor,
        Source(path.name, reading.variant or format.name, path, camera_info=reading.camera_info),
    )
    return Recording(Events(*reading.owned()[:4]), *size, notes=reading.notes.sentences(), source=source)


def skim(path: Path, **options: Any) -> None:
    """Read only for what `guesses.collecting` gathers: keep nothing, and stop once nothing is left to guess."""
    learnt: dict[str, Any] = {}
    with _located(path) as path:
        format = identify(path, (options := check_options(options))["format"])
        while True:
            reading = Reading(path, options, learnt)
            try:
                with closing(_steps(reading, format)) as steps:
                    for _ in steps:
                        if not reading.still_guessing():
                            return reading.report_guesses(format.name)
                        reading.release()
                        reading.late.clear()
                        reading.extras.images.clear()
                return None
            except Reread as lesson:
                learnt |= lesson.facts
            except AmbiguousError:
                reading.report_guesses(format.name)
                raise


def describe(path: Path, **options: Any) -> Source:
    """The file's format and its streams. It is read only as far as their list."""
    with _located(path) as path:
        format = identify(path, (options := check_options(options | {"stream": None}))["format"])
        reading = Reading(path, options, {}, events_only=True)
        try:
            with closing(_steps(reading, format)) as steps:
                next(steps, None)
        except (ReadError, Reread):
            if len(reading.streams) < 2:  # otherwise it may concern the first stream alone
                return Source(path.name, format.name, path, ("events",))
    return Source(path.name, reading.variant or format.name, path, reading.streams or ("events",))


def stamp(path: Path, options: Mapping[str, Any]) -> str:
    """Changes whenever one of the files does that the recording is read from."""
    with _explained(path):
        if key := _member_key(path, {}):
            return key
        path = locate(path)
        return _key(path, identify(path, check_options(options)["format"]), {})


def _key(path: Path, format: Format, options: dict[str, Any]) -> str:
    stats = [(file.name, file.stat()) for file in files_read(path, format)]
    others = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for name, stat in stats]
    return cache.key(path, options | {"other files": others})


def _member_key(path: Path, options: dict[str, Any]) -> str | None:
    member = member_at(path)
    return member and cache.key(member[0].path, options | {"member": member[1]})


def _decoding(given: Mapping[str, Any]) -> dict[str, Any]:
    options = check_options(given)
    if any(options.pop(name) not in (False, "0") for name in ("flip_x", "flip_y", "rotate", "invert")):
        raise ParameterError("Decoding alone turns and inverts nothing: open the file with tc.open.")
    return options


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | bytes | os.PathLike):
        raise ParameterError(f"A recording is opened by its file's name, not by a {type(path).__name__}.")
    return Path(os.fsdecode(path))


def _read_only_events(path: Path, options: dict[str, Any], events_only: bool = True) -> tuple[Reading, Format]:
    """Of a file that is located already."""
    learnt: dict[str, Any] = {}
    format = identify(path, options["format"])
    while True:
        reading = Reading(path, options, learnt, events_only)
        try:
            for fraction in _steps(reading, format):
                _make_room(reading, fraction)
            return reading, format
        except Reread as lesson:
            learnt |= lesson.facts


def _load(path: Path, options: dict[str, Any], snapshots: bool) -> Generator[tuple[Recording, float], None, None]:
    with _explained(path):
        key = _member_key(path, options)
    with closing(_decode(path, options, snapshots, key)) as steps:
        for recording, fraction in steps:
            if key:  # it was read from a copy, which is gone
                leading = (name := Path(recording.source.path or "").name) in LEADING_FILES and name != path.name
                recording.source = replace(recording.source, path=path / name if leading else path)
            yield recording, fraction


def _decode(
    path: Path, options: dict[str, Any], snapshots: bool, key: str | None
) -> Generator[tuple[Recording, float], None, None]:
    with _located(path) as path:
        format = identify(path, options["format"])
        key = key or _key(path, format, options)
        recording = store.reopen(path, key)
        learnt: dict[str, Any] = {}
        while recording is None:
            try:
                recording = yield from _fill(Reading(path, options, learnt), format, key, snapshots)
            except Reread as lesson:
                learnt |= lesson.facts
    yield recording, 1.0


def _fill(
    reading: Reading, format: Format, key: str, snapshots: bool
) -> Generator[tuple[Recording, float], None, Recording]:
    target = store.Store(reading, format.name)
    uncached = reading.learnt.get("uncached")
    if uncached:
        reading.notes.add(f"The recording is held in memory, as {uncached}.")
    shown, shared, finished = 0.0, False, False
    try:
        with closing(_steps(reading, format)) as steps:
            for fraction in steps:
                held = target.held_bytes()
                expected = max(reading.expected * store.EVENT_BYTES, int(held / max(fraction, 1e-4)))
                if uncached and held > UNCACHED_BYTES:
                    raise reading.refusal(f"is too large for memory, and {uncached}: {reading.learnt['remedy']}")
                # An early estimate can be far out, so it counts only once a fair amount has been read.
                if not (target.lease or uncached) and min(expected, held * 8) > store.MEMORY_BYTES:
                    target.move_to_disk(key, expected)
                if target.lease:
                    target.flush()
                else:
                    _make_room(reading, fraction, (UNCACHED_BYTES if uncached else store.MEMORY_BYTES) // 12)
                if snapshots and time.monotonic() - shown > SNAPSHOT_SECONDS and len(reading.oriented_for) < 2:
                    snapshot = target.snapshot()
                    if len(snapshot):
                        shared = True
                        yield snapshot, min(fraction, 0.999)
                        shown = time.monotonic()
        recording = target.finish(shared)
        finished = True
        return recording
    except OSError as error:  # the cache's: `_steps` has explained those of the file
        if uncached:
            raise
        remedy = f"free space in {cache.folder()}, or set TORE_CACHE_DIR to another folder"
        raise Reread(uncached=f"the cache cannot be written ({error.strerror or error})", remedy=remedy) from error
    finally:
        if target.lease and not finished:
            target.lease.discard()


def _make_room(reading: Reading, fraction: float, most: int = 1 << 31) -> None:
    """Grow once to about the final length, rather than by doubling. Room that is never written takes no memory."""
    expected = reading.expected or int(reading.total / max(fraction, 1e-4))
    if reading.capacity < min(expected, most):
        reading.grow(min(reading.expected or expected * 5 // 4, most))


def _steps(reading: Reading, format: Format) -> Generator[float, None, None]:
    """Run the format's reader and settle what it adds. Damage ends the reading where it is, with a note."""
    fraction = 0.0
    try:
        with closing(format.module.read(reading)) as reader:
            for fraction in reader:
                if fraction < 1:
                    if reading.unchecked >= SETTLE_EVENTS:
                        reading.settle()
                    yield fraction
    except (ToreError, Reread, MemoryError, ImportError):
        raise
    except Exception as error:  # libraries raise all kinds on a damaged file
        if isinstance(error, OSError) and error.errno in (errno.EIO, errno.EACCES, errno.EAGAIN):
            raise _unreadable(reading.path, error) from error
        if _is_not_the_files_fault(error):
            cause = printable(f"{type(error).__name__}: {error}".splitlines()[0].rstrip(". "))
            raise reading.refusal(f"may be sound, but this computer failed while reading it ({cause})") from error
        if not reading.total:
            raise reading.refusal(f"is damaged, cut off or not {format.title}: copy or download it again") from error
        reading.notes.loss(f"The file is damaged or cut off after {reading.total:,} events; the rest is left out.")
    reading.finish()
    reading.report_guesses(format.name)


def _is_not_the_files_fault(error: Exception) -> bool:
    """The system ran short, or code failed to load or compile. A compiled kernel's own errors pass through no Numba."""
    if isinstance(error, OSError) and error.errno in _SHORTAGES:
        return True
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(module.partition(".")[0] in ("numba", "llvmlite", "importlib") for module in modules)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unreadable(path, error) from error


@contextmanager
def _located(path: Path) -> Iterator[Path]:
    try:
        with on_disk(path) as real:
            yield locate(real)
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: OSError) -> ReadError:
    if isinstance(error, BlockingIOError):
        return ReadError(f"{path} is locked by a program that is writing it: close it there first.")
    return ReadError(f"Could not read {path}: {os.strerror(error.errno) if error.errno else error}.")
