"""A lens known only by where each pixel goes, as DSEC and MVSEC publish it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tore_core.recording.calibration import Camera

_MOST_ROUNDS, _SETTLED = 20, 1e-3  # pixels


@dataclass(frozen=True, eq=False)
class PixelMap(Camera):
    """It rectifies or not as its maker chose, whatever `rectify` says."""

    places: np.ndarray  # H×W×2: each pixel's new x and y

    def undistort(self, pixels: ArrayLike, rectify: bool = False) -> np.ndarray:
        return self._between(np.asarray(pixels, float))[0]

    def distort(self, pixels: ArrayLike, rectify: bool = False) -> np.ndarray:
        """By Newton's method."""
        wanted = np.asarray(pixels, float).reshape(-1, 2)
        found, busy = wanted.copy(), np.arange(len(wanted))
        for _ in range(_MOST_ROUNDS):
            reached, across, down = self._between(found[busy])
            miss = wanted[busy] - reached
            with np.errstate(all="ignore"):
                step = np.stack([_cross(miss, down), _cross(across, miss)], -1) / _cross(across, down)[:, None]
            found[busy] += step.clip(-len(self.places) / 4, len(self.places) / 4)
            if not len(busy := busy[np.abs(step).max(-1) > _SETTLED]):
                break
        found[busy] = np.nan
        return found.reshape(np.shape(pixels))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.size).encode() + self.places.tobytes()).hexdigest()

    def _between(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The map there, and its slopes in x and y. It goes on straight past its edges."""
        corner = np.nan_to_num(pixels).clip(0, np.subtract(self.places.shape[1::-1], 2)).astype(np.intp)
        x, y, part = corner[..., 0], corner[..., 1], pixels - corner
        first, below = self.places[y, x], self.places[y + 1, x]
        along_top, along_bottom = self.places[y, x + 1] - first, self.places[y + 1, x + 1] - below
        top = first + part[..., :1] * along_top
        down = below + part[..., :1] * along_bottom - top
        return top + part[..., 1:] * down, along_top + part[..., 1:] * (along_bottom - along_top), down


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
