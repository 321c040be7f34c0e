"""Scores a model in training on simulated scenes that it never learns from."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tore_core.tasks.pose.locator import Locator
from tore_training.pose.examples import GAIN, OFFSET, Example

_MISSED = 25.0  # per cent of a height: a skeleton further off is somebody else's, or nobody's
_ALARMS, _MARGIN = 0.01, 2.0
_SURE = 7.5, 9  # on real recordings, less lets through clutter, and more loses people who sit


class Validation(NamedTuple):
    errors: dict[str, float]  # by kind of scene: mean joint distance in per cent of height, at most 25
    sure: float  # per cent of the people who are surely seen
    alarms: float  # per cent of the scenes of nobody in which somebody is

    @property
    def cost(self) -> float:
        """What checkpoints are chosen by."""
        return float(np.mean(list(self.errors.values()))) + (100 - self.sure) / 20 + self.alarms / 5

    def figures(self) -> dict[str, float]:
        figures = {"cost": self.cost, "surely seen": self.sure, "false alarms": self.alarms, **self.errors}
        return {name: round(value, 2) for name, value in figures.items()}


def validate(model: Path, examples: list[Example]) -> Validation:
    """Through the same code as in use, one volume at a time."""
    locator = Locator(model)
    errors, sure, alarms = defaultdict(list), [], []
    for example in examples:
        sightings = locator.everybody(_volume(example), 1 + len(example.others) + len(example.vague))
        if example.joints is None:
            alarms.append(any(each.evidence > locator.sure for each in sightings))
            continue
        tall = example.box.side / 127
        distances = [np.linalg.norm(each.joints[:, :2] - example.joints, axis=1).mean() / tall for each in sightings]
        errors[example.kind].append(min([*distances, _MISSED]))
        sure.append(
            any(d < _MISSED and each.evidence > locator.sure for d, each in zip(distances, sightings, strict=True))
        )
    means = {kind: float(np.mean(values)) for kind, values in sorted(errors.items())}
    return Validation(means, 100 * float(np.mean(sure or [False])), 100 * float(np.mean(alarms or [False])))


def least_sure(model: Path, empty: Iterable[Example]) -> float:
    """The evidence that a card should ask for: a margin above what a small share of the scenes of nobody give."""
    locator = Locator(model)
    found = (locator.everybody(_volume(each), 1) for each in empty if each.joints is None)
    evidence = [max([0.0, *(each.evidence for each in sightings)]) for sightings in found]
    return round(float(np.clip(np.quantile(evidence, 1 - _ALARMS) + _MARGIN, *_SURE)), 1)


def _volume(example: Example) -> np.ndarray:
    return example.layers / np.float32(255 * GAIN) + np.float32(OFFSET)
