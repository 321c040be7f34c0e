"""A camera's own frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # the shares of red, green and blue in grey
_SAMPLED_PIXELS = 1 << 23
_LEAST_SAMPLED_FRAMES = 16
_STRAY_SHARE = 0.001


@dataclass(frozen=True, eq=False)
class Frames:
    """Images the size of the sensor: uint8 or uint16, H×W or H×W×3 (RGB). `images` may read them on demand."""

    images: Sequence[np.ndarray] | np.ndarray = ()
    t: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # middle of each exposure, µs, ascending
    exposure: np.ndarray | None = None  # µs, where the file states it
    key: str = ""  # sets attached frames apart from the others that share their recording's cache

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

    def levels(self, index: int) -> np.ndarray:
        """One frame as float32 from 0 to 1. Frames of 10, 12 or 14 bits that are stored in 16 reach 1 too."""
        image = self.images[index]
        if image.dtype == np.uint8:
            return image.astype(np.float32) / 255
        levels = image.astype(np.float32) / _white(self._bits_in_use | _bits_set(image))
        return np.minimum(levels, 1, out=levels)

    def grey(self, index: int) -> np.ndarray:
        """One frame as H×W float32 from 0 to 1."""
        levels = self.levels(index)
        return levels if levels.ndim == 2 else levels @ LUMA

    @cached_property
    def _bits_in_use(self) -> int:
        """Over frames from the whole recording, so that a dark one stays dark."""
        count, bits = min(len(self), max(_LEAST_SAMPLED_FRAMES, _SAMPLED_PIXELS // self.images[0].size)), 0
        for index in np.linspace(0, len(self) - 1, count).round().astype(int).tolist():
            bits |= _bits_set(self.images[index])
            if bits >> 14:
                break
        return bits


def _bits_set(image: np.ndarray) -> int:
    """Those set in any pixel, but for a few with the top bit: marks for dead pixels, or negatives that wrapped."""
    bits = int(np.bitwise_or.reduce(image, None))
    if bits >> 15 and np.count_nonzero(image >> 15) <= _STRAY_SHARE * image.size:
        return int(np.bitwise_or.reduce(image[image < 1 << 15]))
    return bits


def _white(bits: int) -> int:
    """Files do not state their frames' depth, so it is the least usual one that holds them."""
    shifted_up = bits >> 10 and not bits & 0xF and bits.bit_count() > 3  # as a DAVIS's are, however dark the scene
    return 0xFFFF if shifted_up else (1 << next(depth for depth in (8, 10, 12, 14, 16) if not bits >> depth)) - 1
