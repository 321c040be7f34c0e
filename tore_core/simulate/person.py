"""Paints a person as shaded capsules, through a camera."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from tore_core.inference.cameras import centre, project
from tore_core.simulate.body import CROWN, NECK, SPINE, unit
from tore_core.simulate.outfit import Outfit

_WEAVE_SIDE = 32
_WEAVE = np.random.default_rng(0).standard_normal((_WEAVE_SIDE, _WEAVE_SIDE)).astype(np.float32)


@dataclass(frozen=True)
class Light:
    direction: tuple[float, float, float] = (-0.5, -0.5, 0.7)  # right, down, towards the camera
    ambient: float = 0.45
    softness: float = 1.2  # the width of an edge in pixels


class Person:
    """A scene's layer. `motion` gives the body's points (21×3) at a time in microseconds."""

    def __init__(
        self,
        motion: Callable[[int], np.ndarray],
        camera: np.ndarray,
        outfit: Outfit | None = None,
        light: Light | None = None,
        gaze: float = 0.0,
    ) -> None:
        self.motion, self.light, self.gaze = motion, light or Light(), gaze
        self.camera = camera / np.linalg.norm(camera[2, :3])  # its last row then gives depth
        self._centre = centre(camera)
        self._focal = np.linalg.norm(np.cross(self.camera[0, :3], self.camera[2, :3]))
        self._weights, self._looks = (outfit or Outfit()).capsules()

    def __call__(self, image: np.ndarray, t: int) -> None:
        self.paint(image, self.shapes(self.motion(t)))

    def joints(self, t: int) -> np.ndarray:
        """The 13 true joints in pixels."""
        return project(self.camera, self.motion(t)[:13])

    def shapes(self, points: np.ndarray) -> np.ndarray:
        """Per capsule, for points (…×21×3): each end's x, y, depth and half-width; length, pixels per mm and turn."""
        left = unit(points[..., 2, :] - points[..., 1, :] + points[..., 6, :] - points[..., 5, :])
        chest = unit(np.cross(left, points[..., NECK, :] - points[..., SPINE, :]))
        up = unit(points[..., CROWN, :] - points[..., 0, :])
        face = unit(np.cross(left * np.cos(self.gaze) + chest * np.sin(self.gaze), up))
        anchors = np.concatenate([points, np.stack([face, np.cross(up, face), chest], -2)], -2)
        ends = (self._weights.reshape(-1, 24) @ anchors).reshape(*points.shape[:-2], -1, 2, 3)
        depth = ends @ self.camera[2, :3] + self.camera[2, 3]
        zoom = self._focal / np.maximum(depth, 200)
        sight = unit(points[..., SPINE, :] - self._centre)
        sideways, facing = (left * sight).sum(-1)[..., None], (chest * sight).sum(-1)[..., None]
        narrowing = np.sqrt(1 - sideways**2 * (1 - self._looks[:, 2] ** 2))  # a trunk is wider than it is deep
        widths = self._looks[:, :2] * narrowing[..., None] * zoom
        length = np.linalg.norm(ends[..., 1, :] - ends[..., 0, :], axis=-1)
        seen = np.concatenate([project(self.camera, ends), depth[..., None], widths[..., None]], -1)
        rest = np.stack(np.broadcast_arrays(length, zoom[..., 0], np.arctan2(sideways, -facing)), -1)
        return np.concatenate([seen.reshape(*length.shape, 8), rest], -1)

    def paint(self, image: np.ndarray, shapes: np.ndarray) -> None:
        _draw(image, shapes, self._looks, *self.light.direction, self.light.ambient, self.light.softness)

    def silhouette(self, shape: tuple[int, ...], shapes: np.ndarray) -> np.ndarray:
        """1 where the capsules cover the image, with edges as soft as a shadow's."""
        image, white = np.zeros(shape, np.float32), self._looks.copy()
        white[:, 4:6] = 1, 0
        _draw(image, shapes, white, 0.0, 0.0, 0.0, 1.0, 3 * self.light.softness)
        return image


def _draw(image: np.ndarray, shapes: np.ndarray, looks: np.ndarray, *light: float) -> None:
    """NumPy sorts and fills, as Numba would take seconds to compile those."""
    order = np.argsort(-shapes[:, 2] - shapes[:, 6])  # far to near, so that soft edges blend with what is behind
    _paint(image, np.full(image.shape, 1e9, np.float32), order, shapes, looks, _WEAVE, *light)


@njit(inline="always")
def _weave(weave: np.ndarray, u: float, v: float) -> float:
    column, row, wrap = int(np.floor(u)), int(np.floor(v)), _WEAVE_SIDE - 1
    across, down = u - column, v - row
    top = weave[row & wrap, column & wrap] * (1 - across) + weave[row & wrap, (column + 1) & wrap] * across
    low = weave[(row + 1) & wrap, column & wrap] * (1 - across) + weave[(row + 1) & wrap, (column + 1) & wrap] * across
    return top + (low - top) * down


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _paint(
    image: np.ndarray,
    nearest: np.ndarray,
    order: np.ndarray,
    shapes: np.ndarray,
    looks: np.ndarray,
    weave: np.ndarray,
    light_x: float,
    light_y: float,
    light_z: float,
    ambient: float,
    softness: float,
) -> None:
    for part in order:
        x0, y0, z0, r0, x1, y1, z1, r1, length, zoom, turn = shapes[part]
        half_width, _, flatness, cap, shade, pattern, along, across = looks[part]
        if min(z0, z1) < 200:
            continue
        span = np.hypot(x1 - x0, y1 - y0) + 1e-6
        ax, ay, reach = (x1 - x0 + 1e-6) / span, (y1 - y0) / span, max(r0, r1) + softness
        squash = 1 / (cap + (1 - cap) * np.sqrt(max(1 - (span / (length * zoom + 1e-6)) ** 2, 0.0)) * flatness)
        for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach) + 1, image.shape[0])):
            for x in range(max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach) + 1, image.shape[1])):
                side = (y - y0) * ax - (x - x0) * ay
                if abs(side) > reach:
                    continue
                run = (x - x0) * ax + (y - y0) * ay
                share = min(max(run / span, 0.0), 1.0)
                radius, beyond = r0 + (r1 - r0) * share, (run - share * span) * squash
                distance = np.sqrt(side * side + beyond * beyond)
                cover = min((radius - distance) / softness + 0.5, 1.0)
                if cover <= 0:
                    continue
                bulge = np.sqrt(max(1 - (distance / radius) ** 2, 0.0))
                depth = z0 + (z1 - z0) * share - bulge * radius / zoom * flatness
                cover *= min(max((nearest[y, x] - depth) * zoom / softness + 0.5, 0.0), 1.0)
                if cover <= 0:
                    continue
                lit = (side * (light_y * ax - light_x * ay) + beyond * cap * (light_x * ax + light_y * ay)) / radius
                lit = ambient + (1 - ambient) * min(max(lit + bulge * light_z, 0.0), 1.0)
                u, v = (share * length + beyond / zoom) / along, (side / zoom + turn * half_width) / across
                spot = 1 + pattern / 4 * _weave(weave, u + 5 * part, v + 11 * part)
                image[y, x] += cover * (min(shade * spot**4, 1.2) * lit - image[y, x])
                if cover > 0.5:
                    nearest[y, x] = depth
