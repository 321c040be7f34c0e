"""Event frames and event counts."""

import numpy as np
from numba import njit

from tore_core.representations.base import ByPolarity
from tore_core.representations.window import Window, Windowed

_BATCH = 1024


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
            _count(run.x, run.y, run.p, out[None])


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
def _count(x: np.ndarray, y: np.ndarray, p: np.ndarray, out: np.ndarray) -> None:
    """With one plane in `out`, both polarities go into it, signed. A batch's addresses come first, in vectors."""
    planes, height, width = out.shape
    cells, places, signs = out.reshape(-1), np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.float32)
    off_plane, row = np.uint32((planes - 1) * height * width), np.uint32(width)
    off_sign = np.float32(1 if planes == 2 else -1)
    for begin in range(0, len(x), _BATCH):
        xs, ys, ps = x[begin : begin + _BATCH], y[begin : begin + _BATCH], p[begin : begin + _BATCH]
        for i in range(len(xs)):
            places[i] = np.uint32(ys[i] * row) + xs[i] + (np.uint32(0) if ps[i] else off_plane)
            signs[i] = np.float32(1) if ps[i] else off_sign
        for i in range(len(xs)):
            cells[places[i]] += signs[i]
