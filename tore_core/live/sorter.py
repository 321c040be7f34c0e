"""Holds events back for a moment, so that packets which overtook one another come out in order."""

from collections import deque

import numpy as np

from tore_core.live.runs import joined
from tore_core.live.sender_clock import Run
from tore_core.recording.events import Events
from tore_core.recording.intake.intake import MAX_TIME
from tore_core.recording.notes import Notes

SHORT_HOLD, LONGEST_HOLD = 0.004, 0.1  # seconds
_QUIET = 0.02  # after which no more events with the latest time are expected


class Sorter:
    """The hold grows when events come too late for it. Events that share a time come out together."""

    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self.hold = 0.0
        self.arrival = 0.0  # of the latest events that came out
        self._runs: deque[Events] = deque()  # in order
        self._marks: deque[tuple[float, int]] = deque()  # for each arrival still held, the latest time by then
        self._latest = self._released = -MAX_TIME
        self._heard = 0.0

    @property
    def settled(self) -> bool:
        return not self._runs

    def add(self, run: Run) -> None:
        events = run.events
        if not run.in_order or events.t[0] < self._latest:
            events = self._merge(events)
        if len(events):
            self._runs.append(events)
            self._latest, self._heard = int(events.t[-1]), run.arrival
            self._marks.append((run.arrival, self._latest))

    def take(self, now: float, final: bool = False) -> list[Events]:
        before = -MAX_TIME
        while self._marks and (final or self._marks[0][0] + self.hold <= now):
            self.arrival, before = self._marks.popleft()
        if final or now - self._heard > self.hold + _QUIET:
            before = MAX_TIME
        released = []
        while self._runs and self._runs[0].t[0] < before:
            events = self._runs.popleft()
            count = len(events)
            if events.t[-1] >= before:
                count = int(events.t.searchsorted(before))
                self._runs.appendleft(events[count:])
            released.append(events[:count])
            self._released = int(events.t[count - 1])
        return released

    def _merge(self, events: Events) -> Events:
        """Take back the held runs that these reach into, and sort them together."""
        earliest = int(events.t.min())
        if earliest < self._released:
            late = events.t < self._released
            self.notes.count("Events that came too late to be put in order, dropped: {}.", np.count_nonzero(late))
            self.hold = min(2 * max(self.hold, SHORT_HOLD, (self._latest - earliest) / 1e6), LONGEST_HOLD)
            events = events[~late]
        behind = np.count_nonzero(events.t < np.maximum.accumulate(events.t).clip(self._latest))
        self.notes.count("Events out of time order, sorted: {}.", behind)
        runs = [events]
        while behind and self._runs and self._runs[-1].t[-1] > earliest:
            runs.append(self._runs.pop())
        events = joined(runs[::-1])
        return events[events.t.argsort(kind="stable")] if behind else events
