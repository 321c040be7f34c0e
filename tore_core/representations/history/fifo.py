"""The latest event times of every pixel and polarity, and the kernels that fill and read them.

Kernels that call one another stay in this file: Numba's cache misses an edit to a callee elsewhere.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from tore_core.recording.events import Events
from tore_core.threads import CORES, split

# 32-bit slots halve the memory traffic, and tell apart ages up to twice this many microseconds.
SHORT_HISTORY = 1 << 28
_THREADED_SLOTS = 1 << 20
_THREADED_EVENTS = 1 << 17
_BATCH = 2048
_LOOK_AHEAD = 48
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
        rows = self.slots.reshape(2, self.layout.height, -1)
        split(partial(_read, rows, self.depth, self.now(t), scale.terms, out), out.shape[2], self._parts(out.size))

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


@njit(nogil=True, cache=True, inline="always", fastmath=_FAST)
def fast_log(value: np.float32) -> np.float32:
    """The natural logarithm to float32 precision, in operations that vectorise."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23)  # leaves a mantissa from √½ to √2
    f = np.int32(bits - (exponent << np.int32(23))).view(np.float32) - np.float32(1)
    series = np.float32(0.114490826)
    series = series * f + np.float32(-0.187792083)
    series = series * f + np.float32(0.206738354)
    series = series * f + np.float32(-0.248981204)
    series = series * f + np.float32(0.332989553)
    series = series * f + np.float32(-0.500014467)
    series = series * f + np.float32(1.000004138)
    return np.float32(np.int32(exponent)) * np.float32(0.6931471805599453) + series * f


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (1, 3, 1))])  # for writing, keep it close, data

    return types.void(array, index), emit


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
    places = np.zeros(_BATCH + _LOOK_AHEAD, np.uint32)
    times = np.empty(_BATCH, slots.dtype)
    for begin in range(0, len(t), _BATCH):
        count = 0
        for i in range(np.uint64(begin), np.uint64(min(begin + _BATCH, len(t)))):  # unsigned: no check for negatives
            places[np.uint64(count)] = (((1 - np.int64(p[i])) * height + y[i]) * width + x[i]) * len(depth)
            times[np.uint64(count)] = max(t[i] - origin, empty)
            count += (top <= y[i]) & (y[i] < bottom)
        for j in range(count):
            prefetch(slots, np.uint64(places[j + _LOOK_AHEAD]))
            first = np.uint64(places[j])
            for k in range(len(depth) - 1, 0, -1):
                slots[first + np.uint64(k)] = slots[first + np.uint64(k - 1)]
            slots[first] = times[j]


@njit(nogil=True, cache=True, fastmath=_FAST)
def _read(rows: np.ndarray, depth: tuple, now: int, scale: tuple, out: np.ndarray, top: int, bottom: int) -> None:
    """Turn rows of slots into layers of log ages."""
    values = np.empty(rows.shape[2], np.float32)
    unused = np.empty((4, out.shape[3]), np.float32)
    layers = out.shape[1]
    for polarity in range(2):
        for y in range(top, bottom):
            row = rows[polarity, y]
            for i in range(len(row)):
                age = np.float32(rows.dtype.type(now - row[i]))
                values[i] = min(max(fast_log(age + np.float32(1)) - scale[0], scale[1]), scale[2])
            # Four layers at once compile to vector shuffles; one at a time would be a slow gather.
            for k in range(0, layers, 4):
                first = out[polarity, k, y]
                second = out[polarity, k + 1, y] if k + 1 < layers else unused[1]
                third = out[polarity, k + 2, y] if k + 2 < layers else unused[2]
                fourth = out[polarity, k + 3, y] if k + 3 < layers else unused[3]
                source = values[k:]
                for x in range(len(first)):
                    first[x] = source[x * len(depth)]
                    second[x] = source[x * len(depth) + 1]
                    third[x] = source[x * len(depth) + 2]
                    fourth[x] = source[x * len(depth) + 3]


@njit(nogil=True, cache=True, fastmath=_FAST)
def _clip(logs: np.ndarray, scale: tuple, out: np.ndarray, first: int, last: int) -> None:
    source, target = logs[first:last], out[first:last]
    for i in range(len(source)):
        target[i] = min(max(source[i] - scale[0], scale[1]), scale[2])
