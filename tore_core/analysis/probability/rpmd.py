"""The relative plausibility measure of denoising: how far a denoiser's log likelihood falls short of the best."""

from collections.abc import Mapping

import numpy as np

from tore_core.analysis.probability.mask import EventProbability
from tore_core.errors import ParameterError
from tore_core.filters.denoise.methods import THRESHOLD
from tore_core.filters.denoise.scores import Scores

KEEP_ALL, DROP_ALL = "keep every event", "drop every event"
_LEAST = np.finfo(np.float64).smallest_normal


def rpmd(probabilities: np.ndarray, kept: np.ndarray | bool) -> float:
    """0 for keeping just the events whose probability is over a half."""
    likely = probabilities.astype(np.float64)
    best = np.log(np.maximum(likely, 1 - likely))
    return float(np.mean(best - np.log(np.maximum(np.where(kept, likely, 1 - likely), _LEAST))))


def score_denoisers(
    mask: EventProbability,
    denoisers: Mapping[str, Scores],
    start: int | None = None,
    end: int | None = None,
    margin: int = 0,
) -> dict[str, float]:
    """The RPMD of keeping every event, of dropping every event, and of each denoiser of the mask's recording.

    The events of one pixel, polarity and exposure count as one, which is kept if any of them is. Those within
    `margin` pixels of the sensor's edge do not count.
    """
    width, height = mask.recording.width, mask.recording.height
    probabilities, kept = [np.empty(0, np.float32)], {name: list[np.ndarray]() for name in denoisers}
    for first, last, events, likely in mask.exposures(start, end):
        x, y = events.x.astype(np.int64), events.y.astype(np.int64)
        counted = ~np.isnan(likely) & (np.minimum(x, y) >= margin) & (x < width - margin) & (y < height - margin)
        _, one, cell = np.unique(((y * width + x) * 2 + events.p)[counted], return_index=True, return_inverse=True)
        probabilities.append(likely[counted][one])
        for name, denoiser in denoisers.items():
            keeps = denoiser.scores_between(first, last)[counted] >= THRESHOLD.default
            kept[name].append(np.bincount(cell, keeps, len(one)) > 0)
    if not len(likely := np.concatenate(probabilities)):
        raise ParameterError(f"{mask.recording.source.name} has no events to score during its frames' exposures.")
    scores = {KEEP_ALL: rpmd(likely, True), DROP_ALL: rpmd(likely, False)}
    return scores | {name: rpmd(likely, np.concatenate(parts)) for name, parts in kept.items()}
