"""What the `events` reconstruction network gets: sums over the slots of a TORE volume and of its mirror.

ON less OFF over a span is the change of log brightness over it, and noise that comes in opposite pairs cancels.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.history.age_tables import bin_ages, sample_sums
from tore_core.representations.history.fifo import Fifo
from tore_core.representations.tore import TAU, TAU_PRIME, K, Tore
from tore_core.representations.tore_ahead import ToreAhead
from tore_core.threads import split

_SPANS = (0.25, 1.0, 4.0, 16.0, np.inf)  # in units of the scene's pace, and at most τ
_NEAREST = 8  # sums of so many events and of half as many, however old, do not fade in a pause
_SHORTEST_PACE = 1_000  # µs; or a burst of noise would set the pace
_TILE = 64  # pixels that are worked on together
_SIDE = 2 * len(_SPANS) + 2
LAYERS = 2 * _SIDE
_SIDE_LABELS = [f"{kind}, span {n + 1}" for n in range(len(_SPANS)) for kind in ("net", "all")] + [
    "net of 4",
    "net of 8",
]
LABELS = tuple(f"{side}: {label}" for side in ("past", "future") for label in _SIDE_LABELS)
LEVELS, ZERO = 31, 128  # a byte holds ZERO + LEVELS × a sum


class ToreSums(Representation):
    """`(2, 12, H, W)`: the past, then the future, in steps of 1/31 from −4 to 4.

    For each of five spans, events are weighted by (1 − age / span)², and give (ON − OFF) / 2 and (ON + OFF) / 4.
    The last two layers are (ON − OFF) / 2 of the nearest four and the nearest eight events.
    """

    name = "tore_sums"
    parameters = (K, TAU, TAU_PRIME)

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        deep: dict[str, Any] = self.values | {"k": max(self.values["k"], _NEAREST)}
        self._past, self._future = Tore(recording, **deep), ToreAhead(recording, **deep)

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        Tore.check(values)
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, _SIDE, self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return self._past.reach + self._future.reach

    def prepare(self) -> bool:
        return self._past.prepare()

    def levels(self, t: int, known: Sequence[float] = (np.inf, np.inf), step: int = 1) -> np.ndarray:
        """`(H, W, 24)` bytes. `known` leaves out the events further off than so many µs before and after `t`.

        Only every `step`-th row is worked out.
        """
        k, tau, tau_prime = (self.values[each.name] for each in self.parameters)
        height, width = self.shape[2:]
        out = np.empty((-(-height // step), width, LAYERS), np.uint8)
        with self._past.fifo(t) as past, self._future.fifo(t) as future:
            rates = (1 / np.minimum(self._pace((past, future), t, known) * np.array(_SPANS), tau)).astype(np.float32)
            # Slots past K, like events past `known`, count as empty.
            limits = np.where(np.arange(past.layout.depth) < k, np.minimum(known, tau)[:, None], -1).astype(np.float32)
            sides = tuple(each.slots.reshape(2, height, -1) for each in (past, future)), (past.now(t), future.now(t))
            work = partial(_sum_rows, *sides, past.depth, limits, np.float32(tau_prime), np.float32(tau), rates)
            split(partial(work, step, out.reshape(len(out), -1).view(np.uint32)), len(out), past.parts)
        return out

    def _pace(self, fifos: Sequence[Fifo], t: int, known: Sequence[float]) -> float:
        """A typical age in µs, however much of the scene moves, so that fast and slow scenes look alike."""
        k, tau, tau_prime = (self.values[each.name] for each in self.parameters)
        ages = np.maximum(bin_ages(tau), tau_prime)
        weights = np.sqrt(np.sqrt(tau / np.maximum(ages, min(_SHORTEST_PACE, tau)))) - 1
        sides = [sample_sums(fifo, t, k, weights * (ages <= limit)) for fifo, limit in zip(fifos, known, strict=True)]
        count, total, squares = np.sum(sides, 0)
        return tau / (1 + squares / (total + 1e-4 * max(count, 1))) ** 4

    def _fill(self, t: int, out: np.ndarray) -> None:
        _to_layers(self.levels(t).reshape(-1).view(np.uint32), out.reshape(LAYERS, -1))


@njit(nogil=True, cache=True)
def _to_layers(words: np.ndarray, out: np.ndarray) -> None:
    four = np.empty(16 * _TILE, np.uint32)
    for first in range(0, out.shape[1], len(four)):
        count = min(len(four), out.shape[1] - first)
        for word in range(LAYERS // 4):
            for i in range(count):
                four[i] = words[np.uint64((first + i) * (LAYERS // 4) + word)]
            for k in range(4):
                layer = out[4 * word + k, first:]
                for i in range(count):
                    layer[i] = np.float32(np.int32(four[i] >> 8 * k & 255) - ZERO) / np.float32(LEVELS)


@njit(nogil=True, cache=True, fastmath={"contract", "nnan", "nsz", "reassoc"})
def _sum_rows(
    sides: tuple,
    nows: tuple,
    depth: tuple,
    limits: np.ndarray,
    tau_prime: np.float32,
    tau: np.float32,
    rates: np.ndarray,
    step: int,
    out: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    """Each tile is turned into layers of ages first. Their offsets are constants, so the loops over x vectorise."""
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    slots, width, words = len(depth), out.shape[1] * 4 // LAYERS, LAYERS // 4
    ages = np.full(2 * slots * _TILE, tau, np.float32)
    sums, packed = np.empty(LAYERS * _TILE, np.float32), np.empty(words * _TILE, np.uint32)
    for y in range(top, bottom):
        for left in range(0, width, _TILE):
            count = min(_TILE, width - left)
            for side in range(2):
                rows, now = sides[side], nows[side]
                for polarity in range(2):
                    source, target = rows[polarity, y * step, left * slots :], ages[polarity * slots * _TILE :]
                    for x in range(count):
                        for k in range(len(depth)):
                            age = np.float32(rows.dtype.type(now - source[np.uint64(x * len(depth) + k)]))
                            target[np.uint64(k * _TILE + x)] = age
                    for k in range(slots):
                        layer, limit = target[k * _TILE :], limits[side, k]
                        for x in range(_TILE):
                            age = max(layer[x] + one, tau_prime)
                            layer[x] = age if age <= limit else tau
                for span in range(len(rates)):
                    pair, rate = sums[(side * _SIDE + 2 * span) * _TILE :], rates[span]
                    for x in range(_TILE):
                        on = off = zero
                        for k in range(len(depth)):
                            up = max(one - ages[k * _TILE + x] * rate, zero)
                            down = max(one - ages[(len(depth) + k) * _TILE + x] * rate, zero)
                            on += up * up
                            off += down * down
                        pair[x], pair[_TILE + x] = half * (on - off), half * half * (on + off)
                # Of ON slot k and OFF slot n − 1 − k, the nearer is among the nearest n and the other is not.
                pair = sums[(side * _SIDE + _SIDE - 2) * _TILE :]
                for x in range(_TILE):
                    few = many = zero
                    for k in range(_NEAREST // 2):
                        on, off = ages[k * _TILE + x], ages[(len(depth) + _NEAREST // 2 - 1 - k) * _TILE + x]
                        few += (half if on < off else zero) - (half if off < on else zero)
                    for k in range(_NEAREST):
                        on, off = ages[k * _TILE + x], ages[(len(depth) + _NEAREST - 1 - k) * _TILE + x]
                        many += (half if on < off else zero) - (half if off < on else zero)
                    pair[x], pair[_TILE + x] = few, many
            for word in range(words):
                four, bytes_ = sums[4 * word * _TILE :], packed[word * _TILE :]
                for x in range(_TILE):
                    bits = np.int32(0)
                    for k in range(4):
                        level = np.int32(np.rint(four[k * _TILE + x] * np.float32(LEVELS)))
                        level = np.int32(min(max(np.int32(level + ZERO), np.int32(0)), np.int32(255)))
                        bits = np.int32(bits | level << 8 * k)
                    bytes_[x] = bits
            pixels = out[y, left * words :]
            for x in range(count):
                for word in range(LAYERS // 4):
                    pixels[np.uint64(x * (LAYERS // 4) + word)] = packed[np.uint64(word * _TILE + x)]
