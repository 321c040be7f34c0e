"""A folder of PNGs. One that exists is filled and never swapped: it may be a mount, or a shell's working folder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tore_core.atomic import check_output, publish, reporting_failure
from tore_core.errors import WriteError
from tore_core.scratch import scratch_folder

TIMES = "times.csv"
_IN_EXPORT = re.compile(r"frame_\d+\.png|times\.csv")
_OF_THE_SYSTEM = re.compile(r"(?i)\..*|lost\+found|thumbs\.db|desktop\.ini|\$recycle\.bin|system volume information")


def check_frame_folder(folder: Path, force: bool, inputs: Iterable[Path | None] = ()) -> None:
    inputs = list(inputs)
    files = [file for file in folder.iterdir() if not _OF_THE_SYSTEM.fullmatch(file.name)]
    if not all(_IN_EXPORT.fullmatch(file.name) and file.is_file() for file in files):
        raise WriteError(f"The folder {folder} holds other files: choose a new or empty one for the frames.")
    for file in files:
        check_output(file, force, inputs)


@contextmanager
def frame_folder(folder: Path, force: bool) -> Iterator[Path]:
    """Yield an empty folder on the same disk. What is written there is in `folder` on success."""
    with reporting_failure(folder), scratch_folder(folder if folder.is_dir() else folder.parent) as scratch:
        (made := scratch / "frames").mkdir()
        yield made
        publish_frames(made, folder, force)


def publish_frames(made: Path, folder: Path, force: bool) -> None:
    """`made` lies in a scratch folder. With `force`, all of an earlier export gives way, and nothing else does."""
    if not folder.is_dir():
        check_output(folder, force)
        if force:
            folder.unlink(missing_ok=True)
        try:
            made.rename(folder)
            return
        except OSError:
            if not folder.is_dir():  # or another run made it just now
                raise
    earlier = _export_in(folder)[::-1]
    for file in earlier:
        check_output(file, force)
    (aside := made.with_name(f"{made.name}.earlier")).mkdir()
    try:
        publish([(file, aside / file.name) for file in earlier], force=True)
        publish([(file, folder / file.name) for file in _export_in(made)])
    except BaseException:
        with suppress(OSError, WriteError):
            publish([(file, folder / file.name) for file in _export_in(aside)])
        raise


def _export_in(folder: Path) -> list[Path]:
    """The times come last, so a folder that has them is whole even after a kill."""
    return sorted((file for file in folder.iterdir() if _IN_EXPORT.fullmatch(file.name)), key=lambda file: file.name)
