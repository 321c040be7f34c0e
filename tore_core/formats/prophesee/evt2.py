"""Kernels for EVT2 and EVT2.1. An EVT2.1 word is an EVT2 word above a mask of the 32 pixels from its x on."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from tore_core.formats.prophesee.evt3 import HIGH, LEAP_BITS, LEAPS, WRAPS


@njit(nogil=True, cache=True)
def count(words: np.ndarray) -> tuple[np.int64, np.int64]:
    """Events and triggers."""
    events = triggers = np.uint32(0)
    for index in range(len(words)):
        kind = np.uint32(words[index] >> 28)
        events = np.uint32(events + np.uint32(kind < 2))
        triggers = np.uint32(triggers + np.uint32(kind == 10))
    return np.int64(events), np.int64(triggers)


@njit(nogil=True, cache=True)
def count_vectors(words: np.ndarray) -> tuple[int, int]:
    events = triggers = 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind = word >> 60 & 15
        bits = word & 0xFFFFFFFF if kind < 2 else 0
        while bits:  # which LLVM turns into one instruction
            bits &= bits - 1
            events += 1
        triggers += kind == 10
    return events, triggers


@njit(nogil=True, cache=True)
def look_back(words: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The state after `words`, but for its wraps."""
    for index in range(len(words) - 1, -1, -1):
        word = np.int64(words[index]) >> (8 * words.itemsize - 32)
        if word >> 28 & 15 == 8:
            state[HIGH] = word & 0xFFFFFFF
            break
    return state


@njit(nogil=True, cache=True)
def decode(
    words: np.ndarray, state: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, found: np.ndarray
) -> None:
    high, wraps, leaps = state[HIGH], state[WRAPS], state[LEAPS]
    lap = wraps << 34 | high << 6
    done, triggers = np.uint64(0), 0
    wide = words.itemsize == 8
    for index in range(len(words)):
        word = np.int64(words[index]) >> (32 if wide else 0)
        kind = word >> 28 & 15
        time = lap | word >> 22 & 63
        if kind < 2 and not wide:
            t[done], x[done], y[done], p[done] = time, word >> 11 & 0x7FF, word & 0x7FF, kind
            done += np.uint64(1)
        elif kind < 2:
            bits = np.int64(words[index]) & 0xFFFFFFFF
            while bits:
                t[done], x[done], y[done], p[done] = (
                    time,
                    (word >> 11 & 0x7FF) + trailing_zeros(bits),
                    word & 0x7FF,
                    kind,
                )
                done += np.uint64(1)
                bits &= bits - 1
        elif kind == 8:
            leaps += word - high & 0xFFFFFFF > 1 << LEAP_BITS - 6
            wraps += high - (word & 0xFFFFFFF) > 0xF000000
            high = word & 0xFFFFFFF
            lap = wraps << 34 | high << 6
        elif kind == 10:
            found[triggers, 0], found[triggers, 1], found[triggers, 2] = time, word >> 8 & 31, word & 1
            triggers += 1
    state[HIGH], state[WRAPS], state[LEAPS] = high, wraps, leaps
