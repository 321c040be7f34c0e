"""How near a model's results come to true ones. Each takes pairs of a result and the truth, and pools them all."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from tore_core.inference.results import Boxes, Flow, Landmarks, Map, Mask
from tore_core.tasks.custom.yolo import overlaps

Scores = dict[str, Any]
OVERLAPS = np.arange(10, 20) / 20
_RECALLS = np.linspace(0, 1, 101)
_MOST_BOXES = 100  # of a class at one time
_NEAR = 0.1  # of the longer side of the box around the true joints


class _Means:
    def __init__(self, *names: str) -> None:
        self._sums, self._counts, self.times = dict.fromkeys(names, 0.0), dict.fromkeys(names, 0), 0

    def add(self, **values: np.ndarray) -> None:
        self.times += 1
        for name, each in values.items():
            self._sums[name] += float(each.sum(dtype=float))
            self._counts[name] += each.size

    def scores(self) -> Scores:
        means = {name: self._sums[name] / count if count else None for name, count in self._counts.items()}
        return {"times": self.times} | means


def map_scores(pairs: Iterable[tuple[Map, np.ndarray]]) -> Scores:
    """Over the pixels where both are finite. The relative measures, as for depth, take true values above 0."""
    means = _Means("mae", "rmse", "abs_rel", "delta_1")
    for result, truth in pairs:
        known = np.isfinite(truth) & np.isfinite(result.values)
        found, true = result.values[known].astype(float), truth[known].astype(float)
        error, above = np.abs(found - true), true > 0
        near = (found < 1.25 * true) & (true < 1.25 * found)
        means.add(mae=error, rmse=error**2, abs_rel=error[above] / true[above], delta_1=near[above])
    scores = means.scores()
    return scores | {"rmse": scores["rmse"] and scores["rmse"] ** 0.5}


def flow_scores(pairs: Iterable[tuple[Flow, np.ndarray]]) -> Scores:
    """The end-point error at the pixels with events and a finite truth: as a speed, and over the model's window."""
    means = _Means("error_px_per_s", "error_px", "over_3_px")
    for result, truth in pairs:
        x, y = result.active
        error = np.hypot(*(result.values[:, y, x] - truth[:, y, x]))
        error = error[np.isfinite(error)]
        pixels = error * (result.window / 1e6)
        means.add(error_px_per_s=error, error_px=pixels, over_3_px=pixels > 3)
    return means.scores()


def mask_scores(pairs: Iterable[tuple[Mask, np.ndarray]]) -> Scores:
    """Pixels whose true number is that of no class, such as 255, are left out."""
    times, names = 0, list[str]()
    counts: np.ndarray = np.zeros((0, 0))
    for result, truth in pairs:
        names, size = list(result.names), len(result.names)
        known = (truth >= 0) & (truth < size)
        cells = truth[known].astype(np.intp) * (size + 1) + result.classes[known] % (size + 1)  # -1 is the last column
        seen = np.bincount(cells, minlength=size * (size + 1)).reshape(size, -1)
        times, counts = times + 1, counts + seen if times else seen
    right = counts.diagonal()
    unions = counts.sum(1) + counts.sum(0)[: len(names)] - right
    each: dict[str, float] = {name: float(a / b) for name, a, b in zip(names, right, unions, strict=True) if b}
    accuracy = float(right.sum() / counts.sum()) if counts.any() else None
    return {"times": times, "accuracy": accuracy, "mean_iou": _mean(each.values()), "iou": each}


def keypoint_scores(pairs: Iterable[tuple[Landmarks, np.ndarray]]) -> Scores:
    """`error_px` is over the joints that are found. `pck` is the share of all true joints that are found near."""
    means = _Means("found", "error_px", "pck")
    for result, truth in pairs:
        known = np.isfinite(truth[:, :2]).all(1)
        error = np.linalg.norm(result.joints[known, :2] - truth[known, :2], axis=1)
        near = _NEAR * np.ptp(truth[known, :2], axis=0).max() if known.any() else 0
        means.add(found=~np.isnan(error), error_px=error[~np.isnan(error)], pck=error <= max(near, 1))
    return means.scores()


def box_scores(pairs: Iterable[tuple[Boxes, Boxes]]) -> Scores:
    """COCO's average precision: at an overlap of 0.5, and over those from 0.5 to 0.95. Classes go by their names."""
    times, counts = 0, defaultdict[str, int](int)
    scores, hits = defaultdict[str, list](list), defaultdict[str, list](list)
    for found, truth in pairs:
        times += 1
        for name in {*found.labels, *truth.labels}:
            own = [index for index, label in enumerate(found.labels) if label == name][:_MOST_BOXES]
            true = truth.boxes[[label == name for label in truth.labels]]
            counts[name] += len(true)
            scores[name] += np.asarray(found.scores)[own].tolist()
            hits[name] += _matches(overlaps(_corners(found.boxes[own]), _corners(true)))
    each = {name: _precisions(scores[name], hits[name], count) for name, count in sorted(counts.items()) if count}
    return {
        "times": times,
        "boxes": sum(counts.values()),
        "map": _mean(values.mean() for values in each.values()),
        "map_50": _mean(values[0] for values in each.values()),
        "ap": {name: float(values.mean()) for name, values in each.items()},
    }


def _corners(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).astype(float)


def _matches(shared: np.ndarray) -> list[np.ndarray]:
    """For each found box in turn, whether it takes a true one, at each of the `OVERLAPS`."""
    free, levels, hits = np.ones((len(OVERLAPS), shared.shape[1]), bool), np.arange(len(OVERLAPS)), []
    for row in shared:
        hit = (row * free).max(1, initial=0) >= OVERLAPS
        if hit.any():
            free[levels[hit], (row * free).argmax(1)[hit]] = False
        hits.append(hit)
    return hits


def _precisions(scores: list[float], hits: list[np.ndarray], count: int) -> np.ndarray:
    """The average precision at each of the `OVERLAPS`."""
    right = np.reshape(hits, (-1, len(OVERLAPS)))[np.argsort(np.negative(scores), kind="stable")].cumsum(0).T
    precision = np.pad(right / np.arange(1, len(scores) + 1), [(0, 0), (0, 1)])
    best = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
    return np.array([each[(row / count).searchsorted(_RECALLS)].mean() for each, row in zip(best, right, strict=True)])


def _mean(values: Iterable[float]) -> float | None:
    return float(np.mean(every)) if (every := list(values)) else None
