"""Makes one clock that runs on out of a sender's, which may wrap, restart, loop or glitch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tore_core.live.runs import LEAP, extreme_steps
from tore_core.recording.events import Events
from tore_core.recording.notes import Notes

_TRIAL_SECONDS = 0.05  # a leap is believed if the old times have not come back after this long,
_TRIAL_EVENTS = 1 << 15  # or after this many events, which is more than two datagrams hold
_WRAP, _NEAR_WRAP = 2**32, 120_000_000
_LONG_PAUSE = 500_000  # µs; no packet is overtaken by so much, so after it any step back is a restart
_NEW_EPOCH = 3_600_000_000  # a leap this far ahead of the computer's clock is another clock


class Run(NamedTuple):
    events: Events
    in_order: bool
    arrival: float


class Timeline:
    """Unlike a file's reader it cannot look ahead, so events after a leap in time wait for what comes next."""

    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.offset = 0  # added to the sender's times
        self.restarted = -np.inf  # when it last did
        self._first: int | None = None  # the first time since then, on the sender's clock like the next
        self._latest = 0
        self._arrival = 0.0  # of that
        self._tolerance = LEAP
        self._doubtful: list[Run] = []
        self._doubtful_events = 0
        self._accepted: list[Run] = []

    @property
    def settled(self) -> bool:
        return not self._doubtful

    def reconnect(self) -> None:
        """On a new connection, even a small step back is a restart."""
        self._believe()
        self._tolerance = 0

    def add(self, events: Events, arrival: float) -> None:
        back, forward = extreme_steps(events.t)
        cuts: list[int] = []
        if back or forward > LEAP:
            steps = np.diff(events.t)
            looped = (steps < 0) & (events.t[1:] == (events.t[0] if self._first is None else self._first))
            cuts = (np.flatnonzero((abs(steps) > LEAP) | looped) + 1).tolist()
        for first, last in pairwise([0, *cuts, len(events)]):
            self._judge(Run(events[first:last], not back, arrival))

    def take(self, now: float, final: bool = False) -> list[Run]:
        """The runs that are believed, with their times moved."""
        if self._doubtful and (final or now - self._doubtful[0].arrival > _TRIAL_SECONDS):
            self._believe()
        accepted, self._accepted = self._accepted, []
        return accepted

    def _judge(self, run: Run) -> None:
        begins = int(run.events.t[0])
        goes_on = self._doubtful and abs(begins - int(self._doubtful[-1].events.t[-1])) <= LEAP
        if self._first is None or (not goes_on and not self._steps_back(run) and self._lead(run) <= LEAP):
            for doubtful in self._doubtful:
                if self._latest - LEAP <= doubtful.events.t[0] <= begins:
                    self._accept(doubtful)
                else:
                    self.notes.count(
                        "Events far from the time of those around them, dropped: {}.", len(doubtful.events)
                    )
            self._doubtful, self._doubtful_events = [], 0
            self._accept(run)
            return
        self._doubtful.append(run)
        self._doubtful_events += len(run.events)
        if self._doubtful_events >= _TRIAL_EVENTS:
            self._believe()

    def _steps_back(self, run: Run) -> bool:
        t, tolerance = run.events.t[0], self._tolerance if self._pause(run) < _LONG_PAUSE else 0
        return bool(t < self._latest - tolerance or self._first == t < self._latest)  # or a very short loop

    def _lead(self, run: Run) -> int:
        """How much further the sender's clock has gone than the computer's."""
        return int(run.events.t[0]) - self._latest - self._pause(run)

    def _pause(self, run: Run) -> int:
        return round((run.arrival - self._arrival) * 1e6)

    def _believe(self) -> None:
        for run in self._doubtful:
            begins = int(run.events.t[0])
            if self._latest < _WRAP and 0 < begins + _WRAP - self._latest < _NEAR_WRAP:
                self.notes.count("Wraps of the 32-bit clock, undone: {}.")
                self.offset += _WRAP
                self._first = None
            elif self._steps_back(run) or self._lead(run) > _NEW_EPOCH:
                self.notes.count("Restarts of the sender's clock: {}; later times were moved to follow on.")
                self.offset += self._latest + max(1, self._pause(run)) - begins
                self._first, self.restarted = None, run.arrival
            self._accept(run)
        self._doubtful, self._doubtful_events = [], 0

    def _accept(self, run: Run) -> None:
        t = run.events.t
        latest = int(t[-1] if run.in_order else t.max())
        if self._first is None:
            self._first, self._latest = int(t[0]), latest
        self._latest, self._arrival, self._tolerance = max(self._latest, latest), run.arrival, LEAP
        if self.offset:
            t += self.offset
        self._accepted.append(run)
