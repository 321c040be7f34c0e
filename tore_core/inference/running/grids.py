"""When a network with steps runs: at regular times, after so many events, or at the camera's frames."""

import threading
from array import array
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tore_core.errors import ParameterError
from tore_core.inference.card import Card
from tore_core.recording.events import as_array
from tore_core.recording.recording import Recording

_SCANNED_EVENTS = 1 << 18


class Moment(NamedTuple):
    t: int
    since: int = 0  # the time of the step before
    positions: tuple[int, int] | None = None  # of its own events, where times cannot tell them from the next step's


class Grid:
    """Steps count from 1. Each keeps its number and its time in every snapshot of a stream."""

    def __init__(self, origin: int) -> None:
        self.origin = origin

    def index(self, t: int) -> int:
        """Of the latest step at or before `t`; 0 if there is none."""
        raise NotImplementedError

    def moment(self, index: int) -> Moment:
        """Of a step that `index` has reached."""
        raise NotImplementedError


def grid_of(recording: Recording, card: Card) -> Grid:
    origin = (recording.origin if recording.dropped else recording.start) + card.step_origin
    if card.step_events:
        return ByEvents(origin, recording, card.step_events)
    return ByFrames(origin, recording, card.step_frames) if card.step_frames else ByTime(origin, card.step)


class ByTime(Grid):
    def __init__(self, origin: int, step: int) -> None:
        super().__init__(origin)
        self._step = step

    def index(self, t: int) -> int:
        return max((t - self.origin) // self._step, 0)

    def moment(self, index: int) -> Moment:
        t = self.origin + index * self._step
        return Moment(t, t - self._step)


@dataclass
class _Found:
    """What is known of a grid. It outlives the events and frames that a stream drops."""

    times: array = field(default_factory=lambda: array("q"))
    ends: array = field(default_factory=lambda: array("q"))  # the position after each step's last event
    scanned: int = 0  # the position that events are counted up to
    spare: int = 0  # how many of them belong to the next step
    lock: threading.Lock = field(default_factory=threading.Lock)


class ByFrames(Grid):
    """At every `every`-th frame after the origin."""

    def __init__(self, origin: int, recording: Recording, every: int) -> None:
        super().__init__(origin)
        frames, self._every = recording.frames, every
        if recording.complete and not len(frames):
            raise ParameterError("This model runs at the camera's frames, and the recording has none: attach some.")
        found = _Found() if recording.complete and not recording.dropped else _shared(recording, origin, frames.key)
        with found.lock:
            found.times.extend(frames.t[frames.t > (found.times[-1] if found.times else origin)].tolist())
        self._times = found.times
        self._known = bisect_right(found.times, frames.t[-1]) if len(frames) else 0

    def index(self, t: int) -> int:
        return bisect_right(self._times, t, hi=self._known) // self._every

    def moment(self, index: int) -> Moment:
        last = index * self._every - 1
        return Moment(self._times[last], self._times[last - self._every] if index > 1 else self.origin)


class ByEvents(Grid):
    """One microsecond after every `every`-th event from the origin. Only the events that the filters keep count."""

    def __init__(self, origin: int, recording: Recording, every: int) -> None:
        super().__init__(origin)
        self._recording, self._every = recording, every
        self._found = _shared(recording, origin, every)
        self._first = recording.position(origin) if origin > recording.start else 0
        # A stream's newest events wait until its filters are sure of them.
        self._stop = recording.stop
        if not recording.complete and recording.reach.ahead:
            self._stop = recording.position(recording.end - recording.reach.ahead)

    def index(self, t: int) -> int:
        found, stop = self._found, min(self._recording.position(t), self._stop)
        with found.lock:
            recording = self._recording
            first = max(found.scanned, self._first, recording.dropped)
            if first < stop and not recording.thinned:  # each position has an event, so none need be read
                ends = np.arange(first + self._every - found.spare, stop + 1, self._every)
                found.ends.extend(ends.tolist())
                found.times.extend((recording.times_at(ends - 1) + 1).tolist())
                found.scanned, found.spare, first = stop, (found.spare + stop - first) % self._every, stop
            for run in recording.runs(first, stop, _SCANNED_EVENTS):
                lasts = slice(self._every - 1 - found.spare, None, self._every)
                if lasts.start < len(run.events):
                    found.ends.extend((as_array(run.positions)[lasts] + 1).tolist())
                    found.times.extend((run.events.t[lasts] + 1).tolist())
                found.scanned, found.spare = run.span.stop, (found.spare + len(run.events)) % self._every
            return bisect_right(found.ends, stop)

    def moment(self, index: int) -> Moment:
        times, ends = self._found.times, self._found.ends
        since, first = (times[index - 2], ends[index - 2]) if index > 1 else (self.origin, self._first)
        return Moment(times[index - 1], since, (first, ends[index - 1]))


def _shared(recording: Recording, *key: object) -> _Found:
    return recording.cache.fixed.setdefault(f"steps {key!r}", _Found())
