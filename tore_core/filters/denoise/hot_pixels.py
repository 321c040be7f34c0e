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
LEARNING = 2_000_000  # µs of a stream that it takes


def hot_pixels(recording: Recording, factor: float = FACTOR.default) -> np.ndarray:
    """An H×W mask, True where a pixel is hot in just these events."""
    return measure_heat(recording) > FACTOR.check(factor)


def heat_stage(recording: Recording) -> int | None:
    """Snapshots have the same `heat` while this is the same. None for a stream that is still too short."""
    if recording.live:
        return 0 if recording.end - recording.origin >= LEARNING else None
    return 0 if recording.complete else recording.stop.bit_length() + 1


def heat(recording: Recording) -> np.ndarray:
    """`measure_heat`, kept. A stream's is 0 until it is learned once, and a loading file's is learned as it doubles."""
    if (stage := heat_stage(recording)) is None:
        return np.zeros((recording.height, recording.width), np.float32)
    if not recording.live:
        return recording.cache.get(("heat", stage), lambda: measure_heat(recording))
    if "heat" not in recording.cache.fixed:
        recording.cache.fixed.setdefault("heat", measure_heat(recording))
    return recording.cache.fixed["heat"]


def measure_heat(recording: Recording) -> np.ndarray:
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
