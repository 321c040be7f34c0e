"""Mirror images."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.filters.base import Filter
from tore_core.parameters import Choice
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Flip(Move):
    axis: str

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        return (size[0] - 1 - x, y) if self.axis == "x" else (x, size[1] - 1 - y)

    def image(self, image: np.ndarray) -> np.ndarray:
        return image[:, ::-1] if self.axis == "x" else image[::-1]


class FlipFilter(Filter):
    name, title, help = "flip", "Flip", "Mirrors the picture."
    parameters = (Choice("axis", "Axis", "x", "What is mirrored.", {"x": "Left and right", "y": "Top and bottom"}),)

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        return Moved(recording, Flip(**values))
