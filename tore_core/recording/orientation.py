"""Flips and quarter turns, the same for events and frames."""

from dataclasses import dataclass

import numpy as np

from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Orientation:
    """The flips come first, then a clockwise turn."""

    flip_x: bool = False
    flip_y: bool = False
    rotate: int = 0

    def __bool__(self) -> bool:
        return any(self._steps)

    @property
    def _steps(self) -> tuple[bool, bool, bool]:
        """Whether to mirror x, to mirror y, and then to exchange them."""
        return (
            self.flip_x != (self.rotate in (180, 270)),
            self.flip_y != (self.rotate in (90, 180)),
            self.rotate % 180 > 0,
        )

    def size(self, size: Size) -> Size:
        return (size[1], size[0]) if self._steps[2] else size

    def move(self, x: np.ndarray, y: np.ndarray, size: Size) -> None:
        mirror_x, mirror_y, exchange = self._steps
        if mirror_x:
            np.subtract(size[0] - 1, x, out=x)
        if mirror_y:
            np.subtract(size[1] - 1, y, out=y)
        if exchange:
            x[:], y[:] = y, x.copy()

    def image(self, image: np.ndarray) -> np.ndarray:
        mirror_x, mirror_y, exchange = self._steps
        image = image[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
        return image.swapaxes(0, 1) if exchange else image
