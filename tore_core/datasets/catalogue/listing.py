"""The samples of a folder or a ZIP archive, with the classes and splits that training finds. No recording is read."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from msgspec import Struct

from tore_core.datasets.batch_plan import EXTENSIONS, is_collection, walk
from tore_core.datasets.class_sets import (
    NOT_SAMPLES,
    Sample,
    car_class,
    folder_classes,
    from_tables,
    natural,
    split_named,
    table_unit,
)
from tore_core.errors import ReadError
from tore_core.formats.members import Archive, archive_at, place
from tore_core.formats.registry import LEADING_FILES
from tore_core.labels.published.finding import holds_labels

_LISTS = re.compile(r"(?i)(trials_to_\w+|gesture_mapping)\.")
_COMPANIONS = re.compile(  # labels and the like, with a recording's extension
    r"(?i)(.*(\.joints|\.times|_labels)\.csv|.*_bbox\.npy|tracks\.npy|rectify_maps?\.h5|(trials_to_\w+|gesture_mapping)\..*"
    r"|(calib\w*|errata|groundtruth|images|imu|is_car|\w*timestamps?)\.txt|(manifest|expected|metadata|labels?|classes)\.(txt|csv|tsv))"
)
_RECORDINGS, _TABLES = tuple(EXTENSIONS), (".npy", ".npz", ".txt", ".csv")
_MAY_BE_COMPANIONS = (".csv", ".npy", ".h5", ".txt", ".tsv")
_MOST_ARCHIVES = 64  # more in one folder are each a recording
_PROBED = 4  # files at each end of a folder and in its middle, which is what tells pieces from samples

Reader = Callable[..., AbstractContextManager[Path]]  # gives a folder that holds the files with these names


class Entry(Struct, frozen=True, gc=False):
    """A sample: a recording, or a `span` of one. `name` is its path below the data set, with `/` between the parts."""

    name: str
    label: str = ""
    split: str = ""
    span: tuple[int, int] | None = None
    by_number: bool = False  # the span counts events, not microseconds
    part: str = ""  # the archive that holds it, in a folder of archives


def is_data_set(path: Path) -> bool:
    """Whether it is a folder or a `.zip` of recordings, rather than one recording."""
    if path.suffix.lower() == ".zip" and os.path.isfile(path):  # noqa: PTH113 - which raises nothing
        with suppress(ReadError, OSError):  # opening it as a recording says what is wrong
            names = _samples(_in_archive(archive_at(path)))
            return len(list(zip(range(2), names, strict=False))) > 1
        return False
    return os.path.isdir(path) and is_collection(path)  # noqa: PTH112


def list_entries(root: Path, notes: list[str], going_on: Callable[[], object] = int) -> list[Entry]:
    """In natural order, so 2 comes before 10."""
    if not root.is_dir():
        archive = archive_at(root)
        return _entries(list(_in_archive(archive)), archive.unpacked, archive.files.__contains__, notes)
    below = len(os.path.join(root, ""))  # noqa: PTH118
    paths = walk(str(root), {os.path.realpath(root)}, Counter(), going_on)
    names = [path[below:].replace(os.sep, "/") for path in paths]
    zipped = [name for name in names if name[-4:].lower() == ".zip"]
    parts = [name for name in zipped if len(zipped) <= _MOST_ARCHIVES and is_data_set(root / name)]
    names = [name for name in names if name and name not in parts]
    entries = _entries(names, lambda *_: nullcontext(root), lambda name: (root / name).is_file(), notes)
    for part in parts:
        split = split_named(Path(part).stem)
        entries += [
            Entry(f"{part}/{each.name}", each.label, each.split or split, each.span, each.by_number, part)
            for each in list_entries(root / part, notes)
        ]
    return entries


def _samples(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        file = name.rpartition("/")[2]
        if not (NOT_SAMPLES.match(file) or (file.lower().endswith(_MAY_BE_COMPANIONS) and _COMPANIONS.fullmatch(file))):
            yield name


def _by_folder(names: Iterable[str]) -> dict[str, list[str]]:
    folders = defaultdict(list)
    for name in names:
        folders[name.rpartition("/")[0]].append(name)
    return {
        folder: sorted(folders[folder], key=natural if len(set(map(len, folders[folder]))) > 1 else None)
        for folder in sorted(folders, key=lambda folder: [natural(part) for part in folder.split("/")])
    }


def _in_archive(archive: Archive) -> Iterator[str]:
    """What `walk` would find if it were unpacked."""
    whole = None
    for folder, names in _by_folder(archive.files).items():
        if whole is not None and (not whole or folder.startswith(f"{whole}/")):
            continue
        files = [name for name in names if name.lower().endswith(_RECORDINGS)]
        if any(f"{folder}/{leading}".lstrip("/") in archive.files for leading in LEADING_FILES) or (
            len(files) > 1 and _are_one_recording(archive, folder, files)
        ):
            yield (whole := folder)
        else:
            yield from files


def _are_one_recording(archive: Archive, folder: str, files: list[str]) -> bool:
    if not all(name.lower().endswith(_TABLES) for name in files):
        return False
    files = [name for name in files if not name.endswith(".txt")] or files
    middle = max(len(files) - _PROBED, 0) // 2
    probed = {*files[:_PROBED], *files[middle : middle + _PROBED], *files[-_PROBED:]}
    with suppress(ReadError), archive.unpacked(*probed) as copy:
        return not is_collection(place(copy, folder))
    return False


def _entries(names: list[str], read: Reader, exists: Callable[[str], bool], notes: list[str]) -> list[Entry]:
    tables, cut = _cut_by_tables(names, read, notes)
    boxes = _yolo_files(names, read)
    folders = _by_folder(name for name in _samples(names) if name not in tables and name not in boxes)
    if tables:
        return [entry for files in folders.values() for name in files for entry in cut.get(name) or [Entry(name)]]
    places = {folder: tuple(folder.split("/")) if folder else () for folder in folders}
    own = {}  # N-CARS as text: a folder for each sample, with its label in a file
    for folder, files in folders.items():
        if exists(f"{files[0]}/is_car.txt"):
            for name in files:
                with suppress(ReadError), read(f"{name}/is_car.txt") as base:
                    own[name] = (*places[folder], car_class(base / name / "is_car.txt"))
    found = folder_classes([*own.values(), *(places[each] for each, files in folders.items() if files[0] not in own)])
    if all(split_named(label) for label, _ in found.values()):  # splits, with no classes in them
        found = {parts: ("", split_named(label)) for parts, (label, _) in found.items()}
    entries = []
    for folder, files in folders.items():
        usual = found.get(places[folder], ())
        entries += [Entry(name, *(found[own[name]] if name in own else usual)) for name in files]
    return entries


def _yolo_files(names: list[str], read: Reader) -> set[str]:
    """Text files that are named after recordings. The first of each folder is looked at, and speaks for the rest."""
    texts = [name for name in names if name.endswith(".txt")]
    others = {_stem(name) for name in names if not name.endswith(".txt")} if texts else set()
    found = set[str]()
    for files in _by_folder(name for name in texts if _stem(name) in others).values():
        with suppress(ReadError), read(files[0]) as base:
            found.update(files if holds_labels(base / files[0]) else ())
    return found


def _cut_by_tables(names: list[str], read: Reader, notes: list[str]) -> tuple[set[str], dict[str, list[Entry]]]:
    """The tables that cut recordings into samples, and each such recording's samples."""
    lists = {name for name in names if name[-4:].lower() == ".csv"}
    others = {_stem(name) for name in names if name not in lists} if lists else set()
    likely = sorted(name for name in lists if _stem(name) in others or _stem(name).endswith("_labels"))
    if not likely:
        return set(), {}
    with read(*likely, *(name for name in names if _LISTS.match(name.rpartition("/")[2]))) as base:
        files = {base / name: name for name in names}
        tables = {base / name: unit for name in likely if (unit := table_unit(base / name))}
        rest, samples = [file for file in files if file not in tables], list[Sample]()
        try:
            samples = list(from_tables(rest, tables, notes))
        except ReadError:  # so that a bad table costs only its own samples
            for table, unit in tables.items():
                try:
                    samples += list(from_tables(rest, {table: unit}, []))
                except ReadError as error:
                    notes.append(f"Left out: {error}")
    cut = defaultdict(list)
    for each in samples:
        cut[files[each.path]].append(Entry(files[each.path], each.label, each.split, each.span, each.by_number))
    return {files[table] for table in tables}, cut


def _stem(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0].lower()
