"""A recording: time-ordered events from one sensor, with whatever came beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import check_time
from tore_core.recording.checked import CheckedEvents
from tore_core.recording.events import Events
from tore_core.recording.frames import Frames
from tore_core.recording.source import Imu, Source, Triggers

CHUNK_EVENTS = 1 << 22
MAX_SIDE = 8192
MAX_PIXELS = 4096 * 4096


@dataclass(eq=False)
class Derived:
    """Caches worked out from the events. Snapshots of a growing recording share one while they only append."""

    folder: Path | None = None  # for large caches, when the events themselves are on disk
    entries: dict[Any, Any] = field(default_factory=dict)
    fleeting: bool = False  # the recording is soon replaced, so checkpoints would not repay their making

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Derived, ()  # caches hold locks, and another process can rebuild them


@dataclass(eq=False, repr=False)
class Recording:
    """Never changes once made: a file still being read is a series of ever longer snapshots.

    `stored` is sorted by time and lies on the sensor. Kernels check no bounds, so only code that has made sure of
    that builds one directly. The arrays may be memory maps.

    The engine reads by *position*, an index into `stored`, through `chunks`. A filtered recording overrides
    `chunks` and `__len__`, and keeps its parent's positions.
    """

    stored: Events
    width: int
    height: int
    frames: Frames = field(default_factory=Frames)
    notes: list[str] = field(default_factory=list)
    source: Source = field(default_factory=Source)
    triggers: Triggers = field(default_factory=Triggers)
    imu: Imu = field(default_factory=Imu)
    labels: np.ndarray | None = None  # for each event: 1 for signal, 0 for noise
    complete: bool = True  # False while more events are to come
    derived: Derived = field(default_factory=Derived)

    def __post_init__(self) -> None:
        self.stored = self.stored.read_only()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.stored, self.frames = self.stored.read_only(), replace(self.frames)  # unpickled arrays can be written

    def __len__(self) -> int:
        return len(self.stored)

    def __repr__(self) -> str:
        return f"<Recording {self.source.name!r}: {self.width}×{self.height}, {len(self):,} events>"

    @property
    def start(self) -> int:
        """The first event's time."""
        return int(self.stored.t[0]) if len(self.stored) else 0

    @property
    def end(self) -> int:
        """One microsecond past the last event."""
        return int(self.stored.t[-1]) + 1 if len(self.stored) else 0

    def position(self, t: int) -> int:
        """The position of the first event at or after `t`."""
        position = int(self.stored.t.searchsorted(check_time(t)))
        if isinstance(self.stored, CheckedEvents):  # a search that a damaged time misleads ends beside it
            self.stored.check(position - 1, position + 1)
        return position

    def positions(self, start: int | None = None, end: int | None = None) -> tuple[int, int]:
        """The positions that `[start, end)` covers."""
        first = 0 if start is None else self.position(start)
        return first, max(first, len(self.stored) if end is None else self.position(end))

    def chunks(self, first: int = 0, last: int | None = None, size: int = CHUNK_EVENTS) -> Iterator[Events]:
        """The events at positions `[first, last)`, as read-only runs of at most `size`."""
        last = len(self.stored) if last is None else last
        for position in range(first, last, size):
            yield self.stored[position : min(position + size, last)]

    @property
    def stored_labels(self) -> np.ndarray | None:
        """`labels` by position, which differs for a filtered recording."""
        return self.labels

    def events(self, start: int | None = None, end: int | None = None) -> Events:
        """The events of `[start, end)`, in arrays that belong to the caller."""
        return Events.join(self.chunks(*self.positions(start, end)))


def check_recording(value: Any, user: str) -> Recording:
    if not isinstance(value, Recording):
        raise ParameterError(f"{user} needs a recording: make one with tc.open or tc.from_arrays.")
    return value
