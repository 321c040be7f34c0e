"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tore_core.errors import WriteError
from tore_core.scratch import LOCK, scratch_folder

AnyPath = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SMALL_BYTES = 1 << 21  # not worth asking the disk about


def check_output(path: Path, force: bool = False, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an output that would destroy something."""
    if not path.parent.is_dir():
        raise WriteError(f"The folder {path.parent} does not exist: create it or choose another.")
    if not os.path.lexists(path):
        return
    if path.exists() and any(source is not None and source.exists() and path.samefile(source) for source in inputs):
        raise WriteError(f"{path} is the input: choose another name for the output.")
    if path.is_dir():
        raise WriteError(f"{path} is a folder: choose another name for the output.")
    if not force:
        raise _taken(path)


def check_room(folder: Path, size: float, what: str, advice: str) -> None:
    """Refuse `size` bytes that cannot fit. `what` begins the sentence, as in "The tensors take"."""
    if not has_room(folder, size):
        raise WriteError(f"{what} {_amount(size)} and {_amount(shutil.disk_usage(folder).free)} is free: {advice}.")


def has_room(folder: Path, size: float) -> bool:
    if size <= _SMALL_BYTES:
        return True
    usage = shutil.disk_usage(folder)
    return size <= usage.free or not usage.total  # some network disks report no size at all


@contextmanager
def atomic_output(path: Path, force: bool = False, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield a path of the same name in a scratch folder. All that is written there moves beside `path` on success."""
    with reporting_failure(path):
        check_output(path, force, inputs)
        with scratch_folder(path.parent) as scratch:
            yield scratch / path.name
            written = sorted(
                (file for file in scratch.iterdir() if file.name != LOCK), key=lambda f: f.name == path.name
            )
            moves = [(file, path.parent / file.name) for file in written]
            if force:
                for _, target in moves:
                    check_output(target, force)
            publish(moves, force)


@contextmanager
def reporting_failure(path: Path) -> Iterator[None]:
    """Put the system's errors in a sentence about `path`."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"Could not write {path}: {error.strerror or error}.") from error
    except RuntimeError as error:  # PyTorch's writer fails again as it closes, and hides the first error
        if isinstance(first := error.__context__, OSError) and first.errno in NO_ROOM:
            raise WriteError(f"Could not write {path}: {first.strerror}.") from error
        raise


def publish(moves: Sequence[tuple[AnyPath, AnyPath]], force: bool = False) -> None:
    """Give finished files their names, in order: each move is a file and its name on the same disk.

    Without `force`, a name that is taken at that very moment raises WriteError, and the earlier moves are undone.
    """
    done = 0
    try:
        for file, target in moves:
            (os.replace if force else _rename_if_free)(file, target)
            done += 1
    except BaseException as error:
        for file, target in () if force else moves[:done]:
            with suppress(OSError):
                Path(target).replace(file)
        if isinstance(error, FileExistsError):
            raise _taken(moves[done][1]) from None
        raise


def _rename_if_free(file: AnyPath, target: AnyPath) -> None:
    """Raises FileExistsError otherwise. Looking first would leave a moment for another process to come between."""
    if sys.platform == "win32":
        os.rename(file, target)  # noqa: PTH104 - never replaces there
        return
    try:
        os.link(file, target)
    except FileExistsError:
        raise
    except OSError:  # FAT, exFAT and many network disks have no hard links: an empty file claims the name
        Path(target).touch(exist_ok=False)
        try:
            Path(file).replace(target)
        except OSError:
            Path(target).unlink()
            raise
    else:
        os.unlink(file)  # noqa: PTH108 - for small files, pathlib takes longer than the work


def _taken(path: AnyPath) -> WriteError:
    return WriteError(f"{path} already exists: choose another name, or replace it with --force.")


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
