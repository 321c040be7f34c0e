"""Pixels that fire all through a recording, far more often than those around them."""

from itertools import pairwise

import numpy as np
from numba import njit

from tore_core.parameters import Number
from tore_core.recording.recording import Recording

FACTOR = Number("factor", "Factor", 5.0, "How many times as busy as its neighbours a hot pixel is.", 1.5, 1000)

SLICES = 32
SLICE_EVENTS = 1 << 18  # only so many are read from each slice of time, however long the recording is
STEADY_SLICES = 8  # something that passes by fires a pixel in fewer
CHANCE_COUNT = 3  # added to the neighbours' count, so that a few events among silent pixels are not hot
RADIUS = 2


def hot_pixels(recording: Recording, factor: float = FACTOR.default) -> np.ndarray:
    """An H×W mask, True where a pixel is hot."""
    return heat(recording) > FACTOR.check(factor)


def heat(recording: Recording) -> np.ndarray:
    """Each steady pixel's count over that of the second busiest pixel near it; 0 for the others.

    Whatever moves, even a dot or the end of a thin line, makes at least two pixels nearby as busy. Comparing with the
    second busiest still finds two hot pixels side by side.
    """
    counts = np.zeros((recording.height + 2 * RADIUS, recording.width + 2 * RADIUS), np.int32)
    slices = np.zeros((recording.height, recording.width), np.uint32)  # one bit for each slice with an event
    start, duration = recording.start, recording.end - recording.start
    edges = [recording.position(start + duration * index // SLICES) for index in range(SLICES + 1)]
    for index, (first, last) in enumerate(pairwise(edges)):
        for events in recording.chunks(first, min(last, first + SLICE_EVENTS)):
            _count(events.x, events.y, 1 << index, counts, slices)
    return _compare(counts, np.bitwise_count(slices) >= STEADY_SLICES)


@njit(nogil=True, cache=True)
def _count(x: np.ndarray, y: np.ndarray, bit: int, counts: np.ndarray, slices: np.ndarray) -> None:
    for i in range(len(x)):
        counts[y[i] + RADIUS, x[i] + RADIUS] += 1
        slices[y[i], x[i]] |= bit


@njit(nogil=True, cache=True)
def _compare(counts: np.ndarray, steady: np.ndarray) -> np.ndarray:
    ratios = np.zeros(steady.shape, np.float32)
    for y in range(steady.shape[0]):
        for x in range(steady.shape[1]):
            if not steady[y, x]:
                continue
            busiest = second = 0
            for dy in range(2 * RADIUS + 1):
                for dx in range(2 * RADIUS + 1):
                    count = 0 if dy == RADIUS and dx == RADIUS else counts[y + dy, x + dx]
                    second = max(second, min(busiest, count))
                    busiest = max(busiest, count)
            ratios[y, x] = counts[y + RADIUS, x + RADIUS] / (second + CHANCE_COUNT)
    return ratios
