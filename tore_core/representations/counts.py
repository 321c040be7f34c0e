"""Event frames and event counts."""

import numpy as np
from numba import njit

from tore_core.representations.base import ByPolarity
from tore_core.representations.window import Window, Windowed


class EventFrame(Windowed):
    """`(H, W)`: each pixel's ON events less its OFF events."""

    name = "event_frame"
    help = "Each pixel's ON events less its OFF events in the window."
    signed = whole = True
    unit = "events"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    def _add(self, window: Window, out: np.ndarray) -> None:
        for run in window.runs():
            _sum_signs(run.x, run.y, run.p, out)


class EventCount(Windowed, ByPolarity):
    """`(2, H, W)`: how many ON events and how many OFF events each pixel has."""

    name = "event_count"
    help = "How many ON and how many OFF events each pixel has in the window."
    whole = True
    unit = "events"

    def _add(self, window: Window, out: np.ndarray) -> None:
        for run in window.runs():
            _count(run.x, run.y, run.p, out)


@njit(nogil=True, cache=True)
def _sum_signs(x: np.ndarray, y: np.ndarray, p: np.ndarray, out: np.ndarray) -> None:
    signs = np.array([-1, 1], np.float32)
    for i in range(len(x)):
        out[y[i], x[i]] += signs[p[i]]


@njit(nogil=True, cache=True)
def _count(x: np.ndarray, y: np.ndarray, p: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(x)):
        out[np.uint8(p[i] ^ 1), y[i], x[i]] += np.float32(1)
