"""Where a recording's labels are kept: beside it, or in a folder of labels.

Such a folder has a folder for each recording's name, and in it a file `PLACE-CONTENT.labels.json` for each recording of
that name. The two are short hashes, so that copies are told apart, and a recording that has moved is still known.

Saving also leaves a trail in the user's data folder, under the recording's number on its disk. A file keeps that number
when it is renamed, and a copy has another, so a renamed recording finds its labels and its duplicate does not.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import msgspec
import platformdirs

from tore_core.atomic import atomic_output, reporting_failure
from tore_core.errors import ReadError, WriteError
from tore_core.formats.members import Archive, located, member_at, on_disk
from tore_core.labels.geometry import unfiltered
from tore_core.recording.recording import Recording

SUFFIX = ".labels.json"
UNPACKED = "tore-unpacked-"  # begins the name of a folder that holds a .zip's files for a while

_SAMPLED_BYTES = 1 << 16


class Folders(msgspec.Struct, frozen=True):
    """The user's choice, which the window, the commands and Python all follow."""

    chosen: str | None = None  # None: beside each recording
    earlier: tuple[str, ...] = ()  # what was saved in these is still found

    def every(self) -> list[Path]:
        return [*map(Path, filter(None, (self.chosen, *self.earlier))), own_folder()]

    def names(self) -> set[str]:
        """Of the recordings that have labels in any of them."""
        names = set[str]()
        for folder in self.every():
            with suppress(OSError):
                names.update(each.name for each in folder.iterdir())
        return names


def _home() -> Path:
    return Path(os.environ.get("TORE_CONFIG_DIR") or platformdirs.user_data_dir("tore-studio", False))


def own_folder() -> Path:
    """For the labels that can go nowhere else."""
    return _home() / "labels"


def read_folders() -> Folders:
    path = _home() / "label-folders.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Folders)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return Folders()
    except (OSError, ValueError) as error:
        raise ReadError(f"{path}, which says where labels are kept, cannot be read: mend or delete it.") from error


def choose_folder(folder: str | os.PathLike | None) -> None:
    """From now on labels are saved in this folder; with None, beside each recording."""
    if folder is not None and not (Path(folder).is_dir() and os.access(folder, os.W_OK)):
        raise WriteError(f"{folder} is not a folder that can be written to: choose another.")
    now, chosen = read_folders(), None if folder is None else str(Path(folder).resolve())
    earlier = tuple(each for each in dict.fromkeys([now.chosen, *now.earlier]) if each and each != chosen)
    with reporting_failure(_home()):
        _home().mkdir(parents=True, exist_ok=True)
    with atomic_output(_home() / "label-folders.json", force=True) as partial:
        partial.write_bytes(msgspec.json.encode(Folders(chosen, earlier)))


def folders_for(given: str | os.PathLike | None = None) -> Folders:
    """A folder that is given for one use stands alone."""
    if given is None:
        return read_folders()
    if not Path(given).is_dir():
        raise ReadError(f"The folder of labels {given} does not exist: create it or choose another.")
    return Folders(str(Path(given).resolve()))


class _Trail(msgspec.Struct, frozen=True):
    content: str
    files: tuple[tuple[bytes, bytes], ...]  # each path that the recording has had, with a file of labels saved for it


def _trails() -> str:
    return os.path.join(_home(), "label-trails")  # noqa: PTH118


def trail_name(recording: Path) -> str:
    """Empty where the disk does not number its files."""
    with suppress(OSError):
        if (status := recording.stat()).st_ino:
            return f"{status.st_ino}-{status.st_size}"
    return ""


def trail_names() -> set[str]:
    with suppress(OSError):
        return set(os.listdir(_trails()))  # noqa: PTH208
    return set()


