"""Any function of a FIFO's ages, looked up by the leading bits of each age as a float."""

from functools import lru_cache, partial

import numpy as np
from numba import njit

from tore_core.representations.history.fifo import Fifo
from tore_core.threads import split

_DROPPED = 13  # of a float's 23 bits, so a bin is a thousandth of its age wide
_ONE = 0x3F800000  # the bits of 1.0


@lru_cache(maxsize=8)
def bin_ages(tau: int) -> np.ndarray:
    """One more than the middle age of each bin. The last is τ, and stands for all from there on."""
    count = (int(np.float32(tau).view(np.int32)) - _ONE >> _DROPPED) + 1
    ages = (_ONE + (np.arange(count, dtype=np.int32) << _DROPPED) + (1 << _DROPPED - 1)).view(np.float32).astype(float)
    ages[-1] = tau
    return ages


def sample_sums(fifo: Fifo, t: int, k: int, table: np.ndarray) -> np.ndarray:
    """The count, sum and sum of squares of the table's values for the first `k` slots of every ninth pixel."""
    return np.array(_sample_sums(fifo.slots, k, fifo.now(t), table))


def look_up(fifo: Fifo, t: int, table: np.ndarray, step: int = 1) -> np.ndarray:
    """`(H, W, 2 × depth)`: the table's value for every slot, in every `step`-th row."""
    layout = fifo.layout
    out = np.empty((-(-layout.height // step), layout.width, 2 * layout.depth), table.dtype)
    rows = fifo.slots.reshape(2, layout.height, -1), fifo.depth, fifo.now(t)
    split(partial(_look_up, *rows, table, step, out.reshape(len(out), -1)), len(out), fifo.parts)
    return out


@njit(nogil=True, cache=True, inline="always")
def _bin(age: int, last: int) -> np.uint32:
    bits = np.float32(np.float32(age) + np.float32(1)).view(np.int32)
    return np.uint32(min(np.int32(np.int32(bits - np.int32(_ONE)) >> np.int32(_DROPPED)), np.int32(last)))


@njit(nogil=True, cache=True, fastmath=True)
def _sample_sums(slots: np.ndarray, k: int, now: int, table: np.ndarray) -> tuple[float, float, float]:
    count = total = squares = 0.0
    last = len(table) - 1
    for polarity in range(2):
        for y in range(1, slots.shape[1], 3):
            for x in range(1, slots.shape[2], 3):
                count += k
                for slot in range(k):
                    index = _bin(slots.dtype.type(now - slots[polarity, y, x, slot]), last)
                    if index == last:  # and so are the rest; every table ends in 0
                        break
                    total += table[index]
                    squares += table[index] ** 2
    return count, total, squares


@njit(nogil=True, cache=True)
def _look_up(
    rows: np.ndarray, depth: tuple, now: int, table: np.ndarray, step: int, out: np.ndarray, top: int, bottom: int
) -> None:
    bins, last = np.empty(rows.shape[2], np.uint32), len(table) - 1
    for y in range(top, bottom):
        for polarity in range(2):
            row, target = rows[polarity, y * step], out[y, polarity * len(depth) :]
            for i in range(len(row)):
                bins[i] = _bin(rows.dtype.type(now - row[i]), last)
            for x in range(len(row) // len(depth)):
                for k in range(len(depth)):
                    target[np.uint64(2 * x * len(depth) + k)] = table[bins[np.uint64(x * len(depth) + k)]]
