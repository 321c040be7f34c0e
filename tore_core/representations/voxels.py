"""Events shared out between bins of time: voxel grids (Zhu et al. 2019) and spike tensors (Gehrig et al. 2019)."""

from dataclasses import replace

import numpy as np
from numba import njit

from tore_core.intrinsics import prefetch
from tore_core.parameters import Choice, Integer
from tore_core.representations.base import POLARITIES, Stack, numbered
from tore_core.representations.window import COUNT, WINDOW, Window, Windowed
from tore_core.threads import split

BINS = Integer("bins", "Bins", 5, "How many moments, evenly spaced over the window, events are shared between.", 1, 64)
SPAN = Choice(
    "span",
    "Bins cover",
    "window",
    "What the bins cover: the whole window, or its first event to its last, as in E2VID.",
    {"window": "The whole window", "events": "First to last event"},
)
MEASUREMENT = Choice(
    "measurement",
    "Measurement",
    "time",
    "What each event adds: its time, from 0 at the window's start to 1 now, or 1.",
    {"time": "Time", "count": "Count"},
)
KERNEL = Choice(
    "kernel",
    "Kernel",
    "triangle",
    "Triangle shares an event between the two nearest bins. Exponential adds it to later bins, fading by 1/e a bin.",
    {"triangle": "Triangle", "exponential": "Exponential"},
)
_BATCH = 2048
_LOOK_AHEAD = 96
_NEAR_PIXELS = 1 << 17  # two bins of no more stay in the processor's cache, where prefetching only costs time


class VoxelGrid(Windowed):
    """`(B, H, W)`: each event's sign, shared between the two nearest bins."""

    name = "voxel_grid"
    help = "Each event's sign, shared between the two nearest of several bins of time."
    parameters = (WINDOW, COUNT, BINS, SPAN)
    signed = True
    unit = "events"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values["bins"], self.recording.height, self.recording.width

    def arrange(self, array: np.ndarray) -> Stack:
        return Stack(array[None], ("",), numbered("bin ", len(array)))

    def _add(self, window: Window, out: np.ndarray) -> None:
        if self.values["span"] == "events":
            window = window.tightened()
        _triangle(window, False, out[None])


class Est(Windowed):
    """`(2, B, H, W)`: per polarity, a measurement of each event times a kernel in time."""

    name = "est"
    title = "Event spike tensor"
    help = "Per polarity, each event's time (or 1) spread over bins of time by a kernel."
    parameters = (WINDOW, COUNT, replace(BINS, default=9), MEASUREMENT, KERNEL)

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, self.values["bins"], self.recording.height, self.recording.width

    def arrange(self, array: np.ndarray) -> Stack:
        return Stack(array, POLARITIES, numbered("bin ", array.shape[1]))

    def _add(self, window: Window, out: np.ndarray) -> None:
        timed = self.values["measurement"] == "time"
        if self.values["kernel"] == "triangle":
            _triangle(window, timed, out)
            return
        for run in window.runs():
            _add_to_next(*run.columns, window.start, window.duration, timed, out)
        for later in range(1, out.shape[1]):
            out[:, later] += out[:, later - 1] * np.float32(np.exp(-1))


def _triangle(window: Window, timed: bool, out: np.ndarray) -> None:
    """Threads share out the bins, not the events, so that every cell is summed in the events' order."""
    bins, start, duration = out.shape[1], window.start, window.duration

    def position(bin_: int, side: int) -> int:
        """A little to one side of the bin, for rounding."""
        return window.recording.position(start + duration * bin_ // (bins - 1) + side * (duration // 1024 + 1))

    def fill(low: int, high: int) -> None:
        first = position(low - 1, -1) if low else window.first
        last = position(high, 1) if high < bins else window.last
        for run in unmasked.within(first, last).runs():
            _share(*run.columns, start, duration, timed, out, low, high)

    with window.unmasked(out) as unmasked:
        split(fill, bins, window.parts)


@njit(nogil=True, cache=True)
def _share(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    start: int,
    duration: int,
    timed: bool,
    out: np.ndarray,
    low: int,
    high: int,
) -> None:
    """Add what falls to bins `[low, high)`. With one plane in `out`, both polarities go into it, signed."""
    planes, bins, height, width = out.shape
    cells, scale, pixels, row = out.reshape(-1), 1 / duration, np.uint32(height * width), np.uint32(width)
    off_plane, off_sign = np.uint32((planes - 1) * bins * pixels), np.float32(1 if planes == 2 else -1)
    places, earlier = np.zeros(_BATCH + _LOOK_AHEAD, np.uint32), np.empty(_BATCH, np.int32)
    nearer, later = np.empty(_BATCH, np.float32), np.empty(_BATCH, np.float32)
    for begin in range(0, len(t), _BATCH):  # a batch's arithmetic comes first, in vectors
        batch = slice(begin, begin + _BATCH)
        ts, xs, ys, ps = t[batch], x[batch], y[batch], p[batch]
        for i in range(len(ts)):
            u = _as_float(ts[i] - start) * scale
            sign = np.float32(1) if ps[i] else off_sign  # read only where needed, it would rule out AVX2's vectors
            earlier[i] = before = min(np.int32(u * (bins - 1)), np.int32(max(bins - 2, 0)))
            value = np.float32(u) if timed else sign
            later[i] = share = value * np.float32(min(u * (bins - 1) - before, 1.0))
            nearer[i] = value - share
        for i in range(len(ts)):
            places[i] = np.uint32(earlier[i]) * pixels + ys[i] * row + xs[i] + (np.uint32(0) if ps[i] else off_plane)
        for onward in range(min(bins - 1, 1), -1, -1):  # a bin hears from the events before it first
            shares, target = later if onward else nearer, cells[onward * pixels :]
            for j in range(_count_below(earlier, len(ts), low - onward), _count_below(earlier, len(ts), high - onward)):
                if pixels > _NEAR_PIXELS:
                    prefetch(t, begin + _BATCH + np.int64(j))
                    prefetch(target, places[j + np.uint64(_LOOK_AHEAD)])
                target[places[j]] += shares[j]


@njit(forceinline=True)
def _as_float(value: int) -> float:
    """In two halves, as only AVX-512 converts a vector of 64-bit numbers. It must lie within ±2⁶²."""
    return np.int32(value >> 31) * 2.0**31 + np.int32(value & 0x7FFFFFFF)


@njit(forceinline=True)
def _count_below(values: np.ndarray, length: int, limit: int) -> np.uint64:
    count = np.int32(0)
    for i in range(length):
        count = np.int32(count + (values[i] < np.int32(limit)))
    return np.uint64(count)


@njit(nogil=True, cache=True, error_model="numpy")
def _add_to_next(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, start: int, duration: int, timed: bool, out: np.ndarray
) -> None:
    """The exponential kernel's value at the first bin that is not before the event."""
    for i in range(len(t)):
        place = float(t[i] - start) * (out.shape[1] - 1) / duration  # exact for an event that lies on a bin
        following = np.ceil(place)
        value = (t[i] - start) / duration if timed else 1.0
        out[np.uint8(p[i] ^ 1), np.uint64(following), y[i], x[i]] += value * np.exp(np.float32(place - following))
