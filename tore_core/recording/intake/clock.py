"""Mends a clock that wrapped or restarted, so that time runs on."""

import numpy as np

from tore_core.recording.events import NO_EVENTS, Events
from tore_core.recording.notes import Notes

LEAP = 100_000  # µs; a smaller step back is only disorder
_RESTART = 1_000_000  # a step back that needs no return to zero to be a restart
_NEAR_WRAP = 120_000_000
_LONGEST_PAUSE = {31: 2**29, 32: 2**31}  # across a wrap, by the clock's bits
_WITNESSES = 32  # events on each side of a step that must agree with it
_MOST_LEAPS = 64  # in one run; with more, the events are shuffled, and sorting is the repair
# What the user can say of a step back in time.
RULES = {
    "sort": "Sort the events",
    "restart": "The clock restarted",
    "wrap": "The clock wrapped",
    "stored": "Keep every time as stored",
}


class Clock:
    def __init__(self, notes: Notes, rule: str | None = None) -> None:
        self.notes = notes
        self.rule = rule
        self.is_table = False  # whose rows may be in any order
        self.labelled = False
        self.trusted = False  # our own files have no stray times, as long as they are still in order
        self.has_32_bits = False
        self._origin = self._offset = 0
        self._recent = NO_EVENTS  # the last few events, on the file's clock
        self._laps: list[tuple[int, int, int]] = []  # per change: the times before and after it, and the new offset
        self._starts: list[int] = []  # the first time, and the first after each restart
        self._ends: list[int] = []  # the last time before each restart

    @property
    def origin(self) -> int:
        return self._origin

    @property
    def _sure(self) -> str | None:
        """The rule, if one is known. In a 32-bit file of our own, a step back can only be a wrap."""
        return self.rule or ("wrap" if self.trusted and self.has_32_bits else None)

    def start_at(self, origin: int) -> None:
        """For a file whose times count from `origin`."""
        self._origin = self._offset = origin

    def order(self, t: np.ndarray, known: bool = False) -> tuple[bool, bool]:
        """Whether the next times are in order, which may be `known`, and whether they leap back anywhere."""
        at_start = len(self._recent) > 0 and int(self._recent.t[-1]) - int(t[0]) > LEAP
        if known or not (falls := t[1:] < t[:-1]).any():
            return True, at_start
        back = np.flatnonzero(falls)
        return False, at_start or bool((t[back] - t[back + 1]).max() > LEAP)

    def mend(self, events: Events, ready: int, leaps_back: bool) -> None:
        """Correct the first `ready` times in place. The other events are those that follow in the file."""
        run, recent, done = events[:ready], self._recent, 0
        self._starts = self._starts or [int(run.t[0])]
        last = Events.join([recent, run]) if ready < _WITNESSES else run
        self._recent = Events(*[column[-_WITNESSES:].copy() for column in last.columns])
        if leaps_back and self.rule not in ("sort", "stored"):
            joined = Events.join([recent, events])
            steps = np.diff(joined.t[: len(recent) + ready])
            leaps = np.flatnonzero((steps < -LEAP) | (steps > 2**31 - _NEAR_WRAP)) + 1
            for index in leaps[leaps >= len(recent)] if self._sure or len(leaps) <= _MOST_LEAPS else ():
                before, after = int(joined.t[index - 1]), int(joined.t[index])
                if shift := self._wrap(before, after) or self._restart(joined, index):
                    run.t[done : index - len(recent)] += self._offset
                    done = index - len(recent)
                    self._offset += shift
                    self._laps.append((before, after, self._offset))
        if self._offset:
            run.t[done:] += self._offset

    def _wrap(self, before: int, after: int) -> int:
        for bits in () if self.rule == "restart" else (31, 32):
            if self._wrapped(before, after, bits):
                self.notes.count(f"Wraps of the {bits}-bit clock, undone: {{}}.")
                return 2**bits
            straggler = 0 < before + 2**bits - after < _RESTART  # from before the wrap
            if straggler and self._offset - self._origin >= 2**bits:
                self.notes.count(f"Wraps of the {bits}-bit clock, undone: {{}}.", -1)
                return -(2**bits)
        return 0

    def _wrapped(self, before: int, after: int, bits: int) -> bool:
        pause = after + 2**bits - before
        if 0 < pause < _NEAR_WRAP and after % 2**31 < before % 2**31:
            return True
        if pause <= 0 or not after < before < 2**bits:
            return False
        if self._sure == "wrap":
            return before - after > _RESTART
        # A clock that restarts goes back to near zero, and rows added to a table to near its first time.
        added = self.is_table and not self._laps and after > self._starts[0] - _NEAR_WRAP
        narrow = self.has_32_bits or self.is_table
        return narrow and pause < _LONGEST_PAUSE[bits] and abs(after) > _RESTART and not added

    def _restart(self, events: Events, index: int) -> int:
        before, after = int(events.t[index - 1]), int(events.t[index])
        if after > before or not (self.rule == "restart" or self._looks_restarted(events, index)):
            return 0
        self.notes.count("Restarts of the clock: {}; later times were moved to follow on from the earlier ones.")
        self._ends.append(before)
        self._starts.append(after)
        return before + 1 - after

    def _looks_restarted(self, events: Events, index: int) -> bool:
        before, after = int(events.t[index - 1]), int(events.t[index])
        old, new = events[max(0, index - _WITNESSES) : index], events[index : index + _WITNESSES]
        if before - after < _RESTART and not 0 <= after < (before - after) // 4:
            return False
        if min(len(old), len(new)) < (16 if self.is_table else 2) or old.t.min() <= new.t.max():
            return False
        if _is_misplaced_run(events.t, index):
            return False
        by_polarity = np.ptp(old.p) == np.ptp(new.p) == 0 and old.p[0] != new.p[0]
        by_place = len(old) == _WITNESSES and 0 in (np.ptp(old.x), np.ptp(old.y))
        return not (self.is_table and (by_polarity or by_place or self.labelled))  # sorted by something else

    def doubtful_restart(self) -> tuple[int, int] | None:
        """The times around a step back in a table, if the rows after it could as well lie among those before."""
        if self.is_table and not self.rule:
            ends = [*self._ends, *self._recent.t[-1:].tolist()]
            for lap, before in enumerate(self._ends):
                if ends[lap + 1] >= self._starts[lap] - LEAP:
                    return before, self._starts[lap + 1]
        return None

    def follow(self, t: np.ndarray) -> np.ndarray:
        """The times of frames, triggers or IMU samples, in file order, moved as the events around them were."""
        moved, first = t + self._origin, 0
        for before, after, offset in self._laps:
            rest = t[first:]
            if len(rest) and not first and after - LEAP <= rest[0] < after + LEAP < before and self._only_later(t):
                turn = 0
            else:
                ends = np.flatnonzero((np.diff(rest, prepend=rest[:1]) < -LEAP) | (rest > before + _RESTART))
                turn = int(ends[0]) if len(ends) else len(rest)
            first += turn
            moved[first:] = t[first:] + offset
        return moved

    def _only_later(self, t: np.ndarray) -> bool:
        """After a wrap, low times that never step back all belong to the later lap."""
        return self._laps[0][2] - self._origin >= 2**31 and not (np.diff(t) < -LEAP).any()


def _is_misplaced_run(t: np.ndarray, index: int) -> bool:
    """Whether the step back at `index` fits a gap in the times before it, as it would not after a restart."""
    earlier = np.flatnonzero(t[:index] <= t[index])
    if not len(earlier):
        return bool(0 <= t[:index].min() - t[index:].max() < LEAP)
    last = earlier[-1]  # after a glitch that leapt ahead, time goes on from here
    return bool(last >= _WITNESSES and t[last + 1] - t[last] > (t[index - 1] - t[index]) // 2)
