"""Kernels for EVT3, whose 16-bit words each set the row or part of the time, or give events."""

import numpy as np
from numba import njit

from tore_core.intrinsics import SET_BITS, add_eight

# A decoder's state. HIGH is -1 until the first TIME_HIGH word, before which events have no time.
# LEAPS counts the TIME_HIGH words that are far from the one before.
HIGH, LOW, WRAPS, Y, BASE, POLARITY, LEAPS = range(7)
LEAP_BITS = 17  # far is 2¹⁷ µs
_ROW, _EVENT, _BASE, _VECTOR_12, _VECTOR_8, _TIME_LOW, _TIME_HIGH, _TRIGGER = 0, 2, 3, 4, 5, 6, 8, 10
_TILE_WORDS = 1024  # their events stay in the first-level cache

# While decoding, an event is one integer: x from bit 0, y from 16, the polarity at 31, and the time from 32.
_X_AND_POLARITY = 0x8000FFFF
# For each kind of word: the bits that it sets, the factor that takes it there, its events, and -1 if it is rare.
_KINDS = np.zeros((4, 16), np.int64)
_KINDS[:2, _ROW] = 0x7FF << 16, 1 << 16
_KINDS[:2, _TIME_LOW] = 0xFFF << 32, 1 << 32
_KINDS[:3, _EVENT] = 0x800007FF, 1 | 1 << 20, 1
_KINDS[3, [_BASE, _VECTOR_12, _VECTOR_8, _TIME_HIGH, _TRIGGER]] = -1
_OFFSETS, _COUNTS = SET_BITS.ravel(), np.array([byte.bit_count() for byte in range(256)], np.uint8)


@njit(nogil=True, cache=True)
def count(words: np.ndarray) -> tuple[np.int64, np.int64]:
    """Events and triggers."""
    events = triggers = np.int64(0)
    for first in range(0, len(words), 4096):  # short enough for 16-bit sums, which are the fastest
        some_events = some_triggers = np.uint16(0)
        stretch = words[first : first + 4096]
        for index in range(len(stretch)):
            kind = np.uint16(stretch[index] >> 12)
            bits = np.uint16(stretch[index] & (0xFFF if kind == _VECTOR_12 else 0xFF if kind == _VECTOR_8 else 0))
            bits = np.uint16(bits - (bits >> 1 & 0x5555))
            bits = np.uint16((bits & 0x3333) + (bits >> 2 & 0x3333))
            bits = np.uint16(bits + (bits >> 4) & 0x0F0F)
            some_events = np.uint16(some_events + np.uint16(bits + (bits >> 8) & 0x1F) + np.uint16(kind == _EVENT))
            some_triggers = np.uint16(some_triggers + np.uint16(kind == _TRIGGER))
        events += np.int64(some_events)
        triggers += np.int64(some_triggers)
    return events, triggers


@njit(nogil=True, cache=True)
def look_back(words: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The state after `words`, but for its wraps."""
    high_at, low_at, y_at, base_at = (
        _last(words, _TIME_HIGH),
        _last(words, _TIME_LOW),
        _last(words, _ROW),
        _last(words, _BASE),
    )
    if low_at >= 0:
        state[LOW] = words[low_at] & 0xFFF
        before = _last(words[:low_at], _TIME_HIGH)
        if before >= 0:
            state[HIGH] = words[before] & 0xFFF
    for word in words[low_at + 1 : high_at + 1]:
        if word >> 12 == _TIME_HIGH and word & 0xFFF != state[HIGH]:
            state[HIGH], state[LOW] = word & 0xFFF, 0
    if y_at >= 0:
        state[Y] = words[y_at] & 0x7FF
    if base_at >= 0:
        state[BASE], state[POLARITY] = words[base_at] & 0x7FF, words[base_at] >> 11 & 1
    rest = words[base_at + 1 :]
    advance = np.uint32(0)
    for index in range(len(rest)):
        kind = np.uint16(rest[index] >> 12)
        advance = np.uint32(advance + np.uint32(12 if kind == _VECTOR_12 else 8 if kind == _VECTOR_8 else 0))
    state[BASE] += advance
    return state


@njit(nogil=True, cache=True)
def _last(words: np.ndarray, kind: int) -> int:
    for end in range(len(words), 0, -256):  # a stream may have no word of a kind, so stretches are skipped at once
        stretch, found = words[max(0, end - 256) : end], False
        for index in range(len(stretch)):
            found |= np.uint16(stretch[index] >> 12) == np.uint16(kind)
        if found:
            while words[end - 1] >> 12 != kind:
                end -= 1
            return end - 1
    return -1


@njit(nogil=True, cache=True)
def decode(
    words: np.ndarray, state: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, found: np.ndarray
) -> None:
    """Fill the columns and the triggers `found`, which have the lengths that `count` gives, and update the state."""
    tile = np.empty(12 * _TILE_WORDS + 8, np.int64)
    high, wraps, base, polarity = _TIME_HIGH << 12 | max(state[HIGH], 0), state[WRAPS], state[BASE], state[POLARITY]
    current = (high & 0xFFF) << 44 | state[LOW] << 32 | state[Y] << 16
    done, triggers, leaps = np.uint64(0), 0, state[LEAPS]
    kinds, index = _KINDS.copy(), 0  # a copy's address stays in a register
    while index < len(words):
        held, stop, wrapped = np.uint64(0), min(index + _TILE_WORDS, len(words)), False
        while index < stop:
            word, index = int(np.int64(words[np.uint64(index)])), index + 1
            kind = word >> 12
            # Rows, single events and low times come in no order that a processor can predict, so they share one path
            # with no branch: an event is always written, and kept only if the word was one.
            bits = kinds[0, np.uint64(kind)]
            tile[held] = current = current & ~bits | word * kinds[1, np.uint64(kind)] & bits
            held += np.uint64(kinds[2, np.uint64(kind)])
            if not (word ^ high) & kinds[3, np.uint64(kind)]:
                continue
            if kind == _BASE:
                base, polarity = word & 0x7FF, word >> 11 & 1
            elif kind <= _VECTOR_8:
                event = current & ~_X_AND_POLARITY | polarity << 31 | min(base, 0xFF00)
                held = _spread(tile, held, event, word & 0xFF)
                if kind == _VECTOR_12:
                    held = _spread(tile, held, event + 8, word >> 8 & 0xF)
                base += 12 if kind == _VECTOR_12 else 8
            elif kind == _TIME_HIGH:
                leaps += word - high & 0xFFF > 1 << LEAP_BITS - 12
                wrapped = high >= word + 0x800
                current, high = (word & 0xFFF) << 44 | current & 0xFFFFFFFF, word
                if wrapped:
                    break
            else:
                found[triggers, 0] = (wraps << 24) + (current >> 32)
                found[triggers, 1], found[triggers, 2] = word >> 8 & 15, word & 1
                triggers += 1
        for at in range(held):
            event, to = tile[at], done + np.uint64(at)
            t[to], x[to], y[to], p[to] = (wraps << 24) + (event >> 32), event, event >> 16 & 0x7FF, event >> 31 & 1
        done += held
        wraps += wrapped
    state[HIGH], state[LOW], state[WRAPS], state[LEAPS] = high & 0xFFF, current >> 32 & 0xFFF, wraps, leaps
    state[Y], state[BASE], state[POLARITY] = current >> 16 & 0x7FF, base, polarity


@njit(forceinline=True)
def _spread(tile: np.ndarray, held: np.uint64, event: int, bits: int) -> np.uint64:
    add_eight(_OFFSETS, 8 * bits, event, tile, held)
    return held + np.uint64(_COUNTS[np.uint64(bits)])
