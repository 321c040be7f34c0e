"""Event rate over time."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Rates:
    """`counts[0]` of ON and `counts[1]` of OFF events between each pair of `edges`, which are microseconds."""

    edges: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, start: int, end: int, bins: int) -> "Rates":
        """As near to equal as whole microseconds allow."""
        length = max(end - start, 1)
        bins = max(1, min(bins, length))
        steps = np.arange(bins + 1)
        return cls(start + length // bins * steps + length % bins * steps // bins, np.zeros((2, bins), np.int64))

    @property
    def per_second(self) -> np.ndarray:
        return self.counts / np.diff(self.edges) * 1e6

    def add(self, t: np.ndarray, p: np.ndarray) -> None:
        """Count a run of events in time order, all within the edges."""
        if not len(t):
            return
        first, last = self.edges.searchsorted([t[0], t[-1]], "right") - 1
        bounds = t.searchsorted(self.edges[first : last + 2])
        totals = np.diff(bounds)
        on = np.add.reduceat(p, bounds[:-1], dtype=np.uint32) * (totals > 0)
        self.counts[:, first : last + 1] += on, totals - on
