"""Finds a recording's labels where its data set keeps them, and reads them."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from tore_core.errors import ReadError
from tore_core.formats.members import Archive, located, member_at, place
from tore_core.inference.joint_files import is_joint_file
from tore_core.inference.label_tables import read_lines
from tore_core.labels.items import Key, Label, Segment, Track
from tore_core.labels.published import box_arrays, box_lists, segment_tables
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

SUFFIXES = (".npy", ".xml", ".txt", ".csv")

_SIBLINGS = {  # folders that mirror the recordings' own
    ".xml": ("xml", "Annotations", "annotations"),
    ".txt": ("yolo", "labels"),
    ".csv": ("tags_updated_19_08_2020", "tags", "labels", "annotations"),
}
_YOLO_NAMES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
_OTHER_CASES = ("_labels.CSV", "_Labels.csv", "_Labels.CSV", "_LABELS.CSV", ".CSV", ".XML", ".TXT")
_LEVELS = 3  # folders above a file of labels in which its classes' names are looked for
_MOST_CLASSES = 100_000


@dataclass(frozen=True)
class Published:
    file: Path | None = None
    labels: dict[str, Label] = field(default_factory=dict)
    classes: tuple[str, ...] = ()  # of its boxes, by number
    notes: list[str] = field(default_factory=list)
    error: ReadError | None = None  # why a file that was found could not be read


def companions(recording: Path) -> Iterator[str]:
    """Every place in which a data set might keep this recording's labels, the likeliest first."""
    folder, stem = recording.parent, recording.stem
    yield from (f"{folder}{os.sep}{each}_bbox.npy" for each in dict.fromkeys([stem.removesuffix("_td"), stem]))
    if stem == "events":  # DSEC: SEQUENCE/events/left/events.h5
        if folder.parent.name == "events":
            yield str(folder.parent.parent / "object_detections" / folder.name / "tracks.npy")
        yield str(folder / "tracks.npy")
    yield from (before + stem + after for before, after in _patterns(folder))
    yield from (f"{folder}{os.sep}{stem}{ending}" for ending in _OTHER_CASES)


@lru_cache(64)
def _patterns(folder: Path) -> list[tuple[str, str]]:
    """What comes before and after a recording's name. They are text, as a data set asks for each of its samples."""
    return [
        (f"{place}{os.sep}", ending + suffix)
        for suffix, names in _SIBLINGS.items()
        for place in (
            folder,
            *(each.parent / name / folder.relative_to(each) for each in _up(folder, 2) for name in names),
        )
        for ending in ("_labels", "")[suffix != ".csv" :]
    ]


def find_file(recording: Path) -> Path | None:
    files = map(Path, filter(os.path.isfile, companions(recording := recording.absolute())))
    return next((each for each in files if each != recording and holds_labels(each)), None)


def holds_labels(path: Path) -> bool:
    """Whether it is a data set's labels, though its extension may be a recording's too."""
    with suppress(OSError):
        match path.suffix.lower():
            case ".npy":
                return path.name == "tracks.npy" or path.name.endswith("_bbox.npy")
            case ".xml":
                return box_lists.is_voc(path)
            case ".txt":
                return path.name in _YOLO_NAMES or box_lists.is_yolo(path)
            case ".csv":
                return bool(
                    path.name in segment_tables.NAME_TABLES or segment_tables.table_unit(path)
                ) or segment_tables.lacks_header(path)
    return False


def is_recording(path: Path) -> bool:
    """For a file that has a recording's extension."""
    return not (holds_labels(path) or is_joint_file(path))


def read_published(recording: Recording, file: Path | None = None) -> Published:
    """`recording` is unfiltered. The files that are found belong to its first stream."""
    source = recording.source
    if (path := file or (None if source.stream or not source.path else located(source.path.absolute()))) is None:
        return Published()
    if member := member_at(path):
        return _from_archive(member[0], [str(file.absolute())] if file else companions(path), recording)
    file = file or find_file(path)
    return _read(file, recording) if file else Published()


def _from_archive(archive: Archive, files: Iterable[str], recording: Recording) -> Published:
    """From the first that it holds."""

    def held(paths: Iterable[str | Path]) -> list[str]:
        names = (str(each).removeprefix(f"{archive.path}{os.sep}").replace(os.sep, "/") for each in paths)
        return [name for name in dict.fromkeys(names) if name in archive.files]

    lists = (*_YOLO_NAMES, *segment_tables.NAME_TABLES, box_arrays.CLASS_NAMES)
    for name in held(each for each in files if each != str(recording.source.path)):
        file = archive.path / name
        with archive.unpacked(name, *held(each / one for each in _up(file.parent, _LEVELS) for one in lists)) as folder:
            if holds_labels(copy := place(folder, name)):
                return replace(_read(copy, recording), file=file)
    return Published()


