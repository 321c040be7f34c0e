"""Squares of pixels as one pixel each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.filters.base import Filter
from tore_core.parameters import Integer
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Downsample(Move):
    """The last column and row of squares may be narrower, so that no event is lost."""

    factor: int

    def new_size(self, size: Size) -> Size:
        return -(-size[0] // self.factor), -(-size[1] // self.factor)

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        return x // np.uint16(self.factor), y // np.uint16(self.factor)

    def matrix(self, size: Size) -> np.ndarray:
        scale = 1 / self.factor
        return np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2], [0, 0, 1]])

    def image(self, image: np.ndarray) -> np.ndarray:
        """Each square's mean, rounded."""
        sums, counts = image, np.ones((), np.int64)
        for axis in (0, 1):
            firsts = np.arange(0, image.shape[axis], self.factor)
            sums = np.add.reduceat(sums, firsts, axis, np.int64)
            counts = np.multiply.outer(counts, np.diff(firsts, append=image.shape[axis]))
        counts = counts if image.ndim == 2 else counts[..., None]
        return ((sums + counts // 2) // counts).astype(image.dtype)


class DownsampleFilter(Filter):
    name, title, help = "downsample", "Downsample", "Makes each square of pixels one pixel, with all their events."
    parameters = (Integer("factor", "Factor", 2, "The side of the squares, in pixels.", 1, 64),)

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        return Moved(recording, Downsample(**values))
