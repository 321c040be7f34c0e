"""The TORE paper's Table 4 and the IETS paper's Table 1: classification, by each data set's own protocol."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.class_sets import Sample, class_names, opened
from tore_core.errors import ReadError
from tore_core.experiments.report import Progress, Report
from tore_core.tasks.classify.classification import SPAN, STEP, Classification, classifier, verdict_times
from tore_core.tasks.classify.scores import class_scores

Testing = Callable[[Sequence[Sample], int], list[bool]]  # which samples are scored, given a seed
_SMOOTHED = SPAN // STEP


def _own_split(samples: Sequence[Sample], seed: int) -> list[bool]:
    return [sample.split == "test" for sample in samples]


def _people(*numbers: int) -> Testing:
    return lambda samples, seed: [sample.subject in map(str, numbers) for sample in samples]


def _of_each_class(count: Callable[[int], int]) -> Testing:
    def testing(samples: Sequence[Sample], seed: int) -> list[bool]:
        random, chosen = np.random.default_rng(seed), set[Sample]()
        for name in class_names(samples):
            own = sorted((sample for sample in samples if sample.label == name), key=lambda sample: sample.path)
            chosen |= {own[index] for index in random.permutation(len(own))[: count(len(own))]}
        return [sample in chosen for sample in samples]

    return testing


@dataclass(frozen=True)
class DataSet:
    title: str
    folder: str  # a pattern that its folder's name holds
    testing: Testing
    tested: str  # the same in words
    published: float
    streamed: bool = False  # it has long clips with a verdict every 25 ms, and not short samples with one each

    def split(self, samples: Sequence[Sample], seed: int) -> tuple[list[Sample], list[Sample]]:
        """The samples to learn from, and those to score."""
        pairs = list(zip(samples, self.testing(samples, seed), strict=True))
        if not (testing := [sample for sample, tested in pairs if tested]):
            raise ReadError(f"{self.title} is scored on {self.tested}, and has none here: keep its published layout.")
        return [sample for sample, tested in pairs if not tested], testing


_ANIMALS_TESTED = 14, 15, 16, 17, 23, 24, 33, 34, 54, 55, 56, 57, 58, 59
DATA_SETS = {
    "n-cars": DataSet("N-CARS", "n.?cars", _own_split, "its test folder", 0.977),
    "n-mnist": DataSet("N-MNIST", "mnist", _own_split, "its test folder", 0.994),
    "n-caltech101": DataSet(
        "N-Caltech101", "caltech(?!.*annot)", _of_each_class(lambda count: 15), "15 samples of each class", 0.798
    ),
    "gesture": DataSet("DVS128 Gesture", "gesture", _people(*range(24, 30)), "users 24 to 29", 0.962, True),
    "sl-animals": DataSet("SL-Animals", "animals", _people(*_ANIMALS_TESTED), "14 of its users", 0.851, True),
    "asl-dvs": DataSet(
        "ASL-DVS",
        r"(?<![a-z])asl|iccv2019",
        _of_each_class(lambda count: round(count / 5)),
        "a fifth of each class",
        0.996,
    ),
}
INPUTS = {"fsae": "FSAE", "hats": "HATS", "iets": "IETS"}  # of the IETS paper's table
_PUBLISHED_IETS = {"IETS": (0.976, 0.997)}  # accuracy and AUC


def find_data_sets(data: Path) -> dict[str, Path]:
    """By their folders' names: `data` itself, or those in it."""
    inside = sorted(path for path in data.iterdir() if path.is_dir()) if data.is_dir() else []
    archives = sorted(data.glob("*.zip")) if data.is_dir() else []
    for places in [data.resolve()], inside + archives:
        found = {
            name: path
            for name, each in DATA_SETS.items()
            for path in reversed(places)
            if re.search(each.folder, path.name.lower())
        }
        if found:
            return found
    raise ReadError(f"{data} is not named after a data set, nor is a folder in it: say which it is with --set.")


def smoothed(verdicts: np.ndarray) -> np.ndarray:
    """Each row of a clip's verdicts (N×classes) with those of the 225 ms before it."""
    totals = np.cumsum(verdicts, 0)
    totals[_SMOOTHED:] -= totals[:-_SMOOTHED].copy()
    return totals / np.maximum(totals.sum(1, keepdims=True), 1e-9)


def score(
    data_set: DataSet, model: Path, samples: Sequence[Sample], notes: list[str], progress: Progress = float
) -> dict[str, Any]:
    """A verdict on a blank input counts as wrong."""
    loaded = classifier(model)
    labels, truth, odds, done = loaded.card.labels, list[int](), list[np.ndarray](), 0
    if unknown := [name for name in class_names(samples) if name not in labels]:
        raise ReadError(f"{model.name} does not know the class {unknown[0]!r}: choose a model of {data_set.title}.")
    for recording, group in opened(samples, notes):
        classification = Classification(recording, loaded)
        for sample in group:
            start, end = sample.times(recording)
            times = verdict_times(recording, start, end) if data_set.streamed else [end]
            odds.append(smoothed(np.array([classification.verdict(t) for t in times], float)))
            truth += [labels.index(sample.label)] * len(times)
        progress((done := done + len(group)) / len(samples))
    if not truth:
        raise ReadError(f"No sample of {data_set.title} could be read. {notes[-1]}")
    verdicts = np.concatenate(odds)
    right = (verdicts.argmax(1) == truth) & (verdicts.max(1) > 1e-3 / len(labels))
    auc = class_scores(np.array(truth), verdicts)["auc"]
    return {"samples": len(odds), "verdicts": len(truth), "accuracy": float(right.mean()), "AUC": auc}


def table(scores: Mapping[str, dict[str, Any]]) -> Report:
    """From what `score` gave, by the data sets' names."""
    absent = dict.fromkeys(next(iter(scores.values())))
    rows = [
        {"data set": each.title, **scores.get(name, absent), "published": each.published}
        for name, each in DATA_SETS.items()
    ]
    return Report("TORE paper, Table 4: classification accuracy", rows, 3)


def iets_table(scores: Mapping[str, dict[str, Any]]) -> Report:
    """From what `score` gave on N-CARS, by the inputs' names."""
    rows = []
    for name in dict.fromkeys([*scores, *_PUBLISHED_IETS]):
        own = {key: scores.get(name, {}).get(key) for key in ("samples", "accuracy", "AUC")}
        accuracy, auc = _PUBLISHED_IETS.get(name, (None, None))
        rows.append({"input": name, **own, "published accuracy": accuracy, "published AUC": auc})
    return Report("IETS paper, Table 1: classification of N-CARS under one network", rows, 3)