@dataclass(frozen=True)
class Places:
    """Those of one stream of one recording."""

    name: str
    location: Path | None
    sample: Callable[[], bytes]  # of its content
    folders: Folders
    stream: int = 0
    member: str = ""  # its name in a .zip

    @classmethod
    def of_file(cls, path: Path, folders: Folders, stream: int = 0) -> "Places":
        """`path` is located, as a recording's `source.path` is."""
        path = Path(os.path.abspath(path))  # noqa: PTH100 - a link's labels lie beside the link
        if inside := member_at(path := located(path)):
            return cls(path.name, path, partial(_of_member, *inside), folders, stream, inside[1])
        member = path.as_posix().partition(f"/{UNPACKED}")[2].partition("/")[2]
        if not member and (found := member_at(path)):
            member = found[1]
        return cls(path.name, path, partial(_of_file, path), folders, stream, member)

    @classmethod
    def of(cls, recording: Recording, folders: Folders) -> "Places":
        source = recording.source
        if source.path is not None:
            return cls.of_file(source.path, folders, source.stream)
        return cls(re.sub(r"\W+", "_", source.name)[:80], None, partial(bytes, _of_events(recording)), folders)

    def with_folders(self, folders: Folders) -> "Places":
        """With the content as it was when it was first asked for, in case the recording has gone since."""
        return replace(self, sample=partial(bytes, self._sample), folders=folders)

    @property
    def path(self) -> Path | None:
        """None unless it is a file of its own."""
        return None if self.member else self.location

    @property
    def beside(self) -> Path | None:
        return self.location and self.location.with_name(self._stem + SUFFIX)

    def to_read(self) -> list[Path]:
        kept = [file for folder in self.folders.every() for file in self._kept_in(folder)]
        return list(dict.fromkeys([*self._under_earlier_names(), *kept, *filter(None, [self.beside])]))

    def leave_trail(self, file: Path) -> None:
        """`file` has been saved, so a failure here loses nothing."""
        if self.path and (name := self._trail_name()):
            known, here = self._trail(), (os.fsencode(self.path), os.fsencode(file))
            if here not in known:
                with suppress(OSError, WriteError):
                    Path(_trails()).mkdir(parents=True, exist_ok=True)
                    with atomic_output(Path(_trails(), name), force=True) as partial:
                        partial.write_bytes(msgspec.json.encode(_Trail(self._content, (*known, here))))

    def to_write(self) -> list[Path]:
        """The best first."""
        first = self._file_in(Path(self.folders.chosen)) if self.folders.chosen else self.path and self.beside
        return [*filter(None, [first]), self._file_in(own_folder())]

    @property
    def _stem(self) -> str:
        return self.name + f".stream{self.stream}" * bool(self.stream)

    @cached_property
    def _place(self) -> str:
        return _short(os.fsencode(self.path.resolve() if self.path else self.member))

    @cached_property
    def _sample(self) -> bytes:
        return self.sample()

    @cached_property
    def _content(self) -> str:
        return _short(self._sample)

    def _trail_name(self) -> str:
        name = trail_name(self.path) if self.path else ""
        return name and f"{name}-{self.stream}"

    def _trail(self) -> tuple[tuple[bytes, bytes], ...]:
        if name := self._trail_name():
            with suppress(OSError, ValueError), open(os.path.join(_trails(), name), "rb") as file:  # noqa: PTH118, PTH123
                if (trail := msgspec.json.decode(file.read(), type=_Trail)).content == self._content:
                    return trail.files
        return ()

    def _under_earlier_names(self) -> list[Path]:
        """Unless another recording has taken the name, and with it the labels."""
        earlier = [(Path(os.fsdecode(name)), Path(os.fsdecode(file))) for name, file in self._trail()]
        return [
            file
            for name, file in earlier
            if not os.path.lexists(name) and (file.parent == name.parent or file.parents[1] in self.folders.every())
        ]

    def _file_in(self, folder: Path) -> Path:
        return folder / self._stem / f"{self._place}-{self._content}{SUFFIX}"

    def _kept_in(self, folder: Path) -> list[Path]:
        try:
            names = os.listdir(os.path.join(folder, self._stem))  # noqa: PTH118, PTH208 - once for each file of a data set
        except OSError:
            return []
        files = {name[: -len(SUFFIX)]: folder / self._stem / name for name in sorted(names) if name.endswith(SUFFIX)}
        here = f"{self._place}-" + ("" if self.path else self._content)  # a path is itself, whatever it now holds
        own = [file for key, file in files.items() if key.startswith(here)]
        return own or [file for key, file in files.items() if key.endswith(self._content) and self._inherits(file)]

    def _inherits(self, file: Path) -> bool:
        """From a recording of the same content: one that was moved or unpacked to here, or packed into this .zip."""
        with suppress(OSError, ValueError):
            origin = Path(msgspec.json.decode(file.read_bytes(), type=_Origin).recording)
            return not (origin.is_absolute() and origin.exists()) if self.path else origin.is_absolute()
        return True  # so that its reader says what is wrong with it


class _Origin(msgspec.Struct):
    recording: str = ""


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def _of_file(path: Path) -> bytes:
    try:
        if member_at(path):
            with on_disk(path) as copy:
                return _of_file(copy)
        if path.is_dir():
            files = sorted(each for each in path.iterdir() if each.is_file() and not each.name.startswith("."))
            return _of_file(files[0]) if files else b""
        with path.open("rb") as file:
            return b"%d" % path.stat().st_size + file.read(_SAMPLED_BYTES)
    except (OSError, ReadError):  # it has gone since it was opened, and its place alone will do
        return b""


def _of_member(archive: Archive, name: str) -> bytes:
    return b"%d%s" % archive.beginning(name, _SAMPLED_BYTES)


def _of_events(recording: Recording) -> bytes:
    whole = unfiltered(recording)
    events = whole.run(whole.dropped, whole.stop, max(len(whole) // 4096, 1)).events
    return b"%d" % len(whole) + b"".join(column.tobytes() for column in events.columns)
