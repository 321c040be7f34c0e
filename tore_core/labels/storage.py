"""The file of labels. Each edit reads it, changes it and replaces it under a lock, so none undoes another's."""

import codecs
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from tore_core.atomic import atomic_output, reporting_failure
from tore_core.errors import ReadError, WriteError
from tore_core.formats.members import member_at, on_disk
from tore_core.formats.registry import locate
from tore_core.labels.items import Changes, Label, Time
from tore_core.labels.places import SUFFIX, Folders, Places, trail_name, trail_names
from tore_core.recording.notes import printable

VERSION = 1
LOCK = ".tore-labels.lock"  # one for each folder

_LOCK_SECONDS = 5


class Saved(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int = VERSION
    recording: str = ""  # its name or, in a folder of labels, its path
    labels: dict[str, Label] = {}
    edited: dict[str, Time] = {}  # when each was last changed, in µs since 1970; one that is only here was removed

    def over(self, published: dict[str, Label]) -> dict[str, Label]:
        """With those of a data set's labels that were neither changed nor removed."""
        return {id: each for id, each in published.items() if id not in self.edited} | self.labels

    def changed(self, changes: Changes) -> "Saved":
        now = time.time_ns() // 1000
        labels = {id: each for id, each in (self.labels | changes).items() if each is not None}
        edited = {id: max(now, self.edited.get(id, 0) + 1) for id in changes}  # whatever another machine's clock said
        return Saved(labels=labels, edited=self.edited | edited)


class _Version(msgspec.Struct):
    version: int


def read(places: Places) -> Saved:
    """The files of all its places as one, with the newest form of each label."""
    labels: Changes = {}
    edited: dict[str, int] = {}
    for saved in filter(None, map(_read_file, filter(_exists, places.to_read()))):
        for id in saved.labels | saved.edited:
            if (when := saved.edited.get(id, 0)) >= edited.get(id, when):
                labels[id], edited[id] = saved.labels.get(id), when
    return Saved(labels={id: each for id, each in labels.items() if each is not None}, edited=edited)


def saved_among(recordings: Iterable[Path], folders: Folders) -> dict[Path, Saved]:
    """For those that have any, the labels of their first stream. No recording is read."""
    names, trails, found = folders.names(), trail_names(), {}
    for recording in recordings:
        named = recording.name in names or os.path.lexists(f"{recording}{SUFFIX}")
        if named or (trails and f"{trail_name(recording)}-0" in trails) or not os.path.isfile(recording):  # noqa: PTH113
            file = recording
            with suppress(ReadError):
                file = locate(recording)
            if (saved := read(Places.of_file(file, folders))).edited:
                found[recording] = saved
    return found


def stamp(places: Places) -> tuple:
    """Changes whenever `read` could give something else."""
    stamps = []
    for path in places.to_read():
        with suppress(OSError):
            stat = path.stat()
            stamps.append((path, stat.st_mtime_ns, stat.st_size, stat.st_ino))
    return tuple(stamps)


def update(places: Places, edit: Callable[[Saved], Changes]) -> tuple[Saved, Path]:
    """`edit` is given the labels as they now are. What cannot be saved in the best place goes to the next."""
    *better, last = places.to_write()
    try:
        for path in better:
            with suppress(WriteError):
                return _update(places, path, edit), path
        with reporting_failure(last):
            last.parent.mkdir(parents=True, exist_ok=True)
        return _update(places, last, edit), last
    except _BusyError as error:
        raise WriteError("Another program has been saving labels there for a long time: try again.") from error


class _BusyError(Exception):
    """Not a reason to save somewhere else."""


def _update(places: Places, path: Path, edit: Callable[[Saved], Changes]) -> Saved:
    with reporting_failure(path), _locked(path, make_folder=path != places.beside):
        saved = read(places)
        if not (changes := edit(saved)):
            return saved
        saved = saved.changed(changes)
        origin = places.name if path == places.beside or places.path is None else str(places.path)
        with atomic_output(path, force=True) as partial, partial.open("wb") as file:
            file.write(_encoded(saved, origin))
            file.flush()
            os.fsync(file.fileno())
        places.leave_trail(path)
        return saved


@contextmanager
def _locked(path: Path, make_folder: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import, and reading never needs it

    if path.exists() and not os.access(path, os.W_OK):
        raise WriteError(f"{path} is read-only: allow writing to it.")
    if make_folder:
        path.parent.mkdir(exist_ok=True)  # never its parents, which may be a disk that is not plugged in
    path.parent.stat()  # the lock would make one that has been moved away
    try:
        with FileLock(path.parent / LOCK, timeout=_LOCK_SECONDS):
            yield
    except Timeout as error:
        raise _BusyError from error


def _encoded(saved: Saved, origin: str) -> bytes:
    """A line for each label, so that version control shows which changed."""

    def lines(name: str, values: dict) -> bytes:
        rows = (b"\n  %s: %s" % (msgspec.json.encode(id), msgspec.json.encode(each)) for id, each in values.items())
        return b' "%s": {%s\n }' % (name.encode(), b",".join(rows))

    head = b'{\n "version": %d,\n "recording": %s' % (VERSION, msgspec.json.encode(printable(origin)))
    return b",\n".join([head, lines("labels", saved.labels), lines("edited", saved.edited)]) + b"\n}\n"


def _exists(path: Path) -> bool:
    return os.path.lexists(path) or bool((member := member_at(path)) and member[1] in member[0].files)


def _read_file(path: Path) -> Saved | None:
    try:
        with on_disk(path) as real:
            data = real.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        if not os.path.lexists(path):
            return None
        raise ReadError(f"Could not read the labels in {path}: {error.strerror or error}.") from error
    try:
        if msgspec.json.decode(data, type=_Version).version > VERSION:
            raise ReadError(f"The labels in {path} are from a later release of TORE Studio: upgrade to use them.")
        return msgspec.json.decode(data, type=Saved)
    except (ValueError, RecursionError) as error:
        raise ReadError(
            printable(f"The labels in {path} cannot be read ({error}), and are left alone: mend or rename the file.")
        ) from error
