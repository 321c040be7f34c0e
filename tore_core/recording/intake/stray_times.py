"""Finds the few stale, zero or damaged times that would otherwise steer the clock or stretch the recording.

A time is in doubt if it is far out of line with its neighbours in the file, or alone at the file's start or end.
Whether it is wrong is told last of all, from the span of the other events.
"""

from dataclasses import dataclass

import numpy as np

from tore_core.recording.intake.clock import LEAP

_GROUP = 64  # times sampled from a block of events, of which under a quarter may be strays
_LONGEST_STRIDE = 32
CONTEXT = _GROUP * _LONGEST_STRIDE  # events in the longest block
_SECOND = 1_000_000
_MOST_LONE = 8
_NONE = np.empty(0, np.intp)


@dataclass(frozen=True)
class Doubted:
    where: np.ndarray
    offsets: np.ndarray  # from each one's stand-in to its own time
    out_of_line: np.ndarray


class Screen:
    def __init__(self) -> None:
        self._before = _NONE

    def hide(self, t: np.ndarray, ready: int, total: int, leaps_back: bool) -> Doubted | None:
        """Give each doubtful time in `t[:ready]` its neighbour's. The rest of `t` is what follows in the file."""
        far = self._out_of_line(t, ready, total) if leaps_back else _NONE
        own = t[far]
        self._stand_in(t, far)
        lone = self._lone(t, ready, total)
        doubted = None
        if len(far) or len(lone):
            lone = np.setdiff1d(lone, far)
            where, own = np.r_[far, lone], np.r_[own, t[lone]]
            self._stand_in(t, np.sort(where))
            doubted = Doubted(where, own - t[where], np.arange(len(where)) < len(far))
        latest = t[max(0, ready - CONTEXT) : ready]
        self._before = latest.copy() if ready >= CONTEXT else np.concatenate([self._before, latest])[-CONTEXT:]
        return doubted

    def _out_of_line(self, t: np.ndarray, ready: int, total: int) -> np.ndarray:
        """Times well outside the middle halves of their own block and of the blocks on either side."""
        window = np.concatenate([self._before, t])
        stride = min(max(total // (25 * _GROUP), 1), _LONGEST_STRIDE)
        sample = window[::stride]
        group = min(_GROUP, len(sample))
        if group < 16:
            return _NONE
        starts = np.arange(0, len(sample), group).clip(max=len(sample) - group)
        blocks = np.sort(sample[starts[:, None] + np.arange(group)]).astype(np.float64)
        low, high = (_with_neighbours(blocks[:, rank]) for rank in (group // 4, -1 - group // 4))
        margin = np.maximum(3 * (high - low).max(axis=0), LEAP)
        ours = slice(len(self._before), len(self._before) + ready)
        least, most = (
            one.repeat(group * stride)[ours] for one in (low.min(axis=0) - margin, high.max(axis=0) + margin)
        )
        far = np.flatnonzero((t[:ready] < least) | (t[:ready] > most))
        away = np.maximum(least[far] - t[far], t[far] - most[far]) + margin[(far + ours.start) // (group * stride)]
        return far[(np.abs(away - 2**31) > _SECOND) & (np.abs(away - 2**32) > _SECOND)]  # those are across a wrap

    def _lone(self, t: np.ndarray, ready: int, total: int) -> np.ndarray:
        """The first and last few events of the file, where a pause parts them from the rest."""
        few = min(max(total // 50, int(total >= 32)), _MOST_LONE, (ready - 1) // 2)
        first, last = 0, ready
        if not len(self._before) and t[few] - t[0] > _SECOND:
            first = np.flatnonzero(np.diff(t[: few + 1]) > _SECOND).max(initial=-1) + 1
        if ready == len(t) and t[-1] - t[-1 - few] > _SECOND:
            last -= np.flatnonzero(np.diff(t[-1 - few :])[::-1] > _SECOND).max(initial=-1) + 1
        return np.r_[:first, last:ready] if first or last < ready else _NONE

    def _stand_in(self, t: np.ndarray, where: np.ndarray) -> None:
        if not len(where):
            return
        firsts = np.diff(where, prepend=-2) > 1
        sound = np.maximum.accumulate(np.where(firsts, where, 0)) - 1
        t[where] = t[sound]
        if leading := np.count_nonzero(sound < 0):
            t[:leading] = self._before[-1] if len(self._before) else t[leading]


def _with_neighbours(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, 1, "edge")
    return np.stack([padded[:-2], values, padded[2:]])


def are_wrong(t: np.ndarray, out_of_line: np.ndarray, start: int, end: int, total: int) -> np.ndarray:
    """Which doubtful times cannot belong to a recording whose other events run from `start` to `end`."""
    margin = max((end - start) // 10, LEAP)
    wrong = out_of_line & ((t < start - margin) | (t > end + margin))
    if np.count_nonzero(wrong) > max(total // 20, _GROUP // 4):
        wrong[:] = False
    times = np.unique(np.r_[t[~wrong & ((t < start) | (t > end))], start, end])
    while len(times) > 2 and (cut := _cut_at_longest_pause(times, start, end)) is not None:
        times = cut
    return wrong | (t < times[0]) | (t > times[-1])


def _cut_at_longest_pause(times: np.ndarray, start: int, end: int) -> np.ndarray | None:
    """Without the times beyond that pause, if it is much longer than all else together."""
    pauses = np.where((times[1:] <= start) | (times[:-1] >= end), np.diff(times), 0)
    at = int(pauses.argmax()) + 1
    pause = int(pauses[at - 1])
    beyond, kept = (times[:at], times[at:]) if times[at] <= start else (times[at:], times[:at])
    rest = max(min(int(times[-1] - times[0]) - pause, 1000 * max(end - start, _SECOND)), _SECOND)
    # Several different times may be a short burst, and a zero is what a missing time looks like.
    factor = 10 if len(beyond) > 1 else 3 if beyond[0] else 1
    return kept if pause > factor * rest else None
