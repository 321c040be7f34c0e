"""A table of results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.recording.notes import printable

Progress = Callable[[float], object]  # the share that is done


@dataclass(frozen=True)
class Report:
    """A row maps headings to cells, and None is a figure that is not known.

    A published figure is in a column or a row whose name begins with "published", and keeps its own decimals.
    """

    title: str
    rows: Sequence[dict[str, Any]]
    decimals: int

    def text(self) -> str:
        headings = list(dict.fromkeys(heading for row in self.rows for heading in row))
        lines = [headings, *([self._cell(row, heading) for heading in headings] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in lines)
        return "\n".join([self.title, *(line.rstrip() for line in aligned)])

    def _cell(self, row: dict[str, Any], heading: str) -> str:
        if heading not in row:
            return ""
        if not isinstance(value := row[heading], float):
            return "-" if value is None else printable(str(value))
        published = any(str(name).startswith("published") for name in (heading, next(iter(row.values()))))
        return f"{value:g}" if published else f"{value:.{self.decimals}f}"


def mean(values: Iterable[float | None]) -> float | None:
    """Of those that are known."""
    known = [value for value in values if value is not None and value == value]
    return float(np.mean(known)) if known else None
