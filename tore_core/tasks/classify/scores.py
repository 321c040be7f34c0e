"""Accuracy, AUC and the confusion matrix."""

from typing import Any

import numpy as np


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
