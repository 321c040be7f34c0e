"""The sensor's background activity, from the events that have no neighbour."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from tore_core.recording.recording import Recording

ALONE = 2_000  # µs either side in which none of the eight neighbours fires
SLICES, SLICE_EVENTS = 16, 1 << 17  # what is read, however long the recording is
_TILE = 16


@dataclass(frozen=True)
class Noise:
    """`x`, `y` and `t` are where and when lone events are commonest."""

    rate: float  # events a second at each pixel
    x: int
    y: int
    t: int


def measure_noise(recording: Recording, hot: np.ndarray) -> Noise:
    """By the quieter parts of the sensor, as slow edges make lone events too. Above about 30 a second it reads low."""
    lone, seconds, worst = np.zeros(hot.shape, np.int32), 0.0, (-1.0, recording.end)
    length = recording.end - recording.start
    slices = min(max(length // (25 * ALONE), 1), SLICES)
    for start, end in pairwise(recording.start + length * index // slices for index in range(slices + 1)):
        first, last = recording.positions(start, end)
        if last - first > SLICE_EVENTS:  # the stretch must still be longer than an event's surroundings
            last = min(
                max(first + SLICE_EVENTS, recording.position(start + 3 * ALONE)), first + 16 * SLICE_EVENTS, last
            )
            end = recording.time_at(last - 1)
        if (inner := end - start - 2 * ALONE) > 0:
            events = recording.run(first, last).events.contiguous()
            count = _count_lone(events.t, events.x, events.y, hot, start + ALONE, end - ALONE, lone)
            seconds, worst = seconds + inner / 1e6, max(worst, (count / inner, end))
    rows, columns = (np.linspace(0, side, max(side // _TILE, 1) + 1).astype(int) for side in hot.shape)
    tiles = np.add.reduceat(np.add.reduceat(lone, rows[:-1], 0), columns[:-1], 1)
    rates = tiles / np.outer(np.diff(rows), np.diff(columns)) / (seconds or 1)
    rate = measured = float(np.quantile(rates, 0.25))
    for _ in range(8):  # noise is its own neighbour now and then
        rate = measured * np.exp(min(16e-6 * ALONE * rate, 1))
    row, column = np.unravel_index(rates.argmax(), rates.shape)
    return Noise(float(rate), int(columns[column : column + 2].mean()), int(rows[row : row + 2].mean()), worst[1])


@njit(nogil=True, cache=True)
def _count_lone(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, hot: np.ndarray, start: int, end: int, counts: np.ndarray
) -> int:
    alone = np.ones(len(t), np.bool_)
    for direction in (1, -1):
        beside = np.full((hot.shape[0] + 2, hot.shape[1] + 2), -ALONE - 1, np.int64)
        for step in range(len(t)):
            i = step if direction > 0 else len(t) - 1 - step
            row, column, now = y[i] + 1, x[i] + 1, abs(t[i] - t[0 if direction > 0 else -1])
            own = beside[row, column]
            alone[i] &= now - own > ALONE
            if not hot[y[i], x[i]]:
                for near in range(row - 1, row + 2):
                    beside[near, column - 1] = beside[near, column] = beside[near, column + 1] = now
                beside[row, column] = own
    total = 0
    for i in range(len(t)):
        counted = alone[i] & (start <= t[i] < end) & ~hot[y[i], x[i]]
        counts[y[i], x[i]] += counted
        total += counted
    return total
