"""A recording inside a ZIP archive of many, named as if the archive were a folder: `set.zip/Train/5/00001.bin`."""

import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tore_core.atomic import NO_ROOM, has_room
from tore_core.errors import ReadError
from tore_core.formats.registry import LEADING_FILES
from tore_core.recording.notes import printable

_HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/)")  # which takes in `..`


class Archive:
    """Any thread may use it. Its names have `/` between their parts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._zip = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
            raise ReadError(f"{path.name} is damaged, cut off or no ZIP archive: copy or download it again.") from error
        named = ((each.filename.replace("\\", "/").lstrip("/").removeprefix("./"), each) for each in self._zip.filelist)
        self.files = {name: each for name, each in named if name[-1:] not in "/" and not _HIDDEN.search(name)}

    @cached_property
    def _below(self) -> dict[str, list[str]]:
        below = defaultdict(list)
        for name in self.files:
            folder = name
            while folder := folder.rpartition("/")[0]:
                below[folder].append(name)
        return below

    def unpack(self, names: Iterable[str], folder: Path) -> None:
        """Each file, or folder with all below it, to its `place` in `folder`."""
        for name in names:
            files = [name] if name in self.files else self._below.get(name)
            if not files:
                raise ReadError(printable(f"{self.path.name} holds no {name}: check the name."))
            if not has_room(folder, sum(self.files[each].file_size for each in files)):
                raise ReadError(printable(f"{name} is too large for the temporary folder: set TMPDIR to another disk."))
            for each in files:
                self._copy(each, place(folder, each))

    def beginning(self, name: str, count: int) -> tuple[int, bytes]:
        """The size and the first bytes of a file, or of the first file in a folder."""
        inside = (each for each in self._below.get(name, ()) if each.rpartition("/")[0] == name)
        try:
            entry = self.files[name if name in self.files else min(inside)]
            with self._zip.open(entry) as file:
                return entry.file_size, file.read(count)
        except Exception as error:  # each method of compression has its own
            raise ReadError(printable(f"{name} cannot be read from {self.path.name}: download that again.")) from error

    def located(self, name: str) -> str:
        """As `locate`: the file that leads to the rest of a folder."""
        leading = (f"{name}/{each}".removeprefix("./") for each in LEADING_FILES)
        return next((each for each in leading if each in self.files), name)

    @contextmanager
    def unpacked(self, *names: str) -> Iterator[Path]:
        """A temporary folder that holds these."""
        with TemporaryDirectory(prefix="tore-", ignore_cleanup_errors=True) as folder:
            self.unpack(names, Path(folder))
            yield Path(folder)

    def _copy(self, name: str, target: Path) -> None:
        if self.files[name].flag_bits & 1:
            raise ReadError(f"{self.path.name} needs a password: unpack it first.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            try:
                with self._zip.open(self.files[name]) as source:
                    shutil.copyfileobj(source, file)
            except NotImplementedError as error:
                raise ReadError(f"{self.path.name} is packed in a way that cannot be read: unpack it first.") from error
            except Exception as error:  # each method of compression has its own
                if getattr(error, "errno", None) in NO_ROOM:
                    raise
                raise ReadError(printable(f"{name} is damaged in {self.path.name}: download that again.")) from error


def place(folder: Path, name: str) -> Path:
    return folder / name.replace(":", "_")  # on Windows that would name a drive


def archive_at(path: Path) -> Archive:
    status = path.stat()
    return _archive(path.absolute(), status.st_size, status.st_mtime_ns, os.getpid())


@lru_cache(8)
def _archive(path: Path, *_: int) -> Archive:
    """For each process its own, as a forked one would share the position in the file."""
    return Archive(path)


def member_at(path: Path) -> tuple[Archive, str] | None:
    """The archive and the name in it, if the path leads through one."""
    if ".zip" in str(path).lower():
        for parent in path.parents:
            if parent.suffix.lower() == ".zip" and parent.is_file():
                return archive_at(parent), path.relative_to(parent).as_posix()
    return None


def located(path: Path) -> Path:
    """For a recording's path, which for a folder in an archive is not yet that of its leading file."""
    return member[0].path / member[0].located(member[1]) if (member := member_at(path)) else path


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """The path itself, or else that of a temporary copy of what it names in an archive."""
    if (member := member_at(path)) is None:
        yield path
    else:
        with member[0].unpacked(member[1]) as folder:
            yield place(folder, member[1])
