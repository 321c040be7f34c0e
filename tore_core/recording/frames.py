"""A camera's own frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Frames:
    """Images the size of the sensor: uint8 or uint16, H×W or H×W×3 (RGB). `images` may read them on demand."""

    images: Sequence[np.ndarray] | np.ndarray = ()
    t: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # middle of each exposure, µs, ascending
    exposure: np.ndarray | None = None  # µs, where the file states it

    def __post_init__(self) -> None:
        t = np.asarray(self.t).view()
        t.flags.writeable = False  # or a caller's `t -= start` would move the frames
        object.__setattr__(self, "t", t)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, index: int) -> np.ndarray:
        return np.array(self.images[index])

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def nearest(self, t: int) -> int:
        """The index of the frame closest to `t`. There must be one."""
        after = min(int(np.searchsorted(self.t, t)), len(self) - 1)
        return after - 1 if after and t - self.t[after - 1] <= self.t[after] - t else after

    def grey(self, index: int) -> np.ndarray:
        """One frame as H×W float32 from 0 to 1."""
        image = self.images[index]
        levels = image.astype(np.float32) / np.iinfo(image.dtype).max
        return levels if levels.ndim == 2 else levels @ np.array([0.299, 0.587, 0.114], np.float32)
