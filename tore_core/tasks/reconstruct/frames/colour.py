"""Carries the frames' colour onto a grey picture, along the motion."""

import numpy as np

from tore_core.recording.frames import LUMA
from tore_core.tasks.reconstruct.frames.images import by_rows, kernel, place_on

_BLACK = np.float32(0.05)  # added to both sides of a tint's ratio, as colour is mostly noise in the dark


def tints(levels: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """H×W×2: red and blue over grey."""
    return np.dstack([(levels[..., channel] + _BLACK) / (grey + _BLACK) for channel in (0, 2)])


def paint(grey: np.ndarray, both: list[np.ndarray], back: list, on: list, lateness: np.ndarray) -> np.ndarray:
    """H×W×3, from two frames' `tints`, the offsets into each, and the share of the second."""
    return by_rows(_paint, np.empty((*grey.shape, 3), np.float32), grey, *both, (*back, *on), lateness)


@kernel
def _paint(
    out: np.ndarray,
    first: int,
    last: int,
    grey: np.ndarray,
    early: np.ndarray,
    late: np.ndarray,
    offsets: tuple,
    lateness: np.ndarray,
) -> None:
    (height, width), (back_x, back_y, on_x, on_y), black, white = grey.shape, offsets, np.float32(0), np.float32(1)
    for y in range(first, last):
        for x in range(width):
            red, blue = _tint(early, *place_on(x, back_x[y, x], width), *place_on(y, back_y[y, x], height))
            late_red, late_blue = _tint(late, *place_on(x, on_x[y, x], width), *place_on(y, on_y[y, x], height))
            level, share = grey[y, x], lateness[y, x]
            red = (level + _BLACK) * (red + share * (late_red - red)) - _BLACK
            blue = (level + _BLACK) * (blue + share * (late_blue - blue)) - _BLACK
            out[y, x, 0], out[y, x, 2] = min(max(red, black), white), min(max(blue, black), white)
            out[y, x, 1] = min(max((level - LUMA[0] * red - LUMA[2] * blue) / LUMA[1], black), white)


@kernel
def _tint(image: np.ndarray, left: np.uint32, u: np.float32, top: np.uint32, v: np.float32) -> tuple:
    right, bottom, one = left + np.uint32(u > 0), top + np.uint32(v > 0), np.float32(1)
    a, b, c, d = (one - u) * (one - v), u * (one - v), (one - u) * v, u * v
    return (
        a * image[top, left, 0] + b * image[top, right, 0] + c * image[bottom, left, 0] + d * image[bottom, right, 0],
        a * image[top, left, 1] + b * image[top, right, 1] + c * image[bottom, left, 1] + d * image[bottom, right, 1],
    )
