"""Prophesee's EVT2, EVT2.1 and EVT3 word streams, decoded as OpenEB decodes them.

A run of words is cut into parts, one per core. Each part counts its events, which says where it writes, and finds its
starting state by looking back. Only the number of clock wraps cannot be found so; it is added afterwards.
"""

from itertools import accumulate, pairwise

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from tore_core.formats.reading import Reading
from tore_core.threads import CORES, split

# A decoder's state. HIGH is -1 until the first TIME_HIGH word, before which events have no time.
HIGH, LOW, WRAPS, Y, BASE, POLARITY = range(6)
_PART_WORDS = 1 << 16  # the least that is worth another thread


class Decoder:
    """Keeps its state from one run of words to the next."""

    def __init__(self, reading: Reading, version: str) -> None:
        self.reading = reading
        self.dtype, self._type_shift, self._clock_bits, self._count, self._look_back, self._decode = _VERSIONS[version]
        self._state = np.array([-1, 0, 0, 0, 0, 0], np.int64)

    def feed(self, words: np.ndarray) -> None:
        if self._state[HIGH] < 0:
            words = self._from_first_time(words)
        count = max(1, min(CORES, len(words) // _PART_WORDS))
        cuts = [len(words) * part // count for part in range(count + 1)]
        parts = [words[first:last] for first, last in pairwise(cuts)]
        states = [self._state]
        for part in parts[:-1]:
            states.append(self._look_back(part, states[-1].copy()))
        counts = [self._count(part) for part in parts]
        places = list(pairwise(accumulate((events for events, _ in counts), initial=0)))
        room = self.reading.reserve(places[-1][1])
        runs = [room[first:last] for first, last in places]
        triggers = [np.empty((count, 3), np.int64) for _, count in counts]
        wraps_before = int(self._state[WRAPS])
        split(
            lambda a, b: [self._decode(parts[i], states[i], *runs[i].columns, triggers[i]) for i in range(a, b)], count
        )
        wraps = 0
        for run, found, state in zip(runs, triggers, states, strict=True):
            if wraps:
                np.add(run.t, wraps << self._clock_bits, out=run.t)
                found[:, 0] += wraps << self._clock_bits
            wraps += int(state[WRAPS]) - wraps_before
            if len(found):
                self.reading.extras.add_triggers(*found.T)
        self._state = states[-1]
        self._state[WRAPS] = wraps_before + wraps
        self.reading.notes.count(f"Wraps of the {self._clock_bits}-bit clock, undone: {{}}.", wraps)
        self.reading.commit(len(room))

    def _from_first_time(self, words: np.ndarray) -> np.ndarray:
        for stretch in (words[:1024], words):
            if len(timed := np.flatnonzero(stretch >> self._type_shift == 8)):
                break
        first = int(timed[0]) if len(timed) else len(words)
        self.reading.notes.count("Events before the first time word, dropped: {}.", self._count(words[:first])[0])
        return words[first:]


@njit(forceinline=True)
def _ones(bits: int) -> int:
    """How many of the low 16 bits are set, in a form that vectorises."""
    bits = np.uint16(bits - (bits >> 1 & 0x5555))
    bits = np.uint16((bits & 0x3333) + (bits >> 2 & 0x3333))
    bits = np.uint16(bits + (bits >> 4) & 0x0F0F)
    return np.uint16(bits + (bits >> 8) & 0x1F)


@njit(nogil=True, cache=True)
def _count3(words: np.ndarray) -> tuple[int, int]:
    events = triggers = 0
    for first in range(0, len(words), 4096):  # short enough for 16-bit sums, which are the fastest
        some_events = some_triggers = np.uint16(0)
        stretch = words[first : first + 4096]
        for index in range(len(stretch)):
            word = stretch[index]
            kind = np.uint16(word >> 12)
            mask = np.uint16(0xFFF if kind == 4 else 0xFF if kind == 5 else 0)
            some_events = np.uint16(some_events + _ones(np.uint16(word & mask)) + np.uint16(kind == 2))
            some_triggers = np.uint16(some_triggers + np.uint16(kind == 10))
        events += np.int64(some_events)
        triggers += np.int64(some_triggers)
    return events, triggers


@njit(nogil=True, cache=True)
def _look_back3(words: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The state after `words`, but for its wraps."""
    high_at, low_at, y_at, base_at = _last(words, 8), _last(words, 6), _last(words, 0), _last(words, 3)
    if low_at >= 0:
        state[LOW] = words[low_at] & 0xFFF
        before = _last(words[:low_at], 8)
        if before >= 0:
            state[HIGH] = words[before] & 0xFFF
    for word in words[low_at + 1 : high_at + 1]:
        if word >> 12 == 8 and word & 0xFFF != state[HIGH]:
            state[HIGH], state[LOW] = word & 0xFFF, 0
    if y_at >= 0:
        state[Y] = words[y_at] & 0x7FF
    if base_at >= 0:
        state[BASE], state[POLARITY] = words[base_at] & 0x7FF, words[base_at] >> 11 & 1
    rest = words[base_at + 1 :]
    advance = np.uint32(0)
    for index in range(len(rest)):
        kind = np.uint16(rest[index] >> 12)
        advance = np.uint32(advance + np.uint32(12 if kind == 4 else 8 if kind == 5 else 0))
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
def _decode3(
    words: np.ndarray, state: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, found: np.ndarray
) -> None:
    high, low, wraps, row, base, polarity = (
        state[HIGH],
        state[LOW],
        state[WRAPS],
        state[Y],
        state[BASE],
        state[POLARITY],
    )
    lap = wraps << 24 | high << 12
    count, room, triggers = np.uint64(0), np.uint64(len(t)), 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind = word >> 12
        # Rows, single events and low times come in no order that a processor can predict, so they share one path
        # with no branch: an event is always written, and kept only if the word was one.
        row = word & 0x7FF if kind == 0 else row
        low = word & 0xFFF if kind == 6 else low
        if count < room:
            t[count], x[count], y[count], p[count] = lap | low, word & 0x7FF, row, word >> 11 & 1
        count += np.uint64(kind == 2)
        if 0b101_0011_1000 >> kind & 1:
            if kind == 3:
                base, polarity = word & 0x7FF, word >> 11 & 1
            elif kind <= 5:
                bits = word & (0xFFF if kind == 4 else 0xFF)
                while bits:
                    column = min(base + trailing_zeros(bits), 0xFFFF)
                    t[count], x[count], y[count], p[count] = lap | low, column, row, polarity
                    count += np.uint64(1)
                    bits &= bits - 1
                base += 12 if kind == 4 else 8
            elif kind == 8:
                wraps += high >= (word & 0xFFF) + 0x800
                low = low if high == word & 0xFFF else 0
                high = word & 0xFFF
                lap = wraps << 24 | high << 12
            else:
                found[triggers, 0], found[triggers, 1], found[triggers, 2] = lap | low, word >> 8 & 15, word & 1
                triggers += 1
    state[HIGH], state[LOW], state[WRAPS], state[Y], state[BASE], state[POLARITY] = (
        high,
        low,
        wraps,
        row,
        base,
        polarity,
    )


@njit(nogil=True, cache=True)
def _count2(words: np.ndarray) -> tuple[int, int]:
    events = triggers = np.uint32(0)
    for index in range(len(words)):
        kind = np.uint32(words[index] >> 28)
        events = np.uint32(events + np.uint32(kind < 2))
        triggers = np.uint32(triggers + np.uint32(kind == 10))
    return np.int64(events), np.int64(triggers)


@njit(nogil=True, cache=True)
def _look_back2(words: np.ndarray, state: np.ndarray) -> np.ndarray:
    """For EVT2 and EVT2.1, whose words have the same top 32 bits."""
    for index in range(len(words) - 1, -1, -1):
        word = np.int64(words[index]) >> (8 * words.itemsize - 32)
        if word >> 28 & 15 == 8:
            state[HIGH] = word & 0xFFFFFFF
            break
    return state


@njit(nogil=True, cache=True)
def _decode2(
    words: np.ndarray, state: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, found: np.ndarray
) -> None:
    """For both: an EVT2.1 word is an EVT2 word above a mask of the 32 pixels from its x on."""
    high, wraps = state[HIGH], state[WRAPS]
    lap = wraps << 34 | high << 6
    count, triggers = np.uint64(0), 0
    wide = words.itemsize == 8
    for index in range(len(words)):
        word = np.int64(words[index]) >> (32 if wide else 0)
        kind = word >> 28 & 15
        time = lap | word >> 22 & 63
        if kind < 2 and not wide:
            t[count], x[count], y[count], p[count] = time, word >> 11 & 0x7FF, word & 0x7FF, kind
            count += np.uint64(1)
        elif kind < 2:
            bits = np.int64(words[index]) & 0xFFFFFFFF
            while bits:
                t[count], x[count], y[count], p[count] = (
                    time,
                    (word >> 11 & 0x7FF) + trailing_zeros(bits),
                    word & 0x7FF,
                    kind,
                )
                count += np.uint64(1)
                bits &= bits - 1
        elif kind == 8:
            wraps += high - (word & 0xFFFFFFF) > 0xF000000
            high = word & 0xFFFFFFF
            lap = wraps << 34 | high << 6
        elif kind == 10:
            found[triggers, 0], found[triggers, 1], found[triggers, 2] = time, word >> 8 & 31, word & 1
            triggers += 1
    state[HIGH], state[WRAPS] = high, wraps


@njit(nogil=True, cache=True)
def _count21(words: np.ndarray) -> tuple[int, int]:
    events = triggers = 0
    for index in range(len(words)):
        word = np.int64(words[index])
        kind = word >> 60 & 15
        events += np.int64(_ones(word & 0xFFFF) + _ones(word >> 16 & 0xFFFF)) if kind < 2 else 0
        triggers += kind == 10
    return events, triggers


# The word's type, where its kind begins, the clock's bits, and the kernels.
_VERSIONS = {
    "2": (np.uint32, 28, 34, _count2, _look_back2, _decode2),
    "21": (np.uint64, 60, 34, _count21, _look_back2, _decode2),
    "3": (np.uint16, 12, 24, _count3, _look_back3, _decode3),
}
