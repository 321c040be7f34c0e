"""Prophesee's EVT2, EVT2.1 and EVT3 word streams, decoded as OpenEB decodes them.

A run of words is cut into parts, one per core. Each part counts its events, which says where it writes, and finds its
starting state by looking back. Only the number of clock wraps cannot be found so; it is added afterwards.
"""

from itertools import accumulate, pairwise

import numpy as np
from numba import njit

from tore_core.formats.prophesee import evt2, evt3
from tore_core.formats.prophesee.evt3 import HIGH, LEAP_BITS, LEAPS, WRAPS
from tore_core.formats.reading import Reading
from tore_core.threads import CORES, split

_PART_WORDS = 1 << 16  # the least that is worth another thread
# The word's type, where its kind begins, the clock's bits, and the kernels.
_VERSIONS = {
    "2": (np.uint32, 28, 34, evt2.count, evt2.look_back, evt2.decode),
    "21": (np.uint64, 60, 34, evt2.count_vectors, evt2.look_back, evt2.decode),
    "3": (np.uint16, 12, 24, evt3.count, evt3.look_back, evt3.decode),
}


class Decoder:
    """Keeps its state from one run of words to the next."""

    def __init__(self, reading: Reading, version: str, shift: int = 0) -> None:
        self.reading = reading
        self._shift = shift  # added to every time
        self._high_bits = 12 if version == "3" else 28
        self.dtype, self._type_shift, self._clock_bits, self._count, self._look_back, self._decode = _VERSIONS[version]
        self._state = np.array([-1, 0, 0, 0, 0, 0, 0], np.int64)

    def feed(self, words: np.ndarray, mending: bool = True) -> None:
        if self._state[HIGH] < 0:
            words = self._from_first_time(words)
        if not len(words):
            return
        self._state[LEAPS] = 0
        count = max(1, min(CORES, len(words) // _PART_WORDS))
        cuts = [len(words) * part // count for part in range(count + 1)]
        parts = [words[first:last] for first, last in pairwise(cuts)]
        states = [self._state.copy()]
        if self._state[HIGH] < 0:
            states[0][HIGH] = self._highs(words[:1])[0]
        for part in parts[:-1]:
            states.append(self._look_back(part, states[-1].copy()))
        counts = [self._count(part) for part in parts]
        places = list(pairwise(accumulate((events for events, _ in counts), initial=0)))
        room = self.reading.reserve(places[-1][1])
        runs = [room[first:last] for first, last in places]
        triggers = [np.empty((count, 3), np.int64) for _, count in counts]
        wraps_before = int(self._state[WRAPS])

        def decode(first: int, last: int) -> bool:
            for index in range(first, last):
                self._decode(parts[index], states[index], *runs[index].columns, triggers[index])
            return all(_is_sorted(run.t) for run in runs[first:last])

        in_order = all(split(decode, count))
        leapt = mending and self.reading.clock.rule != "stored" and any(state[LEAPS] for state in states)
        if leapt and (mended := self._mend_time_words(words)) is not None:
            self.feed(mended, mending=False)
            return
        wraps = 0
        for run, found, state in zip(runs, triggers, states, strict=True):
            if shift := (wraps << self._clock_bits) + self._shift:
                np.add(run.t, shift, out=run.t)
                found[:, 0] += shift
            wraps += int(state[WRAPS]) - wraps_before
            if len(found):
                self.reading.extras.add_triggers(*found.T)
        self._state = states[-1]
        self._state[WRAPS] = wraps_before + wraps
        self.reading.notes.count(f"Wraps of the {self._clock_bits}-bit clock, undone: {{}}.", wraps)
        joints = (first for first, _ in places if 0 < first < len(room))
        self.reading.commit(len(room), in_order and all(room.t[at - 1] <= room.t[at] for at in joints))

    def _highs(self, words: np.ndarray) -> np.ndarray:
        return (words >> self._type_shift - self._high_bits).astype(np.int64) % (1 << self._high_bits)

    def _mend_time_words(self, words: np.ndarray) -> np.ndarray | None:
        """A copy, if a lone TIME_HIGH word is far from steady ones around it. It could pass for a wrap."""
        places = np.flatnonzero(words >> self._type_shift == 8)
        lap, far = 1 << self._high_bits, 1 << LEAP_BITS - (self._clock_bits - self._high_bits)
        highs = self._highs(words[places])
        if len(highs) < 4:
            return None
        at_start = self._state[HIGH] < 0
        highs = np.r_[highs[1] if at_start else self._state[HIGH], highs]
        steps = np.diff(highs) % lap
        steady = np.r_[steps[2:], 0] < far // 4
        lone = (np.minimum(steps, lap - steps)[:-1] > far) & ((highs[2:] - highs[:-2]) % lap < far // 4) & steady
        lone[0] &= not at_start or highs[2] + lap // 2 <= highs[1] < lap * 15 // 16  # a pause may follow the first
        if not lone.any():
            return None
        self.reading.notes.count("Stray time words, replaced by their neighbour: {}.", np.count_nonzero(lone))
        words, stray = words.copy(), np.flatnonzero(lone)
        words[places[stray]] = words[places[np.abs(stray - 1)]]
        return words

    def _from_first_time(self, words: np.ndarray) -> np.ndarray:
        for stretch in (words[:1024], words):
            if len(timed := np.flatnonzero(stretch >> self._type_shift == 8)):
                break
        first = int(timed[0]) if len(timed) else len(words)
        self.reading.notes.count("Events before the first time word, dropped: {}.", self._count(words[:first])[0])
        return words[first:]


@njit(nogil=True, cache=True)
def _is_sorted(t: np.ndarray) -> bool:
    later, falls = t[1:], False
    for index in range(len(later)):
        falls |= later[index] < t[index]
    return not falls
