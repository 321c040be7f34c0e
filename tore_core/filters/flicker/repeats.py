"""Which events only repeat what happens at the same place, at the same phase of other cycles.

A cycle is cut into `SLOTS`. Each event is compared with those of its polarity in the `CYCLES` before and after it.

1. By its pixel, where the light is strong. The pixel is periodic if, on one side, most cycles have an event at this
   phase and one of the other polarity, or if five cycles in a row or nearly all do much the same. The event is then
   flicker if two cycles have at least as many at its phase as its own has.
   What passes over a lamp adds events, which stay.
   So does the first event of a burst while the brightness moves further that way than in cycles before and after.
2. By its tile, where the light fires each pixel only now and then, among the events that are still open. It is
   flicker if the other cycles have clearly more events at this phase than half a cycle away, if that explains half
   of those around it, and if events of the other polarity bring the brightness back.
3. An event that is still open is flicker if it undoes, or is undone by, one that its tile showed to be flicker.
"""

from math import ceil

import numpy as np
from numba import njit

from tore_core.recording.events import Events

CYCLES = 6
SLOTS = 32
LOOSE, TIGHT = 6, 1  # slots either side that count as the same phase; both are tried
TILE_BITS = 3  # a tile is 8×8

_HALF = SLOTS // 2
_MARGIN = (CYCLES + 1) * SLOTS
_OPEN, _EXTRA, _BY_PIXEL, _BY_TILE, _UNDONE = range(5)


def reach(hz: float) -> int:
    """How many µs from an event those lie that its verdict depends on."""
    return ceil((2 * CYCLES + 3) * 1e6 / hz)


def least_ahead(hz: float) -> int:
    return ceil((2 * LOOSE + 1) / SLOTS * 1e6 / hz)


def find_repeats(events: Events, size: tuple[int, int], hz: float, zero: int, ahead: int) -> np.ndarray:
    """A mask. Slots count from the time `zero`. No verdict depends on an event more than `ahead` µs later."""
    t, x, y, p = events.contiguous().columns
    slots = np.floor((t - zero) * (hz * SLOTS / 1e6))
    slots = (slots - (slots[0] - _MARGIN)).astype(np.int32)
    cycles = ahead * hz / 1e6  # the steps build on one another, so they share these out
    pixel = min(CYCLES, max(int(cycles - 0.6), 0))
    undoing = cycles >= pixel + 2
    tile = min(CYCLES, max(int(cycles - pixel - 2.2), 0))
    verdicts = np.zeros(len(t), np.uint8)
    _by_pixel(*_group(slots, x, y, p, *size, 0, verdicts), slots[-1] + _MARGIN, pixel, verdicts)
    _by_tile(*_group(slots, x, y, p, *size, TILE_BITS, verdicts), slots[-1] + _MARGIN, tile, verdicts)
    _undone(slots, x, y, p, *size, undoing, verdicts)
    return verdicts > _EXTRA


@njit(nogil=True, cache=True)
def _group(
    slots: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    width: int,
    height: int,
    bits: int,
    verdicts: np.ndarray,
) -> tuple:
    """The open events' slots and indices by place and then polarity, and where each such group begins."""
    columns = (width >> bits) + 1
    starts = np.zeros(2 * columns * ((height >> bits) + 1) + 2, np.uint32)
    chosen = np.flatnonzero(verdicts == _OPEN).astype(np.uint32)
    groups = np.empty(len(chosen), np.uint32)
    for n, i in enumerate(chosen):
        groups[n] = 2 * ((y[i] >> bits) * columns + (x[i] >> bits)) + p[i] + 1
    for group in groups:
        starts[group + np.uint32(1)] += 1
    for index in range(2, len(starts)):
        starts[index] += starts[index - 1]
    grouped = np.empty((len(chosen), 2), np.uint32)
    for n, group in enumerate(groups):
        at, i = starts[group], chosen[n]
        grouped[at, 0], grouped[at, 1], starts[group] = slots[i], i, at + 1
    return grouped, starts[:-1]


@njit(nogil=True, cache=True, inline="always")
def _spread(counts: np.ndarray, group: np.ndarray, low: int, width: int, amount: int) -> None:
    """Add each event to the `width` slots that begin `low` before its own."""
    for i in range(len(group)):
        first = np.uint64(group[i, 0] - low)
        for offset in range(width):
            counts[first + np.uint64(offset)] += amount


