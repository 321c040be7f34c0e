"""The latest event times of every pixel and polarity, and the kernels that fill and read them.

Kernels that call one another stay in this file: Numba's cache misses an edit to a callee elsewhere.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numba import njit

from tore_core.intrinsics import LANES, LINE, pack_lanes, prefetch, shift_in
from tore_core.recording.events import Events
from tore_core.representations.history.logs import deal_logs, scaled_log
from tore_core.threads import CORES, split

# 32-bit slots halve the memory traffic, and tell apart ages up to twice this many microseconds.
SHORT_HISTORY = 1 << 28
_THREADED_SLOTS = 1 << 20
_THREADED_EVENTS = 1 << 17
_BATCH = 2048
_LOOK_AHEAD = 64
_TILE = 1024  # pixels, whose slots stay in the cache while they are dealt to four layers at a time
_FAST = {"contract", "nnan", "nsz"}


@dataclass(frozen=True)
class Layout:
    """The size and type of a FIFO. Few depths exist, so that kernels and checkpoints serve several values of K."""

    height: int
    width: int
    depth: int
    bits: int

    @classmethod
    def holding(cls, height: int, width: int, k: int, history: int) -> "Layout":
        return cls(height, width, max(4, 1 << (k - 1).bit_length()), 32 if history <= SHORT_HISTORY else 64)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return 2, self.height, self.width, self.depth

    @property
    def size(self) -> int:
        return 2 * self.height * self.width * self.depth

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"int{self.bits}")

    @property
    def horizon(self) -> int:
        """Ages from here on cannot be told from an empty slot."""
        return 1 << (self.bits - 3)

    def origin(self, latest: int) -> int:
        """What slots count from once the event at `latest` is in: a multiple of two horizons."""
        return latest - latest % (2 * self.horizon)


@dataclass(frozen=True)
class LogScale:
    """`clip(log(age + 1) − offset, low, high)`."""

    offset: float
    low: float
    high: float

    @property
    def terms(self) -> tuple[np.float32, np.float32, np.float32]:
        return np.float32(self.offset), np.float32(self.low), np.float32(self.high)


_UNCLIPPED = LogScale(0, -100, 100)


class Fifo:
    """`slots[polarity, y, x]` holds times less `origin`, ON first and newest first. One pixel is one cache line."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.slots = np.empty(layout.shape, layout.dtype)
        self.origin: int | None = None
        self._last_read: tuple | None = None  # time, shape and scale, while the slots have not changed since
        self._logs: np.ndarray | None = None  # the unclipped log ages of that reading
        self.depth = (0,) * layout.depth  # a tuple's length is a compile-time constant, so the loops unroll
        self.clear()

    @property
    def nbytes(self) -> int:
        logs = self._logs
        return self.slots.nbytes + (0 if logs is None else logs.nbytes)

    def clear(self) -> None:
        self.slots.fill(-self.layout.horizon)
        self.origin = self._last_read = None

    def restore(self, slots: np.ndarray, latest: int) -> None:
        """Take a copy of the slots as they stood once the event at `latest` was in."""
        split(lambda a, b: np.copyto(self.slots[a:b], slots[a:b]), 2, self._parts(self.slots.size))
        self.resume(latest)

    def resume(self, latest: int) -> None:
        """The same, where the caller has filled the slots."""
        self.origin, self._last_read = self.layout.origin(latest), None

    def push(self, events: Events) -> None:
        """Add events, none of them earlier than those already in."""
        if not len(events):
            return
        layout, origin = self.layout, self.move_origin(int(events.t[-1]))
        fifo = self.slots.reshape(-1), self.depth, layout.height, layout.width
        push = partial(_push, *fifo, *events.read_only().columns, origin, -layout.horizon)
        # Every thread reads every event, so more than a few gain nothing.
        split(push, layout.height, 4 if len(events) >= _THREADED_EVENTS else 1)

    def move_origin(self, latest: int) -> int:
        horizon, origin = self.layout.horizon, self.layout.origin(latest)
        if self.origin is not None and origin != self.origin:
            shift = min(origin - self.origin, 3 * horizon)
            np.maximum(self.slots, shift - horizon, out=self.slots)
            self.slots -= shift
        self.origin, self._last_read = origin, None
        return origin

    def read(self, t: int, scale: LogScale, out: np.ndarray) -> None:
        """Write the scaled ages at `t` into a contiguous float32 `(2, K, H, W)` array."""
        last, self._last_read = self._last_read, (t, out.shape, scale)
        if last is None or last[:2] != (t, out.shape):
            self._logs = None
        elif self._logs is None and last[2] != scale:  # τ or τ′ is being moved: from now on only the clipping is redone
            logs = np.empty_like(out)
            self._read(t, _UNCLIPPED, logs)
            self._logs = logs
        if self._logs is None:
            self._read(t, scale, out)
        else:
            split(
                partial(_clip, self._logs.reshape(-1), scale.terms, out.reshape(-1)),
                out.size,
                self._parts(out.size // 4),
            )

    def _read(self, t: int, scale: LogScale, out: np.ndarray) -> None:
        pixels = self.layout.height * self.layout.width
        fifo, layers = (self.slots.reshape(-1), self.depth, self.now(t)), out.reshape(2, -1, pixels)
        split(partial(_read, *fifo, scale.terms, layers), pixels, self._parts(out.size))

    def pixel_ages(self, t: int, x: int, y: int) -> np.ndarray:
        """`(2, depth)` exact ages of one pixel; infinite where a slot is empty."""
        ages = int(self.now(t)) - self.slots[:, y, x].astype(np.float64)
        return np.where(ages < self.layout.horizon, ages, np.inf)

    def now(self, t: int) -> np.integer:
        """`t` as the slots count it: less a slot, it is that slot's age."""
        # Held at three horizons: every slot has then expired, and no age overflows.
        elapsed = 0 if self.origin is None else min(t - self.origin, 3 * self.layout.horizon - 1)
        return self.layout.dtype.type(elapsed)

    @property
    def parts(self) -> int:
        """How many threads should share the reading of it."""
        return self._parts(self.slots.size)

    @staticmethod
    def _parts(slots: int) -> int:
        return CORES if slots >= _THREADED_SLOTS else 1


@njit(nogil=True, cache=True)
def _push(
    slots: np.ndarray,
    depth: tuple,
    height: int,
    width: int,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    origin: int,
    empty: int,
    top: int,
    bottom: int,
) -> None:
    """Push the events of rows `[top, bottom)`, a batch at a time: the addresses first, so they can be prefetched."""
    places, times = np.zeros(_BATCH + _LOOK_AHEAD, np.uint32), np.empty(_BATCH, slots.dtype)
    ours, row, off_plane = np.empty(_BATCH, np.uint8), np.uint32(width), np.uint32(height * width)
    for begin in range(0, len(t), _BATCH):
        batch = slice(begin, begin + _BATCH)
        ts, xs, ys, ps = t[batch], x[batch], y[batch], p[batch]
        count = len(ts)
        for i in range(count):
            places[i] = (np.uint32(ys[i] * row) + xs[i] + (np.uint32(0) if ps[i] else off_plane)) * len(depth)
            times[i] = max(ts[i] - origin, empty)
            ours[i] = np.uint16(ys[i] - top) < np.uint16(bottom - top)
        if bottom - top < height:
            ours[count:], count = 0, 0
            for first in range(0, len(ts), LANES):
                pack_lanes(places, ours, first, places, count)
                count = pack_lanes(times, ours, first, times, count)
        stride = _BATCH // max(count, 1)
        for j in range(count):
            prefetch(t, begin + _BATCH + j * stride)
            prefetch(slots, np.uint64(places[j + _LOOK_AHEAD]))
            shift_in(slots, np.uint64(places[j]), depth, times[j])


@njit(nogil=True, cache=True)
def _read(slots: np.ndarray, depth: tuple, now: int, scale: tuple, out: np.ndarray, begin: int, stop: int) -> None:
    """Turn the slots of pixels `[begin, stop)` into layers of log ages."""
    _, layers, pixels = out.shape
    whole = stop - (stop - begin) % LINE
    for polarity in range(2):
        for start in range(begin, whole, _TILE):
            for k in range(0, layers, 4):
                for x in range(start, min(start + _TILE, whole), LINE):
                    first, cell = (polarity * pixels + x) * len(depth) + k, (polarity * layers + k) * pixels + x
                    deal_logs(slots, first, depth, now, scale, out, cell, pixels, layers - k)
        for x in range(whole, stop):
            for k in range(layers):
                age = slots.dtype.type(now - slots[(polarity * pixels + x) * len(depth) + k])
                out[polarity, k, x] = scaled_log(age, scale)


@njit(nogil=True, cache=True, fastmath=_FAST)
def _clip(logs: np.ndarray, scale: tuple, out: np.ndarray, first: int, last: int) -> None:
    source, target = logs[first:last], out[first:last]
    for i in range(len(source)):
        target[i] = min(max(source[i] - scale[0], scale[1]), scale[2])
