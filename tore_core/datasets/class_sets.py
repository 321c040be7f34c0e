"""Labelled recordings for classification: a folder per class, or tables that cut long recordings into samples."""

import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.batch_plan import plan
from tore_core.datasets.folders import open_recording
from tore_core.datasets.settling import shared_options
from tore_core.datasets.subjects import subject_of
from tore_core.errors import ParameterError, ReadError
from tore_core.inference.label_tables import has_columns, read_lines, read_rows, whole_number
from tore_core.inference.runner import Model
from tore_core.recording.recording import Recording
from tore_core.tasks.classify.classification import Classification, verdict_times
from tore_core.tasks.classify.scores import class_scores

_SPLIT = re.compile(r"(?i)(?:.*[-_ ])?(train|test|val)(?:ing|id|idation)?(?:[-_ ]?set)?")
_NOT_SAMPLES = re.compile(r"(?i)readme|licen[cs]e|annotation_\d+")
_UNITS = ("usec", "ev")  # DVS128 Gesture cuts by time, and SL-Animals by event number


@dataclass(frozen=True)
class Sample:
    path: Path
    label: str
    split: str = ""  # train, val, test, or nothing if the data set does not say
    span: tuple[int, int] | None = None
    by_number: bool = False  # the span counts events, not microseconds
    subject: str = ""  # the person, where the names say
    reading: Mapping[str, Any] = field(default_factory=dict, compare=False)  # the options that open its file

    def times(self, recording: Recording) -> tuple[int, int]:
        if self.span is None:
            return recording.start, recording.end
        start, end = self.span
        if self.by_number and 0 <= start < (last := min(end, recording.stop)):
            return recording.time_at(start), recording.time_at(last - 1) + 1
        if self.by_number or end <= max(start, recording.start) or start >= recording.end:
            raise ReadError(f"The label {self.label} from {start} to {end} lies outside {self.path.name}.")
        return start, min(end, recording.end)


@contextmanager
def unpacked(data: Path) -> Iterator[Path]:
    """A folder as it is, or the contents of a .zip in a temporary one."""
    if data.is_dir():
        yield data
        return
    with tempfile.TemporaryDirectory(prefix="tore-") as folder:
        try:
            if data.suffix.lower() == ".npz":
                raise zipfile.BadZipFile("one recording, though it is a ZIP archive too")
            with zipfile.ZipFile(data) as archive:
                archive.extractall(folder)
        except (OSError, RuntimeError, zipfile.BadZipFile) as error:
            raise ReadError(f"{data} is not a folder or a .zip that can be unpacked: choose a data set.") from error
        yield Path(folder)


def recordings_in(folder: Path) -> list[Path]:
    return [Path(job.source) for job in plan([folder], Path(os.devnull), "")[0]]


def find_samples(folder: Path, notes: list[str], **options: Any) -> list[Sample]:
    """`options` are for reading. What they and the files leave open is settled over all splits together."""
    folder = folder.resolve()
    files = [file for file in recordings_in(folder) if not _NOT_SAMPLES.match(file.name)]
    tables = {file: unit for file in files if (unit := _table_unit(file))}
    samples = list(_from_tables(files, tables, notes)) if tables else _from_folders(folder, files)
    if not samples:
        raise ReadError(f"{folder} has no labelled recordings: put those of each class in a folder named after it.")
    reading = shared_options((sample.path for sample in samples), notes, **options)
    return [
        replace(sample, subject=subject_of(sample.path.relative_to(folder)), reading=reading[sample.path])
        for sample in samples
    ]


def class_names(samples: Iterable[Sample]) -> tuple[str, ...]:
    """In natural order, so 2 comes before 10."""
    return tuple(
        sorted({each.label for each in samples}, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(12), name))
    )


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
            folders[file] += ("cars" if "1" in "".join(read_lines(file / "is_car.txt")) else "background",)
    folders = {file: parts for file, parts in folders.items() if parts}
    splits_last = all(len(parts) > 1 and _SPLIT.fullmatch(parts[-1]) for parts in folders.values())
    splits = {}
    for file, parts in folders.items():  # otherwise a last folder called "train" is a class
        matches = [_SPLIT.fullmatch(part) for part in (parts if splits_last else parts[:-1])] + [None]
        splits[file] = next((match[1].lower() for match in reversed(matches) if match), "")
        folders[file] = tuple(part for part, match in zip(parts, matches, strict=False) if not match) or parts[-1:]
    wrappers = _shared(*(parts[:-1] for parts in folders.values()))
    return [Sample(file, parts[wrappers], splits[file]) for file, parts in folders.items()]


def _shared(*paths: tuple[str, ...]) -> int:
    """How many leading folders they have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def _columns(unit: str) -> tuple[str, str, str]:
    return "class", f"starttime_{unit}", f"endtime_{unit}"


def _table_unit(file: Path) -> str | None:
    return next((unit for unit in _UNITS if has_columns(file, _columns(unit))), None)


def _from_tables(files: list[Path], tables: dict[Path, str], notes: list[str]) -> Iterator[Sample]:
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
    names = {
        row["label"]: row["action"]
        for file in by_stem.get("gesture_mapping", [])
        for _, row in read_rows(file, ("action", "label"))
    }
    for table, unit in tables.items():
        stem = table.stem.lower().removesuffix("_labels")
        if stem not in by_stem:
            notes.append(f"Left out: {table.name} has no recording of the same name.")
            continue
        recording = max(by_stem[stem], key=lambda file: _shared(file.parts, table.parts))
        for line, row in read_rows(table, _columns(unit)):
            label, start, end = (row[column] for column in _columns(unit))
            try:
                span = whole_number(start), whole_number(end)
            except (ValueError, OverflowError) as error:
                raise ReadError(f"Line {line} of {table.name} needs whole numbers for its start and end.") from error
            yield Sample(recording, names.get(label, label), splits.get(stem, ""), span, unit == "ev")
