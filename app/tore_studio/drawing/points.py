"""Draws a cloud of points. A software renderer of OpenGL takes many times as long, and vispy is slow to import."""

import numpy as np
from numba import njit
from PySide6.QtGui import QImage

from tore_studio.drawing import colours, pen
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.theme import Theme
from tore_studio.panels.content import Scene

_AT_ONCE = 1024  # points are projected in runs, which the compiler vectorises
_NONE = 2**31 - 1


def is_only_points(scene: Scene) -> bool:
    return scene.points is not None and scene.edges is None and scene.heights is None and scene.plane is None


def draw_points(scene: Scene, camera: Camera, scale: float, theme: Theme) -> QImage:
    """As `Space.draw` does: each is a square, and each pixel shows the nearest."""
    assert scene.points is not None
    width, height = max(1, round(camera.area.width() * scale)), max(1, round(camera.area.height() * scale))
    to_pixels = np.array([[width / 2, 0, 0, width / 2], [0, -height / 2, 0, height / 2], [0, 0, 1, 0]])
    table = colours.palette(scene.palette, theme) if scene.palette else colours.table(scene.colours)
    pixels, size = np.full((height, width), _NONE, np.int32), np.float32(max(1.0, scene.point_size * scale))
    points = np.ascontiguousarray(scene.points, np.float32).reshape(-1)
    scratch = np.empty(_AT_ONCE, np.int32), np.empty((2, 2, _AT_ONCE), np.int32)
    _draw(points, (to_pixels @ camera.matrix).astype(np.float32), size, table, *scratch, pixels.ravel(), width, height)
    return pen.image_of(pixels, QImage.Format.Format_ARGB32_Premultiplied).copy()


@njit(nogil=True, cache=True, error_model="numpy")
def _draw(
    points: np.ndarray,
    matrix: np.ndarray,
    size: np.float32,
    table: np.ndarray,
    keys: np.ndarray,
    spans: np.ndarray,
    nearest: np.ndarray,
    width: int,
    height: int,
) -> None:
    """A point's key is its depth, in 23 bits, and then its colour. Each pixel keeps the least, with no branch.

    At the end, colours take the keys' place in `nearest`.
    """
    side, last = np.int32(np.ceil(size)), np.float32(len(table) - 1)
    for first in range(0, len(points), 4 * _AT_ONCE):
        run = points[first : first + 4 * _AT_ONCE]
        a, b, c, d = matrix[2, 0], matrix[2, 1], matrix[2, 2], matrix[2, 3]
        for i in range(len(run) // 4):
            depth = a * run[4 * i] + b * run[4 * i + 1] + c * run[4 * i + 2] + d
            level = min(max(run[4 * i + 3] * np.float32(len(table)), np.float32(0)), last)
            keys[i] = np.int32((depth + np.float32(1)) * np.float32(1 << 22)) << 8 | np.int32(level)
        for axis in range(len(spans)):
            _cover(run, matrix[axis], size, height if axis else width, keys, spans[axis, 0], spans[axis, 1])
        for down in range(side):
            for along in range(side):
                for i in range(len(run) // 4):
                    row, column = (
                        min(spans[1, 0, i] + down, spans[1, 1, i]),
                        min(spans[0, 0, i] + along, spans[0, 1, i]),
                    )
                    at = np.uint64(row * width + column)
                    nearest[at] = min(nearest[at], keys[i])
    for i in range(len(nearest)):
        nearest[i] = np.int32(table[nearest[i] & 255]) if nearest[i] != _NONE else np.int32(0)


@njit(inline="always")
def _cover(
    run: np.ndarray, row: np.ndarray, size: np.float32, length: int, keys: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Along one axis, the first and last pixel whose middle each point covers. One that lies outside loses its key."""
    a, b, c, d = row[0], row[1], row[2], row[3]
    half, zero, end = np.float32(0.5), np.float32(0), np.float32(length - 1)
    for i in range(len(run) // 4):
        middle = a * run[4 * i] + b * run[4 * i + 1] + c * run[4 * i + 2] + d
        inside = (middle >= zero) & (middle <= np.float32(length))  # and not NaN
        start = (middle if inside else zero) - size * half - half
        low[i] = np.int32(min(max(np.ceil(start), zero), end))
        high[i] = np.int32(min(max(np.ceil(start + size) - np.float32(1), zero), end))
        keys[i] = keys[i] if inside else np.int32(_NONE)
