"""A recording of any format inside a ZIP, gzip, bzip2 or xz file. It is unpacked into a temporary folder."""

import bz2
import gzip
import lzma
import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from tore_core.errors import ReadError
from tore_core.formats.archives import open_zip
from tore_core.formats.reading import BLOCK_BYTES, Reading
from tore_core.formats.registry import FORMATS, LEADING_FILES, identify, locate

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_RECORDINGS = tuple(extension for format in FORMATS if format.name != "packed" for extension in format.extensions)
_ABOUT = re.compile(r"(?i)(^|/)(\.|__MACOSX/|read_?me|licen[cs]e)")
_MOST_GROWTH = 1000  # far past any compression of real events
_SPARE_BYTES = 1 << 28
_UNPACKING = 0.3  # of the time taken


def read(reading: Reading) -> Iterator[float]:
    archive = reading.path
    with TemporaryDirectory(prefix="tore-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with archive.open("rb") as file:
            opener = _OPENERS.get(file.read(2))
            file.seek(0)
            if opener:
                inner = folder / archive.stem
                with opener(file) as source:
                    for _ in _copy(reading, source, inner):
                        yield _UNPACKING * file.tell() / reading.bytes
            else:
                with open_zip(reading, file) as zipped:
                    inner, members = _contents(reading, zipped, folder)
                    _check_room(reading, sum(member.file_size for member in members), folder)
                    for index, (member, target) in enumerate(members.items()):
                        with zipped.open(member) as source:
                            for _ in _copy(reading, source, target):
                                yield _UNPACKING * index / len(members)
        try:
            inner = locate(inner)
        except ReadError:
            raise reading.refusal("holds several files that are not one recording: unpack it and choose one") from None
        format = identify(inner, None if reading.options["format"] == "packed" else reading.options["format"])
        if format.name == "packed":
            raise reading.refusal("holds another archive: unpack it first")
        reading.variant, reading.bytes, reading.path = format.name, inner.stat().st_size, inner
        try:
            with closing(format.module.read(reading)) as steps:
                for fraction in steps:
                    reading.path = archive  # between steps, snapshots are named after it
                    yield _UNPACKING + (1 - _UNPACKING) * fraction
                    reading.path = inner
        finally:
            reading.path = archive


def _contents(reading: Reading, zipped: zipfile.ZipFile, folder: Path) -> tuple[Path, dict[zipfile.ZipInfo, Path]]:
    """What to open once it is unpacked, and where each member that it needs goes."""
    members = {one.filename: one for one in zipped.infolist() if not (one.is_dir() or _ABOUT.search(one.filename))}
    if any(member.flag_bits & 1 for member in members.values()):
        raise reading.refusal("needs a password: unpack it first")
    recordings = [name for name in members if len(members) == 1 or name.lower().endswith(_RECORDINGS)]
    leading = [name for name in recordings if posixpath.basename(name) in LEADING_FILES]
    if not recordings or "[Content_Types].xml" in members:
        raise reading.refusal("is a spreadsheet, or a ZIP archive with no recording in it: save the events as CSV")
    homes = {posixpath.dirname(name) for name in leading or recordings}
    if len(homes) > 1 or not (leading or len(recordings) == 1 or recordings[0].endswith((".npy", ".npz"))):
        raise reading.refusal("holds several files that are not one recording: unpack it and choose one")
    home, inner = PurePosixPath(homes.pop()), folder / reading.path.stem
    targets = {
        member: inner.joinpath(*(re.sub(r"[\\:]", "_", part) for part in PurePosixPath(name).relative_to(home).parts))
        for name, member in members.items()
        if (leading or name in recordings) and home in PurePosixPath(name).parents and name[0] != "/"
    }
    if not targets:
        raise reading.refusal("has no file that can be unpacked safely: unpack it first")
    return targets[members[recordings[0]]] if len(recordings) == 1 and not leading else inner, targets


def _copy(reading: Reading, source: IO[bytes], target: Path) -> Iterator[None]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        try:
            while data := source.read1(BLOCK_BYTES):  # type: ignore[attr-defined]
                if file.tell() // BLOCK_BYTES != (file.tell() + len(data)) // BLOCK_BYTES:
                    _check_room(reading, len(data), target.parent, file.tell())
                    yield
                file.write(data)
        except EOFError:
            if not file.tell():
                raise
            reading.cut_off(0)


def _check_room(reading: Reading, wanted: int, folder: Path, written: int = 0) -> None:
    if written + wanted > _MOST_GROWTH * reading.bytes:
        raise reading.refusal(
            f"unpacks to over {_MOST_GROWTH:,} times its size, which no recording does: check the file"
        )
    if wanted + _SPARE_BYTES > shutil.disk_usage(folder).free:
        raise reading.refusal("is too large for the temporary folder: unpack it first, or set TMPDIR to another disk")
