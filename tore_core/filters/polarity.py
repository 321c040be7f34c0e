"""One polarity alone, or the two exchanged."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.filters.base import Filter
from tore_core.parameters import Choice, Switch
from tore_core.recording.moved import DROPPED, Move, Moved
from tore_core.recording.recording import Recording


@dataclass(frozen=True)
class Polarity(Move):
    keep: str
    invert: bool
    quick = True

    @property
    def drops(self) -> bool:
        return self.keep != "both"

    def polarity(self, p: np.ndarray) -> np.ndarray:
        new = p ^ np.uint8(self.invert)
        return np.where(p == (self.keep == "on"), new, DROPPED) if self.drops else new


class PolarityFilter(Filter):
    name, title, help = "polarity", "Polarity", "Keeps one polarity, or exchanges the two."
    parameters = (
        Choice("keep", "Keep", "both", "Which events are kept.", {"both": "Both", "on": "ON", "off": "OFF"}),
        Switch("invert", "Invert", False, "Exchange ON and OFF in those that are kept."),
    )

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        return Moved(recording, Polarity(**values))
