"""Accuracy, AUC and the confusion matrix."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tore_core.datasets.class_sets import Sample, class_names, opened
from tore_core.errors import ParameterError, ReadError
from tore_core.inference.runner import Model
from tore_core.tasks.classify.classification import Classification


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


def class_scores(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """AUC is the mean of each class's against the rest. The confusion matrix has a row for each true class."""
    confusion = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(confusion, (truth, probabilities.argmax(1)), 1)
    areas = []
    for label in np.unique(truth):
        own, others = probabilities[truth == label, label], np.sort(probabilities[truth != label, label])
        if len(others):  # a tie counts half
            areas.append(
                (others.searchsorted(own, "left") + others.searchsorted(own, "right")).mean() / 2 / len(others)
            )
    return {
        "samples": len(truth),
        "accuracy": float(confusion.trace() / len(truth)),
        "auc": float(np.mean(areas)) if areas else None,
        "confusion": confusion.tolist(),
    }
