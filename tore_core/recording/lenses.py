"""Lens models, with OpenCV's coefficients. Points are …×2, as x / z and y / z of their rays."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from tore_core.errors import ParameterError

_ANGLES = np.linspace(0, np.radians(89.5), 1 << 15)  # from the optical axis
_MOST_ROUNDS, _SETTLED = 20, 1e-7


@dataclass(frozen=True)
class Lens:
    """A polynomial turns back on itself far from the axis. Points beyond that turn give NaN, in both directions."""

    coefficients: tuple[float, ...] = ()
    name: ClassVar[str]
    counts: ClassVar[tuple[int, ...]]

    def __post_init__(self) -> None:
        values = tuple(np.asarray(self.coefficients, float).ravel().tolist())
        most = max(self.counts)
        if any(values[most:]) or (any(values) and min(len(values), most) not in self.counts):
            raise ParameterError(f"The {self.name} lens model cannot take these {len(values)} coefficients.")
        object.__setattr__(self, "coefficients", values[:most])

    def distort(self, points: np.ndarray) -> np.ndarray:
        """Where the lens puts these rays."""
        radius = np.maximum(np.hypot(points[..., 0], points[..., 1]), 1e-12)
        radius = np.where(radius > np.tan(_ANGLES[len(self._radii) - 1]), np.nan, radius)
        return points * (self._radial(radius) / radius)[..., None] + self._sideways(points)

    def undistort(self, points: np.ndarray) -> np.ndarray:
        """The rays that the lens puts here. The radial part is inverted from a table, and the small rest in rounds."""
        flat = points.reshape(-1, 2)
        rays, shifts, busy = np.empty_like(flat), np.zeros_like(flat), np.arange(len(flat))
        beyond = np.zeros(len(flat), np.bool_)
        for _ in range(_MOST_ROUNDS):
            radial = flat[busy] - shifts[busy]
            radius = np.maximum(np.hypot(radial[:, 0], radial[:, 1]), 1e-12)
            angle = np.interp(radius, self._radii, _ANGLES[: len(self._radii)])
            rays[busy], beyond[busy] = radial * (np.tan(angle) / radius)[:, None], radius > self._radii[-1]
            change = self._sideways(rays[busy]) - shifts[busy]
            shifts[busy] += change
            if not len(busy := busy[np.hypot(change[:, 0], change[:, 1]) > _SETTLED]):
                break
        rays[busy] = rays[beyond] = np.nan
        return rays.reshape(points.shape)

    def _radial(self, radius: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _sideways(self, points: np.ndarray) -> np.ndarray | float:
        return 0.0

    @cached_property
    def _padded(self) -> tuple[float, ...]:
        return self.coefficients + (0.0,) * (max(self.counts) - len(self.coefficients))

    @cached_property
    def _radii(self) -> np.ndarray:
        """At each of `_ANGLES`, for as long as they grow."""
        with np.errstate(all="ignore"):
            radii = self._radial(np.tan(_ANGLES))
            return radii[: 1 + np.append(np.diff(radii) > 0, False).argmin()]


class RadialTangential(Lens):
    """k1, k2, p1, p2, then any of k3, the divisor's k4 to k6, and the thin prism's s1 to s4."""

    name, counts = "radial-tangential", (4, 5, 8, 12)

    def gain(self, squared: np.ndarray) -> np.ndarray:
        k1, k2, _, _, k3, k4, k5, k6 = self._padded[:8]
        return np.polyval([k3, k2, k1, 1], squared) / np.polyval([k6, k5, k4, 1], squared)

    def roughly_undistort(self, points: np.ndarray) -> np.ndarray:
        """In five plain rounds, as OpenCV does when it chooses a rectified picture's centre."""
        rays = points
        for _ in range(5):
            gain = self.gain(np.vecdot(rays, rays))[..., None]
            rays = np.where(gain > 0, (points - self._sideways(rays)) / gain, points)
        return rays

    def _radial(self, radius: np.ndarray) -> np.ndarray:
        return radius * self.gain(radius * radius)

    def _sideways(self, points: np.ndarray) -> np.ndarray:
        (p1, p2), (s1, s2, s3, s4) = self._padded[2:4], self._padded[8:]
        x, y = points[..., 0], points[..., 1]
        squared, along = x * x + y * y, 2 * (p2 * x + p1 * y)
        return np.stack(
            [x * along + squared * (p2 + s1 + s2 * squared), y * along + squared * (p1 + s3 + s4 * squared)], -1
        )


class Equidistant(Lens):
    """k1 to k4, of Kannala and Brandt's model: OpenCV's fisheye."""

    name, counts = "equidistant", (4,)

    def _radial(self, radius: np.ndarray) -> np.ndarray:
        angle = np.arctan(radius)
        return angle * np.polyval([*self._padded[::-1], 1], angle * angle)
