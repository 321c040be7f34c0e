"""Works out whether a table counts its pixels from 0 or from 1."""

import numpy as np

from tore_core.formats.tables.conventions.strays import most_strays
from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import SIZES, Size

_MANY_ROWS = 1000
_MANY_ZEROS = 64
_ALL_COUNTED = 1 << 17  # of later rows, only those that reach further are counted
_NEAR = 16  # pixels; an edge counts as reached only if events lie this near to it too


class Coverage:
    """How often each x and each y is used. Counts, unlike extremes, are not swayed by a stray row."""

    def __init__(self, usually_from_zero: bool = False) -> None:
        self._usually_from_zero = usually_from_zero
        self._rows = self._zeros = self._blank = 0
        self._used = np.zeros((2, MAX_SIDE + 2), np.int64)  # the last bin takes all that is on no sensor

    def add(self, x: np.ndarray, y: np.ndarray) -> None:
        if self._zeros >= _MANY_ZEROS:
            return
        lows = x.min().item(), y.min().item()
        if not (lows[0] > 0 and lows[1] > 0):
            self._zeros += int(np.count_nonzero((left := x == 0) != (top := y == 0)))
            self._blank += int(np.count_nonzero(left & top))  # as rows that were never filled in are
        for used, side, low in zip(self._used, (x, y), lows, strict=True) if self._zeros < _MANY_ZEROS else ():
            high = side.max().item()
            if not 0 <= low <= high <= MAX_SIDE:
                side = np.where((side >= 0) & (side <= np.int64(MAX_SIDE)), side, np.int64(MAX_SIDE + 1))
            elif self._rows >= _ALL_COUNTED and used[int(low)] and used[int(high)]:
                continue
            counts = np.bincount(side.astype(np.intp))
            used[: len(counts)] += counts
        self._rows += len(x)

    def origin(self, size: Size | None, from_matlab: bool) -> int:
        """`from_matlab` says that something else is counted from 1."""
        if self._zeros >= _MANY_ZEROS:
            return 0
        xs, ys = self._used
        ones = [bool(used[1] and used[2 : 2 + _NEAR].any()) for used in self._used]
        sizes = [(w, h) for w, h in ([size] if size else SIZES) if (xs[w] or ys[h]) and self._ends_at(w, h)]
        if self._zeros or self._blank:
            edges = [xs[w] + ys[h] for w, h in sizes if size or (xs[w] and ys[h])]
            outweighed = max(edges, default=0) > 2 * self._zeros + 1 and xs[1] + ys[1] > 2 * self._zeros
            return int(outweighed and all(ones))
        if from_matlab or (sizes and any(ones)):
            return 1
        if size and sizes:
            near = any(used[n] and used[max(n - _NEAR, 0) : n].any() for used, n in zip(self._used, size, strict=True))
            return int(near or xs[size[0]] + ys[size[1]] > most_strays(self._rows))
        ends_short = self._usually_from_zero or (size and xs[size[0] - 1] and ys[size[1] - 1])
        return int(all(ones) and self._rows >= _MANY_ROWS and not ends_short)  # both edges are reached, yet never a 0

    def _ends_at(self, width: int, height: int) -> bool:
        """Whether none but strays lie beyond this column and this row."""
        beyond = self._used[0, width + 1 :], self._used[1, height + 1 :]
        return not any(one[:_NEAR].any() for one in beyond) and sum(map(np.sum, beyond)) <= most_strays(self._rows)
