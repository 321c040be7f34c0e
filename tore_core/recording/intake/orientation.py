"""How a format's stored picture is mirrored, the same for events and frames."""

from dataclasses import dataclass

import numpy as np

from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Orientation:
    flip_x: bool = False
    flip_y: bool = False

    def __bool__(self) -> bool:
        return self.flip_x or self.flip_y

    def move(self, x: np.ndarray, y: np.ndarray, size: Size) -> None:
        if self.flip_x:
            np.subtract(size[0] - 1, x, out=x)
        if self.flip_y:
            np.subtract(size[1] - 1, y, out=y)

    def image(self, image: np.ndarray) -> np.ndarray:
        return image[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
