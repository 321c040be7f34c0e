"""The table of formats, and how a file is told to be one of them."""

import os
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType

from tore_core.errors import ReadError


@dataclass(frozen=True)
class Format:
    """`where` is its module in this package, which has `read(reading)` and gives the format its name."""

    where: str
    title: str
    extensions: tuple[str, ...]
    magic: bytes | None = None  # a regular expression for the file's first bytes

    @property
    def name(self) -> str:
        return self.where.rpartition(".")[2]

    @cached_property
    def module(self) -> ModuleType:
        return import_module(f"tore_core.formats.{self.where}")


_PERCENT_LINES = rb"(%[^\n]*\n)"

# The first magic that matches wins, and then the first extension.
FORMATS = (
    Format("inivation.aedat4", "AEDAT 4", (".aedat4",), rb"#!AER-DAT4"),
    Format("inivation.aedat3", "AEDAT 3", (".aedat3",), rb"#!AER-DAT3"),
    Format(
        "inivation.aedat2",
        "AEDAT 1 and 2",
        (".aedat", ".aedat2", ".dat"),
        rb"#!AER-DAT[12]|# This is a raw AE data file",
    ),
    Format(
        "prophesee.dat",
        "Prophesee DAT",
        (".dat",),
        rb"% Data file containing|" + _PERCENT_LINES + rb"+[\x00\x0c\x0e]\x08",
    ),
    Format("prophesee.raw", "Prophesee RAW", (".raw",), _PERCENT_LINES + rb"*% *(evt \d|format EVT)"),
    Format("es", "Event Stream", (".es",), rb"Event Stream"),
    Format("tables.mat", "MATLAB", (".mat",), rb"MATLAB \d\.\d MAT-file"),
    Format("tables.hdf5", "HDF5", (".h5", ".hdf5", ".hdf"), rb"\x89HDF\r\n"),
    Format("ros.ros", "ROS bag", (".bag", ".db3", ".mcap", ".yaml"), rb"#ROSBAG V|SQLite format 3|\x89MCAP"),
    Format("tables.npz", "NumPy archive", (".npz",), rb"(?s)PK\x03\x04.{26}[^\x00]{1,200}?\.npy"),
    Format("tables.npy", "NumPy array", (".npy",), rb"\x93NUMPY"),
    Format("nmnist", "N-MNIST and N-Caltech101", (".bin", ".bs2")),
    Format("tables.text", "Text table", (".txt", ".csv", ".tsv")),
    Format("packed", "ZIP or gzip", (".zip", ".gz", ".bz2", ".xz"), rb"PK\x03\x04|\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ"),
)
BY_NAME = {format.name: format for format in FORMATS}
# Tables that are spread over several files.
_COLUMN_FILES = Format("tables.column_files", "a file for each column", ())
_PIECES = Format("tables.pieces", "a folder of numbered pieces", ())

_IMPOSTORS = {
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|\?xml)": "a web page, not a recording: download the file itself",
    rb"version https://git-lfs": "a Git LFS pointer, not the recording: fetch it with `git lfs pull`",
    rb"(\.\./)*(\.git)?/annex/objects/": "a git-annex pointer, not the recording: fetch it with `git annex get`",
    rb"(?s)7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar": "an archive: unpack it first",
    rb"\x89PNG|\xff\xd8\xff[\xe0\xe1\xdb]|GIF8[79]a|%PDF-": "a picture or a document, not a recording",
    rb"(?s)....ftyp|RIFF....AVI|\x1a\x45\xdf\xa3": "a video, not a recording: make events from it with `tore simulate`",
    rb"\x80[\x04\x05]\x95....\x00{4}": "a Python pickle, which is never loaded as it can run code: save it as .npz",
}
_MAGICS: list[tuple[bytes, Format | str]] = [(each.magic, each) for each in FORMATS if each.magic]
_MAGICS += _IMPOSTORS.items()
_TEXT = re.compile(rb"[^\x00-\x08\x0e-\x19]*")
LEADING_FILES = ("events.txt", "metadata.yaml", "events.h5")
_FRAME_LISTS = ("timestamps.txt", "timestamp.txt", "images.txt")  # a time in seconds begins each line


def locate(path: Path) -> Path:
    """The file to read: for a dataset's or a bag's folder, the one in it that leads to the rest.

    A folder of columns or of numbered pieces stands for itself.
    """
    if path.is_file():
        return path
    if path.is_dir():
        for name in LEADING_FILES:
            if (path / name).is_file():
                return path / name
        if _COLUMN_FILES.module.files(path) or _PIECES.module.are_one_recording(_PIECES.module.files(path)):
            return path
        raise ReadError(f"{path} is a folder that is not one recording: choose a recording inside it.")
    if not path.exists():
        raise ReadError(f"{path} does not exist: check the name.")
    raise ReadError(f"{path} is not an ordinary file: save the recording to disk first.")


def files_read(path: Path, format: Format) -> list[Path]:
    """The other files that a located recording's events, or the unit of their times, may come from."""
    parts = format.module.files(path) if format in (_COLUMN_FILES, _PIECES) else []
    return parts + frame_lists(path)


def frame_lists(path: Path) -> list[Path]:
    """Those beside a file, or in a folder."""
    folder = path if path.is_dir() else path.parent
    return [folder / name for name in _FRAME_LISTS if os.access(f"{folder}/{name}", os.R_OK)]


@cache
def _any_magic() -> re.Pattern[bytes]:
    """One pattern, whose group `mN` is the Nth of `_MAGICS`: trying each in turn shows on a data set of small files."""
    scoped = (re.sub(rb"(?s)^\(\?([is]+)\)(.*)", rb"(?\1:\2)", magic) for magic, _ in _MAGICS)
    return re.compile(b"|".join(b"(?P<m%d>%b)" % each for each in enumerate(scoped)))


def identify(path: Path, name: str | None = None) -> Format:
    if (suffix := path.suffix.lower()) in (".npy", ".txt", ".csv") or path.is_dir():
        if _COLUMN_FILES.module.files(path):
            return _COLUMN_FILES
        if path.is_dir():
            return _PIECES
    with path.open("rb", buffering=0) as file:
        head = file.read(16384)
    if not head:
        raise ReadError(f"{path.name} is empty: copy or download it again.")
    if name:
        return BY_NAME[name]
    if match := _any_magic().match(head):
        if isinstance(found := _MAGICS[int(str(match.lastgroup)[1:])][1], str):
            raise ReadError(f"{path.name} is {found}.")
        return found
    if suffix != ".yaml" and _TEXT.fullmatch(head) and re.search(rb"(?m)^[^%#\n]*\d[ \t,;|]", head):
        return BY_NAME["text"]
    for format in FORMATS:
        if suffix in format.extensions:
            return format
    raise ReadError(
        f"{path.name} is not in a known event format: choose another file, or name its format with --format."
    )
