"""A recording: time-ordered events from one sensor, with whatever came beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import check_time
from tore_core.recording.cache import Cache
from tore_core.recording.checked import CheckedEvents
from tore_core.recording.events import COPIED_EVENTS, Events, Run
from tore_core.recording.frames import Frames
from tore_core.recording.reach import Reach
from tore_core.recording.source import Imu, Source, Triggers

CHUNK_EVENTS = 1 << 22
MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096
COUNTED_BLOCK = 4096
ON_BEFORE = "ON before each block"  # the key of those counts in the cache, with how many events were dropped
_NO_FRAMES, _NO_TRIGGERS, _NO_IMU = Frames(), Triggers(), Imu()


@dataclass(eq=False, repr=False)
class Recording:
    """Never changes once made: a stream, or a file still being read, is a series of snapshots with one `cache`.

    `stored` is sorted by time and lies on the sensor. Kernels check no bounds, so only code that has made sure of
    that builds one directly. The arrays may be memory maps.

    The engine reads by *position*: how many events came before, with those that a stream has since dropped and those
    that a filter leaves out. An event has the same position in every snapshot and after every filter.
    """

    stored: Events
    width: int
    height: int
    frames: Frames = _NO_FRAMES
    notes: list[str] = field(default_factory=list)
    source: Source = field(default_factory=Source)
    triggers: Triggers = _NO_TRIGGERS
    imu: Imu = _NO_IMU
    labels: np.ndarray | None = None  # for each event: 1 for signal, 0 for noise
    complete: bool = True  # False while more events are to come
    cache: Cache = field(default_factory=Cache)
    live: bool = False
    dropped: int = 0  # how many events came before its first, and so that one's position
    origin: int = 0  # the first event's time, dropped or not
    arrival: float = 0.0  # `time.monotonic()` when a stream's newest event reached this program

    # Of all its filters together.
    reach: ClassVar[Reach] = Reach()
    thinned: ClassVar[bool] = False  # some positions may hold no event
    slow: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.stored = self.stored.read_only()
        if not self.dropped:
            self.origin = self.start

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, complete=True, live=False, dropped=0)  # no later snapshot follows a copy
        self.frames = replace(self.frames)  # unpickled arrays can be written
        self.__post_init__()

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        return f"<Recording {self.source.name!r}: {self.width}×{self.height}, {len(self):,} events>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from tore_core.recording.summary import notebook_forms

        return notebook_forms(self)

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_()["text/html"]

    @property
    def start(self) -> int:
        """The first event's time."""
        return int(self.stored.t[0]) if len(self.stored) else 0

    @property
    def end(self) -> int:
        """One microsecond past the last event."""
        return int(self.stored.t[-1]) + 1 if len(self.stored) else 0

    @property
    def stop(self) -> int:
        """One past the last position."""
        return self.dropped + len(self.stored)

    def position(self, t: int) -> int:
        """The position of the first event at or after `t`."""
        index = int(self.stored.t.searchsorted(check_time(t)))
        if isinstance(self.stored, CheckedEvents):  # a search that a damaged time misleads ends beside it
            self.stored.check(index - 1, index + 1)
        return self.dropped + index

    def positions(self, start: int | None = None, end: int | None = None) -> tuple[int, int]:
        """The positions that `[start, end)` covers."""
        first = self.dropped if start is None else self.position(start)
        return first, max(first, self.stop if end is None else self.position(end))

    def positions_at(self, times: np.ndarray) -> np.ndarray:
        """`position` for many times, for overviews: no checksum is looked at."""
        search = self.stored.search if isinstance(self.stored, CheckedEvents) else self.stored.t.searchsorted
        return self.dropped + search(np.asarray(times, np.int64))

    def times_at(self, positions: np.ndarray) -> np.ndarray:
        """Likewise for `time_at`."""
        return self.stored.t[positions - self.dropped]

    def time_at(self, position: int) -> int:
        index = position - self.dropped
        if isinstance(self.stored, CheckedEvents):
            self.stored.check(index, index + 1)
        return int(self.stored.t[index])

    def run(self, first: int, last: int, step: int = 1) -> Run:
        """The events at every `step`-th position of `[first, last)`, read-only."""
        first = max(first, self.dropped)
        last = max(first, min(last, self.stop))
        return Run(self.stored[first - self.dropped : last - self.dropped : step], slice(first, last, step))

    def runs(self, first: int = 0, last: int | None = None, size: int = CHUNK_EVENTS) -> Iterator[Run]:
        """The same for `size` positions at a time."""
        last = self.stop if last is None else min(last, self.stop)
        for position in range(max(first, self.dropped), last, size):
            yield self.run(position, min(position + size, last))

    def chunks(self, first: int = 0, last: int | None = None, size: int = CHUNK_EVENTS) -> Iterator[Events]:
        """The events of `runs`, where there are any."""
        return (run.events for run in self.runs(first, last, size) if len(run.events))

    def events(self, start: int | None = None, end: int | None = None) -> Events:
        """The events of `[start, end)`, in arrays that belong to the caller."""
        return Events.join(self.chunks(*self.positions(start, end), CHUNK_EVENTS if self.slow else COPIED_EVENTS))

    def count(self, first: int, last: int) -> int:
        if self.thinned:
            return sum(map(len, self.chunks(first, last, 1 << 18)))
        return max(min(last, self.stop) - max(first, self.dropped), 0)

    def count_by_polarity(self, edges: np.ndarray) -> np.ndarray:
        """ON and OFF events between each pair of ascending positions, at a cost that does not grow with them."""
        from tore_core.recording.kernels import short_sums

        indices, p = edges - self.dropped, self.stored.p
        dropped, known = self.cache.peek(ON_BEFORE, (None, None))
        known = known if dropped == self.dropped else np.zeros(1, np.int64)
        if len(known) <= indices[-1] // COUNTED_BLOCK:
            bounds = np.arange(len(known) - 1, indices[-1] // COUNTED_BLOCK + 1) * COUNTED_BLOCK
            known = np.concatenate([known, known[-1] + short_sums(p, bounds[:-1], bounds[1:]).cumsum()])
            self.cache.put(ON_BEFORE, (self.dropped, known))
        on = np.diff(known[indices // COUNTED_BLOCK] + short_sums(p, indices - indices % COUNTED_BLOCK, indices))
        return np.array([on, np.diff(indices) - on])

    @property
    def stored_labels(self) -> np.ndarray | None:
        """`labels` by position, which differs for a filtered recording."""
        return self.labels

    # The rest is for filters that take time.

    def preview(self, start: int | None = None, end: int | None = None) -> "Recording":
        """One that never waits long, as it keeps the events that are not judged yet.

        It is the same object for as long as nothing that `[start, end)` needs has changed.
        """
        return self

    def is_exact(self, start: int | None = None, end: int | None = None) -> bool:
        """False if `[start, end)` holds events that are kept only because they were not judged yet."""
        return True

    def prepare(self, t: int, back: int = 0) -> bool:
        """About 0.1 s of the most useful work for a playhead at `t` that looks `back`. False once none is left."""
        return False

    def judge(self, first: int, last: int, deadline: float) -> bool:
        """Do the slow work for these positions until `time.perf_counter` reaches `deadline`. True if it is done."""
        return True

    @property
    def progress(self) -> float:
        """From 0 to 1. It changes whenever a new preview could differ."""
        return 1.0

    @property
    def unjudged(self) -> "Recording":
        """With only those of its filters that take no time."""
        return self


def check_recording(value: Any, user: str) -> Recording:
    if not isinstance(value, Recording):
        raise ParameterError(f"{user} needs a recording: make one with tc.open or tc.from_arrays.")
    return value
