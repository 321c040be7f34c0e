"""A run of events, one array per field."""

from collections.abc import Iterable
from dataclasses import dataclass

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
