"""The part of the TORE volume around single events, each at its own time: what the `cnn` denoiser sees."""

from __future__ import annotations  # so that help() is readable

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError
from tore_core.parameters import Integer
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording, check_recording
from tore_core.representations.history.logs import scaled_log
from tore_core.representations.history.replay import Replay
from tore_core.representations.tore import TAU, TAU_PRIME, Tore, log_scale

SIZE = Integer("size", "Patch size", 9, "The side of a patch, in pixels.", 1, 63)


def patches(
    recording: Recording,
    indices: ArrayLike,
    k: int = 7,
    size: int = SIZE.default,
    scale: str = "reference",
    tau: int = TAU.default,
    tau_prime: int = TAU_PRIME.default,
) -> np.ndarray:
    """`(N, 2k, size, size)` float32 for the events `recording.events()[indices]`, each event's own polarity first.

    A patch holds neither its event nor any other with the same time. Slots outside the sensor are empty.
    """
    check_recording(recording, "patches")
    maker = PatchMaker(
        recording, check_patch({"k": k, "size": size, "scale": scale, "tau": tau, "tau_prime": tau_prime})
    )
    chosen = check_indices(indices, len(recording))
    order = np.argsort(chosen, kind="stable")
    out = np.empty((len(chosen), *maker.shape), np.float32)
    maker.fill(_pick(recording, chosen[order]), out, order)
    return out


def check_patch(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter of a patch: those of the volume, and `size`."""
    values = Tore.check({name: value for name, value in given.items() if name != SIZE.name})
    return values | {SIZE.name: check_side(SIZE.check(given.get(SIZE.name, SIZE.default)))}


def check_side(size: int) -> int:
    if size % 2 == 0:
        raise ParameterError(f"A patch has its event in the middle, so its size must be odd, not {size}.")
    return size


def check_indices(indices: ArrayLike, count: int) -> np.ndarray:
    """Of `count` events, as int64 from 0."""
    chosen = np.asarray(indices)
    if chosen.ndim > 1 or (chosen.size and chosen.dtype.kind not in "iu"):
        raise ParameterError("indices must be a list of whole numbers.")
    if chosen.size and not -count <= int(chosen.min()) <= int(chosen.max()) < count:
        raise ParameterError(f"An index is out of range: the recording has {count:,} events.")
    return chosen.astype(np.int64).ravel() % max(count, 1)


def _pick(recording: Recording, ascending: np.ndarray) -> Events:
    """The events with these indices, which in a filtered recording are not positions."""
    runs, passed = [], 0
    for events in recording.chunks():
        first, last = ascending.searchsorted([passed, passed + len(events)])
        runs.append(events[ascending[first:last] - passed])
        passed += len(events)
        if last == len(ascending):
            break
    return Events.join(runs)


class PatchMaker(Replay):
    """A FIFO with an empty margin. `times[y, polarity, layer]` is a row, so that a patch's rows are runs of memory."""

    def __init__(self, recording: Recording, values: Mapping[str, Any], offset: float = 0, gain: float = 1) -> None:
        """`values` come from `check_patch`. Patches are written as `(value - offset) * gain`."""
        k, size = values["k"], values["size"]
        super().__init__(recording, (recording.height + size - 1, 2, k, recording.width + size - 1), values["tau"])
        self.shape = 2 * k, size, size
        scale = log_scale(values["tau"], values["tau_prime"], values["scale"])
        self._terms = tuple(map(np.float32, (scale.offset, scale.low, scale.high, gain, -offset * gain)))
        self._side = (0,) * size  # a tuple's length is a compile-time constant

    def fill(self, centres: Events, out: np.ndarray, rows: np.ndarray | None = None) -> None:
        """Write the patches of time-ordered events into `out[rows]`, or else into its first rows."""
        if not len(centres):
            return
        centres = centres.read_only()
        rows = np.arange(len(centres)) if rows is None else rows
        first, last = (self.recording.position(int(t)) for t in centres.t[[0, -1]])
        self.seek(first)
        done = 0
        for events in self.recording.chunks(first, last):
            stop = int(centres.t.searchsorted(events.t[-1], "right"))
            self._run(events, centres[done:stop], out, rows[done:stop])
            done = stop
        self._run(centres[:0], centres[done:], out, rows[done:])
        self.position = last

    def batches(self, first: int, last: int, batch: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        """Whole batches of patches for the positions `[first, last)`, each with how many of its rows are in use."""
        events = Events.join(self.recording.chunks(first, last))
        for low in range(0, len(events), len(batch)):
            self.fill(centres := events[low : low + len(batch)], batch)
            yield batch, len(centres)

    def _push(self, events: Events) -> None:
        self._run(events, events[:0], np.empty((0, *self.shape), np.float32), np.empty(0, np.int64))

    def _run(self, events: Events, centres: Events, out: np.ndarray, rows: np.ndarray) -> None:
        flat = out.reshape(-1, self.shape[0] * self.shape[1] * self.shape[2])
        fifo = self.times, self.origin, self.horizon, self._side
        _push_and_read(*fifo, events.columns, centres.columns, self._terms, flat, rows)


@intrinsic
def _copy(_typing: Any, target: Any, to: Any, source: Any, start: Any, side: Any) -> Any:
    """`target[to:][:len(side)] = source[start:][:len(side)]` in a vector move or two, which a loop does not become."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        write, read = (
            builder.gep(context.make_array(signature.args[i])(context, builder, arguments[i]).data, [arguments[i + 1]])
            for i in (0, 2)
        )
        cgutils.raw_memcpy(builder, write, read, cgutils.intp_t(len(side)), source.dtype.bitwidth // 8)

    return types.void(target, to, source, start, side), emit


@njit(nogil=True, cache=True, fastmath={"contract", "nnan", "nsz"})
def _push_and_read(
    times: np.ndarray,
    origin: int,
    tau: int,
    side: tuple,
    events: tuple,
    centres: tuple,
    terms: tuple,
    out: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Push all of `events`, stopping to read each centre's patch just before its time."""
    t, x, y, p = events
    offset, low, high, gain, shift = terms
    k, width, size, flat = times.shape[2], times.shape[3], len(side), times.reshape(-1)
    slots = np.empty(out.shape[1], times.dtype)
    pushed = 0
    for n in range(len(rows) + 1):
        while pushed < len(t) and (n == len(rows) or t[pushed] < centres[0][n]):
            newest = ((y[pushed] + size // 2) * 2 + p[pushed]) * k * width + x[pushed] + size // 2
            time = times.dtype.type(t[pushed] - origin)
            for layer in range(k):
                slot = np.uint64(newest + layer * width)  # unsigned indices spare Numba's test for negative ones
                flat[slot], time = time, flat[slot]
            pushed += 1
        if n == len(rows):
            return
        corner = centres[2][n] * 2 * k * width + centres[1][n]
        for other in range(2):
            for layer in range(k):
                start = corner + ((centres[3][n] ^ other) * k + layer) * width
                for line in range(size):
                    _copy(slots, ((other * k + layer) * size + line) * size, flat, start + line * 2 * k * width, side)
        now, row = times.dtype.type(centres[0][n] - origin), np.uint64(rows[n])
        for i in range(len(slots)):
            age = times.dtype.type(now - slots[i])
            value = scaled_log(age, (offset, low, high))
            out[row, i] = (value if age < times.dtype.type(tau) else high) * gain + shift
