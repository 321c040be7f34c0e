"""Mends a clock that wrapped or restarted, so that time runs on."""

import numpy as np

from tore_core.recording.events import Events
from tore_core.recording.notes import Notes

_LEAP = 100_000  # µs; a smaller step back is only disorder
_RESTART = 1_000_000  # a step back that needs no return to zero to be a restart
_NEAR_WRAP = 120_000_000
_WITNESSES = 32  # events on each side of a step that must agree with it
_MOST_LEAPS = 64  # in one run; with more, the events are shuffled, and sorting is the repair


class Clock:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.fewest_witnesses = 2
        self.mending = True
        self._origin = self._offset = 0
        self._recent = Events.empty()  # the last few events, on the file's clock
        self._laps: list[tuple[int, int, int]] = []  # per change: the times before and after it, and the new offset

    def start_at(self, origin: int) -> None:
        """For a file whose times count from `origin`."""
        self._origin = self._offset = origin

    def mend(self, run: Events, in_order: bool) -> bool:
        """Correct `run.t` in place. Returns whether it is still known to be `in_order`."""
        recent = self._recent
        self._recent = Events.join([recent, run[-_WITNESSES:]])[-_WITNESSES:]
        if in_order and not (len(recent) and abs(int(run.t[0]) - int(recent.t[-1])) > _LEAP):
            if self._offset:
                np.add(run.t, self._offset, out=run.t)
            return True
        joined = Events.join([recent, run])
        steps = np.diff(joined.t)
        leaps = np.flatnonzero((steps < -_LEAP) | (steps > 2**31 - _NEAR_WRAP)) + 1
        done = 0
        for index in leaps[leaps >= len(recent)] if self.mending and len(leaps) <= _MOST_LEAPS else ():
            if shift := self._shift(joined, index):
                run.t[done : index - len(recent)] += self._offset
                done = index - len(recent)
                self._offset += shift
                self._laps.append((int(joined.t[index - 1]), int(joined.t[index]), self._offset))
        run.t[done:] += self._offset
        return False

    def _shift(self, events: Events, index: int) -> int:
        before, after = int(events.t[index - 1]), int(events.t[index])
        for bits in (31, 32):
            if 0 < after + 2**bits - before < _NEAR_WRAP and after % 2**31 < before % 2**31:
                self.notes.count(f"Wraps of the {bits}-bit clock, undone: {{}}.")
                return 2**bits
            if (
                0 < before + 2**bits - after < _RESTART and self._offset - self._origin >= 2**bits
            ):  # a straggler from before the wrap
                self.notes.count(f"Wraps of the {bits}-bit clock, undone: {{}}.", -1)
                return -(2**bits)
        old, new = events[max(0, index - _WITNESSES) : index], events[index : index + _WITNESSES]
        if before - after < _RESTART and not 0 <= after < (before - after) // 4:
            return 0
        if min(len(old), len(new)) < self.fewest_witnesses or old.t.min() <= new.t.max():
            return 0
        if _is_misplaced_run(events.t, index):
            return 0
        by_polarity = np.ptp(old.p) == np.ptp(new.p) == 0 and old.p[0] != new.p[0]
        by_place = len(old) == _WITNESSES and 0 in (np.ptp(old.x), np.ptp(old.y))
        if self.fewest_witnesses > 2 and (by_polarity or by_place):  # a table that is sorted by something else
            return 0
        self.notes.count("Restarts of the clock: {}; later times were moved to follow on from the earlier ones.")
        return before + 1 - after

    def follow(self, t: np.ndarray) -> np.ndarray:
        """The times of frames, triggers or IMU samples, in file order, moved as the events around them were."""
        moved, first = t + self._origin, 0
        for before, after, offset in self._laps:
            rest = t[first:]
            if len(rest) and not first and after - _LEAP <= rest[0] < after + _LEAP < before and self._only_later(t):
                turn = 0
            else:
                ends = np.flatnonzero((np.diff(rest, prepend=rest[:1]) < -_LEAP) | (rest > before + _RESTART))
                turn = int(ends[0]) if len(ends) else len(rest)
            first += turn
            moved[first:] = t[first:] + offset
        return moved

    def _only_later(self, t: np.ndarray) -> bool:
        """After a wrap, low times that never step back all belong to the later lap."""
        return self._laps[0][2] - self._origin >= 2**31 and not (np.diff(t) < -_LEAP).any()


def _is_misplaced_run(t: np.ndarray, index: int) -> bool:
    """Whether the step back at `index` fits a gap in the times before it, as it would not after a restart."""
    earlier = np.flatnonzero(t[:index] <= t[index])
    if not len(earlier):
        return bool(0 <= t[:index].min() - t[index:].max() < _LEAP)
    last = earlier[-1]  # after a glitch that leapt ahead, time goes on from here
    return bool(last >= _WITNESSES and t[last + 1] - t[last] > (t[index - 1] - t[index]) // 2)
