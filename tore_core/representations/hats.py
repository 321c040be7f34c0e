"""Histograms of averaged time surfaces (Sironi et al. 2018)."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from tore_core.errors import ParameterError
from tore_core.parameters import Integer
from tore_core.representations.base import POLARITIES, Stack
from tore_core.representations.decay import DECAY
from tore_core.representations.window import COUNT, WINDOW, Window, Windowed
from tore_core.threads import split

CELL = Integer("cell", "Cell", 10, "The side, in pixels, of the squares that each get one histogram.", 2, 64)
RADIUS = Integer("radius", "Radius", 3, "How many pixels an event's local surface reaches in each direction.", 0, 16)

_EVENTS_PER_THREAD = 1 << 14
_LARGEST_EXPONENT = 300.0  # far inside what a float64 holds


class Hats(Windowed):
    """`(cells, 2, 2r + 1, 2r + 1)`, the cells row by row: the mean of the local time surfaces of a cell's events.

    An event's surface sums `exp(−age / decay)` over itself and the earlier events of its cell and polarity.
    """

    name = "hats"
    title = "HATS"
    help = "For each cell of the sensor, the mean of the local time surfaces around its events."
    parameters = (WINDOW, COUNT, CELL, RADIUS, DECAY)

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        if values["radius"] >= values["cell"]:
            raise ParameterError(f"The radius ({values['radius']}) must be smaller than the cell ({values['cell']}).")
        return values

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of cells. Those at the right and the bottom may be cut short."""
        cell = self.values["cell"]
        return -(-self.recording.height // cell), -(-self.recording.width // cell)

    @property
    def shape(self) -> tuple[int, ...]:
        side = 2 * self.values["radius"] + 1
        return self.grid[0] * self.grid[1], 2, side, side

    def arrange(self, array: np.ndarray) -> Stack:
        """Each histogram is drawn over its cell."""
        (rows, columns), side = self.grid, array.shape[-1]
        mosaics = array.reshape(rows, columns, 2, side, side).transpose(2, 0, 3, 1, 4)
        return Stack(mosaics.reshape(1, 2, rows * side, -1), ("",), POLARITIES, self.values["cell"] / side)

    def _add(self, window: Window, out: np.ndarray) -> None:
        cell, planes = self.values["cell"], (*self.grid, 2)
        memory, origins = np.zeros((*planes, cell, cell)), np.full(planes, window.start)
        sums, counts = np.zeros(planes + out.shape[2:]), np.zeros(planes, np.int64)
        for run in window.runs():
            add = partial(_add_surfaces, *run.columns, self.values["decay"], memory, origins, sums, counts)
            split(add, self.grid[0], 1 + len(run) // _EVENTS_PER_THREAD)
        np.divide(sums, np.maximum(counts, 1)[..., None, None], out=out.reshape(sums.shape))


@njit(nogil=True, cache=True, error_model="numpy")
def _add_surfaces(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    decay: int,
    memory: np.ndarray,
    origins: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    """`memory` sums `exp((time − origin) / decay)`, so one factor fades all of a cell's earlier events at once."""
    cell, side = memory.shape[-1], sums.shape[-1]
    radius = side // 2
    earlier, total = memory.reshape(-1), sums.reshape(-1)
    for i in range(len(t)):
        if not top * cell <= y[i] < bottom * cell:
            continue
        row, inner_y = divmod(np.int64(y[i]), cell)
        column, inner_x = divmod(np.int64(x[i]), cell)
        plane = row, column, 1 - np.int64(p[i])
        number = (row * counts.shape[1] + column) * 2 + plane[2]
        exponent = (t[i] - origins[plane]) / decay
        if exponent > _LARGEST_EXPONENT:
            earlier[number * cell * cell : (number + 1) * cell * cell] *= np.exp(-exponent)
            origins[plane], exponent = t[i], 0.0
        weight = np.exp(exponent)
        fading = 1 / weight
        earlier[(number * cell + inner_y) * cell + inner_x] += weight
        counts[plane] += 1
        left, right = max(inner_x - radius, 0), min(inner_x + radius + 1, cell)
        for near_y in range(max(inner_y - radius, 0), min(inner_y + radius + 1, cell)):
            source = np.uint64((number * cell + near_y) * cell + left)
            target = np.uint64((number * side + near_y - inner_y + radius) * side + left - inner_x + radius)
            for step in range(np.uint64(right - left)):
                total[target + np.uint64(step)] += earlier[source + np.uint64(step)] * fading
