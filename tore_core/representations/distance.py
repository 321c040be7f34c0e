"""Distance surfaces (Almatrafi, Baldwin, Aizawa and Hirakawa 2020)."""

import math
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from tore_core.recording.recording import Recording
from tore_core.representations.window import Window, Windowed
from tore_core.threads import split

_FAR = 1 << 15  # more than any sensor's diagonal
_PIXELS_PER_THREAD = 1 << 18


class DistanceSurface(Windowed):
    """`(H, W)`: the exact Euclidean distance to the nearest pixel with an event; the diagonal if there is none."""

    name = "distance_surface"
    help = "How far each pixel is from the nearest one with an event in the window."
    unit = "px"

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        self.empty = float(np.float32(math.hypot(recording.width, recording.height)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    def _add(self, window: Window, out: np.ndarray) -> None:
        vertical = np.full(out.shape, _FAR, np.uint16)
        for run in window.runs():
            _mark(run.x, run.y, vertical)
        _along_columns(vertical)
        split(partial(_along_rows, vertical, self.empty, out), len(out), 1 + out.size // _PIXELS_PER_THREAD)


@njit(nogil=True, cache=True)
def _mark(x: np.ndarray, y: np.ndarray, vertical: np.ndarray) -> None:
    for i in range(len(x)):
        vertical[y[i], x[i]] = 0


@njit(nogil=True, cache=True)
def _along_columns(vertical: np.ndarray) -> None:
    last = len(vertical) - 1
    for step in range(2 * last):  # down, then up
        row, previous = vertical[last - abs(last - step - 1)], vertical[last - abs(last - step)]
        for x in range(len(row)):
            row[x] = min(row[x], np.uint16(previous[x] + 1))


@njit(nogil=True, cache=True, error_model="numpy")
def _along_rows(vertical: np.ndarray, empty: float, out: np.ndarray, top: int, bottom: int) -> None:
    """The lower envelope of one parabola for each column (Felzenszwalb and Huttenlocher 2012), in whole numbers."""
    width = out.shape[1]
    columns, heights = np.empty(width, np.int64), np.empty(width, np.int64)  # height: at x = 0
    nearest = np.empty(width + 1, np.int32)
    for y in range(top, bottom):
        row, distances, count = vertical[y], out[y], 0
        for x in range(width):
            if row[x] == _FAR:
                continue
            height = np.int64(row[x]) ** 2 + x * x
            while count > 1:
                a, b = np.uint64(count - 2), np.uint64(count - 1)
                if (height - heights[b]) * (columns[b] - columns[a]) > (heights[b] - heights[a]) * (x - columns[b]):
                    break
                count -= 1
            columns[np.uint64(count)], heights[np.uint64(count)] = x, height
            count += 1
        if not count:
            distances[:] = empty
            continue
        # Marking where each parabola takes over, then carrying the marks along, needs no unpredictable branch.
        nearest[:] = columns[0]
        for k in range(1, count):
            crossing = (heights[k] - heights[k - 1]) / (2 * (columns[k] - columns[k - 1]))
            nearest[np.uint64(min(max(np.ceil(crossing), 0), width))] = columns[k]
        column = 0
        for x in range(width):
            column = max(column, nearest[x])
            distances[x] = (x - column) ** 2 + np.int64(row[np.uint64(column)]) ** 2
        for x in range(width):
            distances[x] = np.sqrt(distances[x])
