"""Samples over time that come beside the events."""

from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Track:
    """Each of a subclass's arrays has a row for each time."""

    t: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # in order

    def __len__(self) -> int:
        return len(self.t)

    def between(self, start: int | None = None, end: int | None = None) -> Self:
        """The samples of `[start, end)`."""
        rows = slice(*(None if edge is None else int(self.t.searchsorted(edge)) for edge in (start, end)))
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})
