"""A run of events, one array per field."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

DTYPES = {"t": np.int64, "x": np.uint16, "y": np.uint16, "p": np.uint8}


@dataclass(frozen=True, eq=False)
class Events:
    """`t` in microseconds, `x` and `y` from the top left, `p` 1 for ON and 0 for OFF, typed as in `DTYPES`."""

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray

    @classmethod
    def empty(cls, count: int = 0) -> "Events":
        return cls(*(np.empty(count, dtype) for dtype in DTYPES.values()))

    @classmethod
    def join(cls, runs: Iterable["Events"]) -> "Events":
        """The runs one after another, in new arrays."""
        return cls(*map(np.concatenate, zip(*(run.columns for run in (cls.empty(), *runs)), strict=True)))

    @property
    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.t, self.x, self.y, self.p

    def read_only(self) -> "Events":
        """Views that cannot be written. Kernels get only these, so that each is compiled once."""
        views = [np.asarray(column).view() for column in self.columns]
        for view in views:
            view.flags.writeable = False
        return Events(*views)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, which: slice | np.ndarray) -> "Events":
        return Events(self.t[which], self.x[which], self.y[which], self.p[which])

    def contiguous(self) -> "Events":
        """Read-only, and copied only if they were taken with a step."""
        return Events(*map(np.ascontiguousarray, self.columns)).read_only()


@dataclass(frozen=True, eq=False)
class Run:
    """Events that know their positions, so that labels and scores follow them through filters."""

    events: Events
    span: slice  # the positions that they were taken from, with a start, a stop and a step
    masks: tuple[np.ndarray, ...] = ()  # what each filter that dropped some kept of those before it

    @cached_property
    def positions(self) -> slice | np.ndarray:
        if not self.masks:
            return self.span
        positions = self.span.start + self.span.step * np.flatnonzero(self.masks[0])
        for mask in self.masks[1:]:
            positions = positions[np.flatnonzero(mask)]
        return positions

    def indices(self, positions: slice | np.ndarray) -> slice | np.ndarray:
        """Where some of its own positions lie among its events."""
        start, step = self.span.start, self.span.step
        if isinstance(self.positions, np.ndarray):
            return self.positions.searchsorted(as_array(positions))
        if isinstance(positions, slice) and step == 1:
            return slice(positions.start - start, positions.stop - start, positions.step)
        return (as_array(positions) - start) // step

    def select(self, mask: np.ndarray) -> "Run":
        """Those of its events for which `mask` is true."""
        if (count := int(np.count_nonzero(mask))) == len(mask):
            return self
        from tore_core.recording.kernels import choose

        chosen = Events.empty(count + 1)
        choose(self.events.contiguous().columns, mask, chosen.columns)
        return Run(chosen[:count].read_only(), self.span, (*self.masks, mask))


def as_array(positions: slice | np.ndarray) -> np.ndarray:
    return np.arange(positions.start, positions.stop, positions.step) if isinstance(positions, slice) else positions