@njit(nogil=True, cache=True)
def _by_pixel(grouped: np.ndarray, starts: np.ndarray, length: int, later: int, verdicts: np.ndarray) -> None:
    loose, tight = np.zeros(length, np.int32), np.zeros(length, np.int32)
    same, opposite = np.zeros(length, np.int32), np.zeros(length, np.int32)
    for index in range(len(starts) - 1):
        if starts[index + 1] - starts[index] <= 4:
            continue
        group, other = grouped[starts[index] : starts[index + 1]], grouped[starts[index ^ 1] : starts[(index ^ 1) + 1]]
        for amount in (1, -1):  # the second round leaves the counts at zero again
            _spread(loose, group, LOOSE, 2 * LOOSE + 1, amount)
            _spread(tight, group, TIGHT, 2 * TIGHT + 1, amount)
            _spread(same, group, _HALF, SLOTS, amount)
            _spread(opposite, other, _HALF, SLOTS, amount)
            for i in range(len(group) if amount > 0 else 0):
                slot, hits, before, after, loosely, tightly, row, longest = group[i, 0], 0, 0, 0, 0, 0, 0, 0
                for cycle in range(-CYCLES, CYCLES + 1):
                    at, used = np.uint64(slot + cycle * SLOTS), (cycle != 0) & (cycle <= later)
                    hit = used & (loose[at] > 0)
                    hits += hit
                    row = (row + 1) * (hit | (cycle == 0))
                    longest = max(longest, row)
                    before += hit & (opposite[at] > 0) & (cycle < 0)
                    after += hit & (opposite[at] > 0) & (cycle > 0)
                    loosely += used & (loose[at] >= loose[slot])
                    tightly += used & (tight[at] >= tight[slot])
                if max(before, after) >= 4 or hits >= 9 or (longest >= 5 and before + after >= 3):
                    usual = max(loosely, tightly) >= 2
                    if usual and later == CYCLES and (i == 0 or slot - group[i - 1, 0] > _HALF // 2):
                        elsewhere = max(_net(same, opposite, slot - 5 * SLOTS), _net(same, opposite, slot + 5 * SLOTS))
                        usual = _net(same, opposite, slot) - elsewhere < 3
                    verdicts[group[i, 1]] = _BY_PIXEL if usual else _EXTRA


@njit(nogil=True, cache=True, inline="always")
def _net(same: np.ndarray, opposite: np.ndarray, slot: int) -> int:
    """How far the brightness moves over three cycles."""
    total = 0
    for at in range(slot - SLOTS, slot + 2 * SLOTS, SLOTS):
        total += same[at] - opposite[at]
    return total


@njit(nogil=True, cache=True)
def _by_tile(grouped: np.ndarray, starts: np.ndarray, length: int, later: int, verdicts: np.ndarray) -> None:
    loose, opposite = np.zeros(length, np.int32), np.zeros(length, np.int32)
    for index in range(len(starts) - 1):
        if starts[index + 1] - starts[index] <= 4:
            continue
        group, other = grouped[starts[index] : starts[index + 1]], grouped[starts[index ^ 1] : starts[(index ^ 1) + 1]]
        for amount in (1, -1):
            _spread(loose, group, LOOSE, 2 * LOOSE + 1, amount)
            _spread(opposite, other, _HALF, SLOTS, amount)
            for i in range(len(group) if amount > 0 else 0):
                slot, hits, in_phase, between, back = group[i, 0], 0, 0, 0, 0
                for cycle in range(-CYCLES, CYCLES + 1):
                    at, used = slot + cycle * SLOTS, (cycle != 0) & (cycle <= later)
                    hits += used & (loose[np.uint64(at)] > 0)
                    in_phase += used * loose[np.uint64(at)]
                    between += used * loose[np.uint64(at + (_HALF if cycle < 0 else -_HALF))]
                    back += used * opposite[np.uint64(at)]
                excess = in_phase - between
                clear = hits >= 4 and excess > between and excess**2 >= 4 * (in_phase + between)
                if clear and 2 * excess >= (CYCLES + later) * (loose[slot] - 1) and 4 * back >= in_phase:
                    verdicts[group[i, 1]] = _BY_TILE


@njit(nogil=True, cache=True)
def _undone(
    slots: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    width: int,
    height: int,
    ahead: bool,
    verdicts: np.ndarray,
) -> None:
    latest = np.full((height, width), -1, np.int32)
    for i in range(len(x)):
        before, latest[y[i], x[i]] = latest[y[i], x[i]], i
        if before >= 0 and p[before] != p[i] and slots[i] - slots[before] <= SLOTS:
            if verdicts[before] == _BY_TILE and verdicts[i] == _OPEN:
                verdicts[i] = _UNDONE
            elif ahead and verdicts[i] == _BY_TILE and verdicts[before] == _OPEN:
                verdicts[before] = _UNDONE