def _read(file: Path, recording: Recording) -> Published:
    try:
        if file.suffix.lower() == ".npy":
            return _from_array(file, recording)
        if file.suffix.lower() in (".xml", ".txt"):
            return _from_list(file, recording)
        if unit := segment_tables.table_unit(file):
            return _from_table(file, unit, recording)
        file.stat()
        if segment_tables.lacks_header(file):
            raise ReadError(f"{file.name} has no header: begin it with the line class,startTime_usec,endTime_usec.")
    except OSError as error:
        raise ReadError(f"Could not read {file}: {error.strerror or error}.") from error
    raise ReadError(
        f"{file.name} holds no labels of a known kind: choose boxes as .npy, .xml or .txt, or a gesture CSV."
    )


def _from_array(file: Path, recording: Recording) -> Published:
    rows, notes = box_arrays.read_rows(file), list[str]()
    classes = _named(_above(file, (box_arrays.CLASS_NAMES,))) or _usual(file, (recording.width, recording.height))
    if len(rows) and (most := int(rows["class_id"].max())) < _MOST_CLASSES:
        classes += tuple(map(str, range(len(classes), most + 1)))
    tracks = box_arrays.as_tracks(rows, classes, notes)
    if len(rows) and (rows["t"].max() < recording.start or rows["t"].min() > recording.end):
        notes.append(
            f"The boxes in {file.name} run from {rows['t'].min()} to {rows['t'].max()} µs, but the recording from "
            f"{recording.start} to {recording.end}: they are on another clock, or another recording's."
        )
    return Published(file, dict(tracks), classes, notes)


def _usual(file: Path, sensor: Size) -> tuple[str, ...]:
    """Prophesee's own tools tell its two data sets apart by the sensor too."""
    if file.name == "tracks.npy":
        return box_arrays.DSEC
    return {(304, 240): box_arrays.GEN1, (1280, 720): box_arrays.MEGAPIXEL}.get(sensor, ())


def _from_list(file: Path, recording: Recording) -> Published:
    """Such a file has no times, so its boxes hold for the whole sample."""
    sensor, classes = (recording.width, recording.height), _named(_above(file, _YOLO_NAMES))
    voc = file.suffix.lower() == ".xml"
    boxes = box_lists.read_voc(file, sensor) if voc else box_lists.read_yolo(file, sensor, classes)
    tracks: dict[str, Label] = {}
    for index, (name, box) in enumerate(boxes, 1):
        with suppress(ValueError):
            tracks[f"box {index}"] = Track({recording.end: Key(box)}, name, index, held=True)
    if not voc and (most := max((int(name) for name, _ in boxes if name.isdecimal()), default=-1)) < _MOST_CLASSES:
        classes += tuple(name for name in map(str, range(len(classes), most + 1)) if name not in classes)
    lost = len(boxes) - len(tracks)
    return Published(file, tracks, classes, [f"Boxes with no area, left out: {lost:,}."] * bool(lost))


def _from_table(file: Path, unit: str, recording: Recording) -> Published:
    names = segment_tables.read_names(filter(None, [_above(file, segment_tables.NAME_TABLES)]))
    rows = list(segment_tables.read_table(file, unit, names))
    spans = [segment_tables.times_of(row.span, row.by_number, recording) for row in rows]
    labels: dict[str, Label] = {row.id: Segment(*span, row.name) for row, span in zip(rows, spans, strict=True) if span}
    outside = spans.count(None)
    return Published(file, labels, (), [f"Rows of {file.name} outside the recording: {outside:,}."] * bool(outside))


def _up(folder: Path, levels: int) -> list[Path]:
    return [folder, *folder.parents][:levels]


def _above(file: Path, names: tuple[str, ...]) -> Path | None:
    files = (folder / name for folder in _up(file.parent, _LEVELS) for name in names)
    return next(filter(os.path.isfile, files), None)


def _named(file: Path | None) -> tuple[str, ...]:
    """From a list, from JSON's numbers and names, or from the `names` of a YOLO data set."""
    import yaml

    if file is None:
        return ()
    lines = read_lines(file)
    if file.suffix not in (".json", ".yaml"):
        return tuple(filter(None, map(str.strip, lines)))
    try:
        text = "\n".join(lines)
        names = json.loads(text) if file.suffix == ".json" else yaml.load(text, yaml.BaseLoader).get("names", [])
        by_number = {int(key): name for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
        count = min(max(by_number, default=-1) + 1, _MOST_CLASSES)
        return tuple(str(by_number.get(number, number)) for number in range(count))
    except (ValueError, TypeError, AttributeError, RecursionError, yaml.YAMLError) as error:
        raise ReadError(f"{file} does not give each class's number and name: mend or remove it.") from error
