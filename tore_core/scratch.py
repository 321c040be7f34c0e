"""Hidden folders in which outputs are made, and the removal of those that a killed run left.

Each holds a locked file, which the system releases when the process ends, however it ends.
"""

import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

PREFIX = ".tore-partial-"
LOCK = ".tore-lock"

_MACHINE = os.fsencode(platform.node()) + b"\n"
_QUIET_SECONDS = 24 * 3600  # some shared disks keep each machine's locks apart, so another's run must also be idle
_SWEEP_SHARE = 0.01  # of the time, so that many small outputs do not each list their folder
_REMEMBERED_FOLDERS = 4096
_next_sweep: dict[str, float] = {}
_open: set[str] = set()


@contextmanager
def scratch_folder(parent: str | os.PathLike) -> Iterator[Path]:
    """A new folder in `parent`, removed on leaving. It holds `LOCK`, unless it lies in another such folder."""
    parent = str(Path(parent).absolute())
    nested = os.sep + PREFIX in parent
    if not nested:
        _sweep_if_due(parent)
    folder = tempfile.mkdtemp(prefix=PREFIX, dir=parent)
    try:
        _open.add(folder)
        with ExitStack() as held:
            if not nested:
                lock = held.enter_context(Path(folder, LOCK).open("xb", buffering=0))
                with suppress(OSError):  # a disk with no locks
                    if sys.platform != "win32":
                        fcntl.flock(lock, fcntl.LOCK_EX)  # a sweep may be trying it, for an instant
                    lock.write(_MACHINE)  # only now, so that no sweep takes a folder that is about to be locked
            yield Path(folder)
    finally:
        _remove(folder)
        _open.discard(folder)


def remove_open() -> None:
    """For a process that is about to end without unwinding."""
    for folder in list(_open):
        with suppress(OSError):  # other threads and workers then cannot add to it
            folder = str(Path(folder).rename(f"{folder}-ended"))
        _remove(folder)


def sweep(parent: str | os.PathLike) -> None:
    """Remove the scratch folders in `parent` whose runs have ended."""
    with suppress(OSError):
        for name in os.listdir(parent):  # noqa: PTH208 - a Path for each of 100,000 names is slow
            if name.startswith(PREFIX):
                with suppress(OSError):  # in use, another user's, or just gone
                    if not (folder := Path(parent, name)).is_symlink() and _abandoned(folder):
                        _remove(str(folder))


def _sweep_if_due(parent: str) -> None:
    began = time.monotonic()
    if began >= _next_sweep.get(parent, began):
        if len(_next_sweep) >= _REMEMBERED_FOLDERS:
            _next_sweep.clear()
        work = time.thread_time()
        sweep(parent)
        _next_sweep[parent] = began + (time.thread_time() - work) / _SWEEP_SHARE


def _abandoned(folder: Path) -> bool:
    """Raises OSError if the lock is held, or cannot be tried."""
    with suppress(FileNotFoundError):
        with (folder / LOCK).open("r+b") as lock:
            machine = lock.read()
            if sys.platform != "win32":
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if machine == _MACHINE:
            if sys.platform == "win32":
                (folder / LOCK).unlink()  # refused while its owner has it open
            return True
    quiet_since = time.time() - _QUIET_SECONDS
    return folder.stat().st_mtime < quiet_since and all(f.lstat().st_mtime < quiet_since for f in folder.rglob("*"))


def _remove(folder: str) -> None:
    """The lock goes last, so that a removal that is cut short is finished by the next sweep."""
    with suppress(OSError):
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name == LOCK)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry, ignore_errors=True)
            else:
                os.unlink(entry)  # noqa: PTH108
        os.rmdir(folder)  # noqa: PTH106
