"""A run of events, one array per field."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from tore_core.threads import split

DTYPES = {"t": np.int64, "x": np.uint16, "y": np.uint16, "p": np.uint8}
COPIED_EVENTS = 1 << 18  # the least that is worth a thread


@dataclass(frozen=True, eq=False, init=False)
class Events:
    """`t` in microseconds, `x` and `y` from the top left, `p` 1 for ON and 0 for OFF, typed as in `DTYPES`."""

    t: np.ndarray
    x: np.ndarray
    y: np.ndarray
    p: np.ndarray

    def __init__(self, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
        own = self.__dict__  # a frozen class's usual way takes thrice as long, which shows on small files
        own["t"], own["x"], own["y"], own["p"] = t, x, y, p

    @classmethod
    def empty(cls, count: int = 0) -> "Events":
        return cls(*(np.empty(count, dtype) for dtype in DTYPES.values()))

    @classmethod
    def join(cls, runs: Iterable["Events"]) -> "Events":
        """The runs one after another, in new arrays of the usual types."""
        runs = list(runs)
        places = list(accumulate(map(len, runs), initial=0))
        joined = cls.empty(places[-1])

        def copy(low: int, high: int) -> None:
            for column, *parts in zip(joined.columns, *(run.columns for run in runs[low:high]), strict=True):
                np.concatenate(parts, out=column[places[low] : places[high]], casting="unsafe")

        if runs:
            split(copy, len(runs), len(joined) // COPIED_EVENTS)
        return joined

    @property
    def columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.t, self.x, self.y, self.p

    def read_only(self) -> "Events":
        """Views that cannot be written. Kernels get only these, so that each is compiled once."""
        views = [np.asarray(column).view() for column in self.columns]
        for view in views:
            view.setflags(write=False)
        return Events(*views)

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, which: slice | np.ndarray) -> "Events":
        return Events(self.t[which], self.x[which], self.y[which], self.p[which])

    def contiguous(self) -> "Events":
        return Events(*map(contiguous, self.columns))


NO_EVENTS = Events.empty()


class Deferred(Events):
    """Each column is worked out when it is first read, as many readers need no times, and some only the count."""

    __slots__ = ("_count", "_make")  # so that `vars` gives only columns
    _count: int
    _make: Callable[[str], np.ndarray]

    @classmethod
    def of(cls, count: int, make: Callable[[str], np.ndarray], **ready: np.ndarray) -> Events:
        events = object.__new__(cls)
        events._count, events._make = count, lambda name: ready[name] if name in ready else make(name)
        return events

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in DTYPES:
            raise AttributeError(name)
        column = vars(self)[name] = self._make(name).view()
        column.flags.writeable = False
        return column

    def __len__(self) -> int:
        return getattr(self, "_count", None) or len(self.t)

    def __reduce__(self) -> tuple:
        return Events, self.columns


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
        chosen = Deferred.of(count, lambda name: _packed(getattr(self.events, name), mask, count))
        return Run(chosen, self.span, (*self.masks, mask))

    def gather(self, values: np.ndarray) -> np.ndarray:
        """From one value for each position of its span, to one for each of its events."""
        for mask in self.masks:
            values = _packed(values, mask, int(np.count_nonzero(mask)))
        return values

    def spread(self, values: np.ndarray, missing: int) -> np.ndarray:
        """The reverse, for whole numbers."""
        from tore_core.recording.kernels import unpack

        for mask in reversed(self.masks):
            values = unpack(values, mask, missing) if len(values) else np.full(len(mask), missing, values.dtype)
        return values


def contiguous(column: np.ndarray) -> np.ndarray:
    """Read-only, and copied only if it was taken with a step."""
    view = np.ascontiguousarray(column).view()
    view.flags.writeable = False
    return view


def _packed(column: np.ndarray, mask: np.ndarray, count: int) -> np.ndarray:
    from tore_core.intrinsics import LANES
    from tore_core.recording.kernels import pack

    packed = np.empty(count + LANES, column.dtype)
    pack(contiguous(column), contiguous(mask), packed)
    return packed[:count]


def as_array(positions: slice | np.ndarray) -> np.ndarray:
    return np.arange(positions.start, positions.stop, positions.step) if isinstance(positions, slice) else positions
