"""Quarter turns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.filters.base import Filter
from tore_core.formats.options import Word
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Rotate(Move):
    quarters: int  # clockwise

    def new_size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.quarters % 2 else size

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        x = size[0] - 1 - x if self.quarters in (2, 3) else x
        y = size[1] - 1 - y if self.quarters in (1, 2) else y
        return (y, x) if self.quarters % 2 else (x, y)

    def image(self, image: np.ndarray) -> np.ndarray:
        return np.rot90(image, -self.quarters)


class RotateFilter(Filter):
    name, title, help = "rotate", "Rotate", "Turns the picture clockwise."
    parameters = (Word("degrees", "Degrees", "90", "How far to turn.", {str(a): f"{a}°" for a in (0, 90, 180, 270)}),)

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        return Moved(recording, Rotate(int(values["degrees"]) // 90))
