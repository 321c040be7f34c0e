"""Labelled recordings for classification: a folder per class, or tables that cut long recordings into samples."""

import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.batch_plan import EXTENSIONS, is_collection, plan
from tore_core.datasets.folders import open_recording
from tore_core.datasets.settling import shared_options
from tore_core.datasets.subjects import subject_of
from tore_core.errors import ParameterError, ReadError
from tore_core.inference.label_tables import read_lines
from tore_core.inference.runner import Model
from tore_core.labels.collection import Collection
from tore_core.labels.labels import Labels
from tore_core.labels.places import UNPACKED, folders_for
from tore_core.labels.published.segment_tables import (
    NAME_TABLES,
    read_names,
    read_table,
    recording_stem,
    table_unit,
    times_of,
)
from tore_core.labels.storage import Saved, saved_among
from tore_core.recording.recording import Recording
from tore_core.tasks.classify.classification import Classification, verdict_times
from tore_core.tasks.classify.scores import class_scores

_SPLIT = re.compile(r"(?i)(?:.*[-_ ])?(train|test|val)(?:ing|id|idation)?(?:[-_ ]?set)?")
_DIGITS = re.compile(r"\d+")
NOT_SAMPLES = re.compile(r"(?i)readme|licen[cs]e|annotation_\d+")


@dataclass(frozen=True)
class Sample:
    path: Path
    label: str
    split: str = ""  # train, val, test, or nothing if the data set does not say
    span: tuple[int, int] | None = None
    by_number: bool = False  # the span counts events, not microseconds
    subject: str = ""  # the person, where the names say
    reading: Mapping[str, Any] = field(default_factory=dict, compare=False)  # the options that open its file
    id: str = field(default="", compare=False)  # of its row in a table, as a label

    def times(self, recording: Recording) -> tuple[int, int]:
        if self.span is None:
            return recording.start, recording.end
        if (times := times_of(self.span, self.by_number, recording)) is None:
            start, end = self.span
            raise ReadError(f"The label {self.label} from {start} to {end} lies outside {self.path.name}.")
        return times


@contextmanager
def unpacked(data: Path) -> Iterator[Path]:
    """A folder or a recording as it is; or in a temporary folder, the contents of a .zip or of one for each split."""
    splits = _zipped_splits(data) if data.is_dir() else []
    if not splits and (data.is_dir() or (data.is_file() and data.suffix.lower() in EXTENSIONS - {".zip"})):
        yield data
        return
    with tempfile.TemporaryDirectory(prefix="tore-splits-" if splits else UNPACKED) as folder:
        for file in splits or [data]:
            try:
                with zipfile.ZipFile(file) as archive:
                    archive.extractall(Path(folder, UNPACKED + file.stem) if splits else folder)
            except (OSError, RuntimeError, zipfile.BadZipFile) as error:
                raise ReadError(f"{file} is not a folder or a .zip that can be unpacked: choose a data set.") from error
        yield Path(folder)


def _zipped_splits(folder: Path) -> list[Path]:
    """Such as N-MNIST's Train.zip and Test.zip, where they have not been unpacked there."""
    files = [each for each in folder.iterdir() if not (each.name.startswith(".") or NOT_SAMPLES.match(each.name))]
    splits = sorted(each for each in files if each.suffix.lower() == ".zip" and split_named(each.stem))
    others = (each for each in files if each not in splits)
    return splits if splits and not any(each.suffix.lower() in EXTENSIONS or each.is_dir() for each in others) else []


def recordings_in(folder: Path) -> list[Path]:
    return [Path(job.source) for job in plan([folder], Path(os.devnull), "")[0]]


