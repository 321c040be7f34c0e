"""Prophesee's EVT2, EVT2.1 and EVT3 word streams, decoded as OpenEB decodes them.

A run of words is cut into parts, one per core. Each part counts its events, which says where it writes, and finds its
starting state by looking back. Only the number of clock wraps cannot be found so; it is added afterwards.
"""

from itertools import accumulate, pairwise

import numpy as np

from tore_core.formats import evt2, evt3
from tore_core.formats.evt3 import HIGH, WRAPS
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

    def __init__(self, reading: Reading, version: str) -> None:
        self.reading = reading
        self.dtype, self._type_shift, self._clock_bits, self._count, self._look_back, self._decode = _VERSIONS[version]
        self._state = np.array([-1, 0, 0, 0, 0, 0], np.int64)

    def feed(self, words: np.ndarray) -> None:
        if self._state[HIGH] < 0:
            words = self._from_first_time(words)
        if not len(words):
            return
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
