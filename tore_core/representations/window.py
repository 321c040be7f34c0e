"""The events just before a time, chosen by duration or by number."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from tore_core.parameters import Duration, Integer, Parameter
from tore_core.recording.events import Events
from tore_core.recording.moved import Moved
from tore_core.recording.reach import Reach
from tore_core.recording.recording import CHUNK_EVENTS, Recording
from tore_core.representations.base import Representation
from tore_core.threads import CORES, split

WINDOW = Duration("window", "Window", 50_000, "How far back from now events are taken.", slider=(100, 10_000_000))
COUNT = Integer(
    "count",
    "Event count",
    0,
    "Take this many of the latest events instead of a duration; 0 for the duration.",
    0,
    10**9,
)

RUN_EVENTS = 1 << 18  # what is worked out for each event of a run stays in the processor's cache
_SHORTEST_SEARCH = 1 << 12
_THREAD_EVENTS = 1 << 17  # the least that is worth a thread
_THREAD_BYTES = 1 << 22  # likewise, to clear


@dataclass(frozen=True)
class Window:
    """The events at positions `[first, last)` but for the first `skip`. `u` is `(time − start) / duration`."""

    recording: Recording
    first: int
    last: int
    skip: int
    start: int
    duration: int

    @classmethod
    def lasting(cls, recording: Recording, t: int, duration: int) -> "Window":
        return cls(recording, *recording.positions(t - duration, t), 0, t - duration, duration)

    @classmethod
    def holding(cls, recording: Recording, t: int, count: int) -> "Window":
        """The latest `count` events before `t`, or all if there are fewer. It starts at the first of them."""
        first = last = recording.position(t)
        found = 0
        while first > recording.dropped and found < count:  # a filtered recording has fewer events than positions
            step = min(first - recording.dropped, CHUNK_EVENTS, max(count - found, last - first, _SHORTEST_SEARCH))
            found += recording.count(first - step, first)
            first -= step
        skip = max(found - count, 0)
        start = cls(recording, first, last, skip, t, 1)._first_time(t - 1)
        return cls(recording, first, last, skip, start, t - start)

    def runs(self, size: int = RUN_EVENTS) -> Iterator[Events]:
        """The events in order, as read-only runs that are never empty."""
        skip = self.skip
        for run in self.recording.chunks(self.first, self.last, size):
            if skip < len(run):
                yield run[skip:] if skip else run
            skip = max(skip - len(run), 0)

    @property
    def parts(self) -> int:
        """How many threads may share it, each taking some positions `within` it."""
        if self.skip or self.recording.slow:  # a slow filter has threads of its own
            return 1
        return max(1, min(CORES, (self.last - self.first) // _THREAD_EVENTS))

    def within(self, first: int, last: int) -> "Window":
        """Those of its events at these positions, with the same `u`."""
        first, last = max(first, self.first), min(last, self.last)
        return Window(self.recording, first, last, self.skip, self.start, self.duration)

    def tightened(self) -> "Window":
        """The same events, with `u` running from the first of them to the last."""
        if self.first == self.last:
            return self
        start = self._first_time(self.start)
        end = Window.holding(self.recording, self.start + self.duration, 1).start
        return Window(self.recording, self.first, self.last, self.skip, start, max(end - start, 1))

    @contextmanager
    def unmasked(self, out: np.ndarray) -> Iterator["Window"]:
        """For a sum at each pixel of `out`. Clearing a few masked pixels afterwards is quicker than testing events."""
        recording = self.recording
        if isinstance(recording, Moved) and not self.skip and (blanked := recording.blanked) is not None:
            yield replace(self, recording=recording.parent)
            out.reshape(-1, recording.height * recording.width)[:, blanked] = 0
        else:
            yield self

    def _first_time(self, otherwise: int) -> int:
        return next((int(run.t[0]) for run in self.runs(_SHORTEST_SEARCH * 4)), otherwise)


class Windowed(Representation):
    """Made from one window's events. A subclass declares `_add` in place of `_fill`."""

    parameters: ClassVar[tuple[Parameter, ...]] = (WINDOW, COUNT)

    @property
    def reach(self) -> Reach:
        return Reach(events=self.values["count"]) if self.values["count"] else Reach(self.values["window"])

    def window(self, t: int) -> Window:
        if self.values["count"]:
            return Window.holding(self.recording, t, self.values["count"])
        return Window.lasting(self.recording, t, self.values["window"])

    def over(self, window: Window) -> np.ndarray:
        """The value for other events than its parameters choose."""
        self._add(window, out := np.zeros(self.shape, np.float32))
        return out

    def _fill(self, t: int, out: np.ndarray) -> None:
        cells = out.reshape(-1).view(np.uint8)  # as bytes it is one memset
        split(lambda first, last: cells[first:last].fill(0), out.nbytes, out.nbytes // _THREAD_BYTES)
        self._add(self.window(t), out)

    def _add(self, window: Window, out: np.ndarray) -> None:
        """Write the window's events into an `out` of zeros."""
        raise NotImplementedError
