"""Flow as colours, arrows and words."""

import math

import numpy as np

from tore_core.inference.results import Flow
from tore_studio.panels.content import Overlay, Stroke

_ARROWS = 24  # along the sensor's longer side
_HUES = 12
_HEADINGS = ("right", "down right", "down", "down left", "left", "up left", "up", "up right")


def wheel(vx: np.ndarray, vy: np.ndarray) -> np.ndarray:
    """Red, green and blue from 0 to 1, first axis. The hue is the direction; a speed of 0 is grey, and 1 is vivid."""
    speed = np.maximum(np.hypot(vx, vy), np.float32(1e-9))
    turns = np.radians([0, 120, 240])
    along = np.multiply.outer(np.cos(turns), vx / speed) + np.multiply.outer(np.sin(turns), vy / speed)
    return (0.45 + np.minimum(speed, 1) * ((0.55 + 0.75 * along).clip(0, 1) - 0.45)).astype(np.float32)


def top_speed(flow: Flow) -> float:
    """A round speed that nearly all active pixels stay under, so that the scale seldom changes."""
    x, y = flow.active
    fast = max(np.quantile(np.hypot(*flow.values[:, y, x]), 0.95) if len(x) else 0, 1)
    power = 10.0 ** math.floor(math.log10(fast))
    return next(factor * power for factor in (1, 2, 3, 5, 10) if factor * power >= fast)


def speed_words(speed: float) -> str:
    return f"{speed:,.0f} px/s" if speed >= 10 or speed == round(speed) else f"{speed:.2g} px/s"


def velocity_words(vx: float, vy: float) -> str:
    if not (vx or vy):
        return "still"
    return f"{speed_words(math.hypot(vx, vy))} going {_HEADINGS[round(math.atan2(vy, vx) / (math.pi / 4)) % 8]}"


def arrows(flow: Flow, top: float | None = None) -> list[Stroke]:
    """One from the middle of the active pixels in each square of a grid. At `top_speed` it is as long as a square."""
    (x, y), (height, width) = flow.active, flow.values.shape[1:]
    side = max(math.ceil(max(width, height) / _ARROWS), 4)
    squares = y // side * -(-width // side) + x // side
    counts = np.bincount(squares)
    busy = counts >= side / 2  # as many as half a thin edge across it has
    x, y = (np.bincount(squares, each)[busy] / counts[busy] for each in (x, y))
    vx, vy = flow.values[:, y.round().astype(np.intp), x.round().astype(np.intp)]
    shaft = (vx + 1j * vy) / (top or top_speed(flow))
    shaft *= side / np.maximum(abs(shaft) / 1.5, 1)
    tail = x + 1j * y - shaft / 2
    shape = np.array([0, 1, 0.68 + 0.2j, complex(np.nan, np.nan), 1, 0.68 - 0.2j, complex(np.nan, np.nan)])
    lines, hues = tail[:, None] + shaft[:, None] * shape, (np.angle(shaft) * _HUES / (2 * np.pi)).round() % _HUES

    def points(chosen: np.ndarray) -> np.ndarray:
        return np.column_stack([chosen.real.ravel(), chosen.imag.ravel()])

    coloured = [Stroke(points(lines[hues == hue]), _colour(2 * np.pi * hue / _HUES), 1.4) for hue in np.unique(hues)]
    return [Stroke(points(lines), "#000000", 3.0, 0.6), *coloured]


def overlay(flow: Flow) -> Overlay:
    def read(x: int, y: int) -> str:
        return velocity_words(*flow.values[:, y, x].tolist())

    return Overlay(arrows(flow), words=[mean_words(flow)], readers=[read])


def mean_words(flow: Flow) -> str:
    return f"mean {speed_words(flow.curves()['speed'])}" if len(flow.active[0]) else "nothing moves"


def _colour(angle: float) -> str:
    return "#" + (wheel(np.cos(angle), np.sin(angle)) * 255).astype(np.uint8).tobytes().hex()