def find_samples(folder: Path, notes: list[str], labels: Path | None = None, **options: Any) -> list[Sample]:
    """`options` are for reading. What they and the files leave open is settled over all splits together.

    `labels` is a folder of labels.
    """
    if not is_collection(folder):
        return _from_recording(folder.absolute(), labels, notes, options)
    folder = folder.resolve()
    files = [file for file in recordings_in(folder) if not NOT_SAMPLES.match(file.name)]
    tables = {file: unit for file in files if (unit := table_unit(file))}
    samples = list(from_tables(files, tables, notes)) if tables else _from_folders(folder, files)
    saved = saved_among(files, folders_for(labels))
    samples = _not_left_out(_relabelled(folder, samples, files, saved, notes), saved, notes, options)
    if not samples:
        raise ReadError(
            f"{folder} has no labelled recordings: put those of each class in a folder named after it, or label "
            "segments in the window."
        )
    reading = shared_options((sample.path for sample in samples), notes, **options)
    return [
        replace(sample, subject=subject_of(sample.path.relative_to(folder)), reading=reading[sample.path])
        for sample in samples
    ]


def class_names(samples: Iterable[Sample]) -> tuple[str, ...]:
    """In natural order, so 2 comes before 10."""
    return tuple(sorted({each.label for each in samples}, key=natural))


def split_named(name: str) -> str:
    """The split that a folder of this name holds, or nothing."""
    return match[1].lower() if (match := _SPLIT.fullmatch(name)) else ""


def natural(name: str) -> str:
    return _DIGITS.sub(lambda match: match[0].zfill(12), name)


def opened(samples: Iterable[Sample], notes: list[str]) -> Iterator[tuple[Recording, list[Sample]]]:
    """Each recording with its samples. What cannot be read or classified is left out, with a note."""
    for path, same_file in groupby(samples, lambda sample: sample.path):
        group = list(same_file)
        try:
            recording = open_recording(path, **group[0].reading)
        except ReadError as error:
            notes.append(f"Left out: {error}")
            continue
        yield recording, [sample for sample in group if _usable(sample, recording, notes)]


def score_classifier(
    model: Model, samples: Sequence[Sample], notes: list[str], advance: Callable[[int], object] = int
) -> dict[str, Any]:
    """Each sample counts once, with the mean of its verdicts."""
    labels = model.card.labels
    if unknown := [name for name in class_names(samples) if name not in labels]:
        raise ReadError(f"{model.path.name} does not know the class {unknown[0]!r}: choose data with its classes.")
    truth, probabilities = [], []
    for recording, group in opened(samples, notes):
        classification = Classification(recording, model)
        for sample in group:
            try:
                probabilities.append(list(classification.overall(*sample.times(recording)).values()))
                truth.append(labels.index(sample.label))
            except ParameterError:
                notes.append(f"Left out: {sample.label} in {sample.path.name} leaves the model's input blank.")
        advance(len(group))
    if not truth:
        raise ReadError(f"No sample could be read. {notes[-1]}")
    return {**class_scores(np.array(truth), np.array(probabilities)), "labels": list(labels)}


def _usable(sample: Sample, recording: Recording, notes: list[str]) -> bool:
    try:
        verdict_times(recording, *sample.times(recording))
    except ParameterError as error:
        notes.append(f"Left out: {sample.label} in {sample.path.name}. {str(error).partition(':')[0]}.")
        return False
    return True


def _from_folders(root: Path, files: list[Path]) -> list[Sample]:
    folders = {file: file.relative_to(root).parts[:-1] for file in files if file != root}
    for file in files:  # N-CARS as text: a folder for each sample, with its label in a file
        if (file / "is_car.txt").is_file():
            folders[file] += (car_class(file / "is_car.txt"),)
    found = folder_classes(folders.values())
    return [Sample(file, *found[parts]) for file, parts in folders.items() if parts]


def car_class(file: Path) -> str:
    return "cars" if "1" in "".join(read_lines(file)) else "background"


def folder_classes(places: Iterable[tuple[str, ...]]) -> dict[tuple[str, ...], tuple[str, str]]:
    """The class and the split of each folder that holds samples, from the names that lead to it."""
    folders = {parts: parts for parts in places if parts}
    splits_last = all(len(parts) > 1 and _SPLIT.fullmatch(parts[-1]) for parts in folders.values())
    splits = {}
    for parts in folders:  # otherwise a last folder called "train" is a class
        matches = [_SPLIT.fullmatch(part) for part in (parts if splits_last else parts[:-1])] + [None]
        splits[parts] = next((match[1].lower() for match in reversed(matches) if match), "")
        folders[parts] = tuple(part for part, match in zip(parts, matches, strict=False) if not match) or parts[-1:]
    wrappers = _shared(*(parts[:-1] for parts in folders.values()))
    return {place: (parts[wrappers], splits[place]) for place, parts in folders.items()}


