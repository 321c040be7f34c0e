"""The cache of large recordings: one folder each, in the user's cache folder, under a size cap.

An entry counts only once its index is written, last of all, so a kill leaves nothing that is trusted. The index has
a checksum, and the size and dates of each file, so an entry that was changed afterwards is not used. Each user of an
entry holds a lock file in it, which the system releases when the process ends, however it ends.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from tore_core.errors import ParameterError
from tore_core.recording.cache import TEMPORARY

INDEX = "index.json"
VERSION = 4  # raise it when the layout or any reader's result changes
DEFAULT_CAP_GB = 50
_ENTRY = re.compile(r"[0-9a-f]{32}-\w+")  # nothing else in the folder is ever deleted


def folder() -> Path:
    return Path(os.environ.get("TORE_CACHE_DIR") or platformdirs.user_cache_dir("tore-studio", False)) / "recordings"


def cap() -> int:
    """In bytes."""
    text = os.environ.get("TORE_CACHE_GB") or DEFAULT_CAP_GB
    try:
        return int(float(text) * 1e9)
    except (ValueError, OverflowError):
        raise ParameterError(f"TORE_CACHE_GB must be a number of gigabytes, not {text!r}.") from None


def size() -> int:
    """The bytes in use, the engine's checkpoints included."""
    return sum(map(_size, entries()))


def clear() -> int:
    """Delete every entry that no process has open. Returns the bytes freed."""
    return sum(_remove(entry) for entry in entries())


def entries() -> list[Path]:
    """The least recently used first."""
    used = {}
    for entry in folder().glob("*-*"):
        with suppress(OSError):  # another process may be removing it
            if _ENTRY.fullmatch(entry.name):
                used[entry] = entry.stat().st_mtime_ns
    return sorted(used, key=used.__getitem__)


def make_room(wanted: int = 0) -> None:
    """Delete what was abandoned, then the oldest entries until `wanted` more bytes fit the cap and the disk."""
    for entry in entries():
        if not (entry / INDEX).exists():
            _remove(entry)
    excess = max(size() + wanted - cap(), wanted - shutil.disk_usage(folder()).free)
    for entry in entries():
        if excess > 0:
            excess -= _remove(entry)


def key(path: Path, options: dict[str, Any]) -> str:
    """Changes with the file and with how it is read."""
    files = [path]
    if path.name in ("events.txt", "metadata.yaml"):  # these lead to the other files of their folder
        files = sorted(file for file in path.parent.iterdir() if file.suffix in (".txt", ".yaml", ".db3", ".mcap"))
    stats = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino) for stat in map(Path.stat, files)]
    return hashlib.sha256(ascii((VERSION, str(path.resolve()), stats, options)).encode()).hexdigest()[:32]


def seal(entry: Path, index: dict[str, Any], names: list[str]) -> None:
    """Make an entry of the named files count. They reach the disk first, in case of a power cut."""
    for name in names:
        with (entry / name).open("r+b") as opened:
            os.fsync(opened.fileno())
    text = json.dumps(index | {"stamps": {name: _stamp(entry / name) for name in names}})
    (entry / "index.partial").write_text(json.dumps([digest(text.encode()), text]))
    (entry / "index.partial").replace(entry / INDEX)
    make_room()


def read_index(entry: Path) -> dict[str, Any]:
    """Raises ValueError if the index or any of its files has changed since the entry was sealed."""
    expected, text = json.loads((entry / INDEX).read_bytes())
    index = json.loads(text)
    if digest(text.encode()) != expected or any(_stamp(entry / name) != was for name, was in index["stamps"].items()):
        raise ValueError("a changed cache entry")
    return index


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stamp(file: Path) -> list[int]:
    stat = file.stat()
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def delete(file: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that is still mapped; it goes with its entry
        file.unlink()


class Lease:
    """Keeps an entry from being deleted for as long as this object lives."""

    def __init__(self, entry: Path) -> None:
        self.entry = entry
        lock = _lock(entry / f"{uuid.uuid4().hex}.lock")
        lock.acquire()  # making the file also marks the entry as just used
        self.release = weakref.finalize(self, _release, lock, os.getpid())

    @classmethod
    def find(cls, key: str) -> "Lease | None":
        with suppress(OSError):
            for index in folder().glob(f"{key}-*/{INDEX}"):
                with _guard():
                    if index.exists():
                        _remove_leftovers(index.parent)
                        return cls(index.parent)
        return None

    @classmethod
    def create(cls, key: str) -> "Lease":
        folder().mkdir(parents=True, exist_ok=True)
        with _guard():
            return cls(Path(tempfile.mkdtemp(prefix=f"{key}-", dir=folder())))

    def discard(self) -> None:
        delete(self.entry / INDEX)  # so that it is not found again, even while another process holds it
        self.release()
        _remove(self.entry)


def _lock(file: Path, blocking: bool = True) -> Any:
    from filelock import FileLock  # slow to import, and small recordings never need it

    return FileLock(file, thread_local=False, blocking=blocking)


def _guard() -> Any:
    """Held to take or to remove an entry, so that the two never cross."""
    return _lock(folder() / "guard.lock")


def _release(lock: Any, owner: int) -> None:
    if os.getpid() == owner:  # a forked child shares the lock, and must leave it to its parent
        lock.release()
        delete(Path(lock.lock_file))


def _size(entry: Path) -> int:
    total = 0
    with suppress(OSError):
        for file in entry.rglob("*"):
            total += file.stat().st_size
    return total


def _check_unused(entry: Path) -> None:
    for lock in entry.glob("*.lock"):
        with _lock(lock, blocking=False):  # its Timeout is an OSError
            pass


def _remove_leftovers(entry: Path) -> None:
    """The checkpoints of filtered recordings, where their process was killed."""
    with suppress(OSError):
        for leftover in list(entry.glob(f"*/**/{TEMPORARY}*")):
            _check_unused(entry)
            shutil.rmtree(leftover, ignore_errors=True)


def _remove(entry: Path) -> int:
    """The bytes freed: none if the entry is in use."""
    try:
        with _guard():
            _check_unused(entry)
            freed = _size(entry)
            (entry / INDEX).unlink(missing_ok=True)
            shutil.rmtree(entry, ignore_errors=True)
    except OSError:
        return 0
    return freed
