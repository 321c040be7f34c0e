"""Scenes: layers painted back to front, as a function of time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import cos, sin

import numpy as np
from numba import njit

# Paints itself at time t (µs) over an H×W float32 image of linear intensity, in place.
Layer = Callable[[np.ndarray, int], None]
# Time (µs) to the x and y of a texture's centre in the image, its angle in radians and its magnification.
Motion = Callable[[int], Iterable[float]]


@dataclass(frozen=True, eq=False)
class Scene:
    width: int
    height: int
    layers: list[Layer]

    def render(self, t: int) -> np.ndarray:
        image = np.zeros((self.height, self.width), np.float32)
        for layer in self.layers:
            layer(image, t)
        return image

    def images(self, times: Iterable[int]) -> Iterator[tuple[int, np.ndarray]]:
        """What `Sensor.watch` takes."""
        return ((int(t), self.render(int(t))) for t in times)


@dataclass(frozen=True, eq=False)
class Sprite:
    """A moving float32 texture. With no `alpha` it is a backdrop, mirrored at its edges to fill the image."""

    texture: np.ndarray
    motion: Motion
    alpha: np.ndarray | None = None

    def __post_init__(self) -> None:
        if min(self.texture.shape) < 2 or (self.alpha is not None and self.alpha.shape != self.texture.shape):
            raise ValueError("A texture must be at least 2×2, and the size of its alpha.")

    def __call__(self, image: np.ndarray, t: int) -> None:
        x, y, angle, scale = map(float, self.motion(t))
        pose = x, y, cos(angle) / scale, sin(angle) / scale
        if self.alpha is None:
            _fill(image, self.texture, *pose, *np.empty((2, image.shape[1]), np.float32))
        else:
            _blend(image, self.texture, self.alpha, *pose, scale * float(np.hypot(*self.alpha.shape)) / 2)


@njit(inline="always")
def _sample(texture: np.ndarray, u: np.float32, v: np.float32) -> np.float32:
    column, row, one = np.uint32(u), np.uint32(v), np.uint32(1)
    across, down = u - np.float32(column), v - np.float32(row)
    top = texture[row, column] + across * (texture[row, column + one] - texture[row, column])
    bottom = texture[row + one, column] + across * (texture[row + one, column + one] - texture[row + one, column])
    return max(top + down * (bottom - top), np.float32(0))


@njit(inline="always")
def _mirror(position: np.float32, last: np.float32) -> np.float32:
    turns = position * (np.float32(0.5) / last)
    return min(abs(turns - np.rint(turns)) * (last + last), last - np.float32(0.01))


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _fill(
    image: np.ndarray,
    texture: np.ndarray,
    x: float,
    y: float,
    cosine: float,
    sine: float,
    us: np.ndarray,
    vs: np.ndarray,
) -> None:
    last_v, last_u = np.float32(texture.shape[0] - 1), np.float32(texture.shape[1] - 1)
    for row in range(image.shape[0]):
        u = np.float32(last_u / 2 - cosine * x + sine * (row - y))
        v = np.float32(last_v / 2 + sine * x + cosine * (row - y))
        for column in range(len(us)):
            us[column] = _mirror(u + np.float32(cosine) * np.float32(column), last_u)
            vs[column] = _mirror(v - np.float32(sine) * np.float32(column), last_v)
        for column in range(len(us)):
            image[row, column] = _sample(texture, us[column], vs[column])


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _blend(
    image: np.ndarray,
    texture: np.ndarray,
    alpha: np.ndarray,
    x: float,
    y: float,
    cosine: float,
    sine: float,
    reach: float,
) -> None:
    last_v, last_u = texture.shape[0] - 1, texture.shape[1] - 1
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, image.shape[0])):
        for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, image.shape[1])):
            u = np.float32(last_u / 2 + cosine * (column - x) + sine * (row - y))
            v = np.float32(last_v / 2 - sine * (column - x) + cosine * (row - y))
            if 0 <= u < last_u and 0 <= v < last_v:
                cover = min(_sample(alpha, u, v), np.float32(1))
                if cover > 0:
                    image[row, column] = (np.float32(1) - cover) * image[row, column] + cover * _sample(texture, u, v)