def _shared(*paths: tuple[str, ...]) -> int:
    """How many leading folders they have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def from_tables(files: list[Path], tables: dict[Path, str], notes: list[str]) -> Iterator[Sample]:
    by_stem: dict[str, list[Path]] = {}
    for file in files:
        if file not in tables:
            by_stem.setdefault(file.stem.lower(), []).append(file)
    splits = {
        Path(line.strip()).stem.lower(): split
        for split in ("train", "test")
        for file in by_stem.get(f"trials_to_{split}", [])
        for line in read_lines(file)
    }
    names = read_names(file for name in NAME_TABLES for file in by_stem.get(Path(name).stem.lower(), []))
    for table, unit in tables.items():
        stem = recording_stem(table)
        if stem not in by_stem:
            notes.append(f"Left out: {table.name} has no recording of the same name.")
            continue
        recording = max(by_stem[stem], key=lambda file: _shared(file.parts, table.parts))
        for row in read_table(table, unit, names):
            yield Sample(recording, row.name, splits.get(stem, ""), row.span, row.by_number, id=row.id)


def _relabelled(
    root: Path, samples: list[Sample], files: list[Path], saved: dict[Path, Saved], notes: list[str]
) -> list[Sample]:
    """With the user's own segments, which stand in for a folder's class and correct a table's rows."""
    splits = {sample.path: sample.split for sample in samples}
    own = [
        Sample(file, segment.name, splits.get(file) or _split_of(file.relative_to(root)), segment.span)
        for file, each in saved.items()
        for segment in Collection(each.labels).segments.values()
        if not segment.left_out
    ]
    if nameless := sum(not sample.label for sample in own):
        notes.append(f"Segments left out for having no class: {nameless:,}.")
    own = [sample for sample in own if sample.label]
    cut, classes = {sample.path for sample in own}, {sample.label for sample in own}
    rows = [each for each in samples if each.id and not (each.path in saved and each.id in saved[each.path].edited)]
    whole = [each for each in samples if not each.id and each.path not in cut]
    if own and classes.isdisjoint(each.label for each in samples if not each.id):  # so the folders are not classes
        whole = []
        barred = {file for file, each in saved.items() if Collection(each.labels).left_out()}
        if left := len(set(files) - cut - barred - {each.path for each in rows}) * (not rows):
            why = "No folder is named after a class of your segments, so only the segments count. " * bool(samples)
            notes.append(f"{why}Recordings left out for having no labelled segment: {left:,}.")
    return sorted(rows + whole + own, key=lambda sample: sample.path) if saved else samples


def _not_left_out(
    samples: list[Sample], saved: dict[Path, Saved], notes: list[str], options: dict[str, Any]
) -> list[Sample]:
    barring = {file: labels for file, each in saved.items() if (labels := Collection(each.labels)).left_out()}
    recording = lru_cache(1)(partial(open_recording, **options))

    def is_left_out(sample: Sample) -> bool:
        span = sample.span and (
            times_of(sample.span, True, recording(sample.path)) if sample.by_number else sample.span
        )
        return bool(barring[sample.path].left_out(*span or ()))

    kept = [each for each in samples if not (each.path in barring and is_left_out(each))]
    if len(kept) < len(samples):
        notes.append(f"Samples that you have left out: {len(samples) - len(kept):,}.")
    return kept


def _split_of(path: Path) -> str:
    return next((match[1].lower() for part in path.parts[-2::-1] if (match := _SPLIT.fullmatch(part))), "")


def _from_recording(path: Path, labels: Path | None, notes: list[str], options: dict[str, Any]) -> list[Sample]:
    found = Labels(open_recording(path, **options), labels)
    notes += found.notes
    segments = (each for each in found.segments if each.name and not found.all.left_out(*each.span))
    if not (samples := [Sample(path, each.name, span=each.span, reading=options) for each in segments]):
        raise ReadError(f"{path.name} has no labelled segments: label some in the window, or choose a data set.")
    return samples
