"""Works out which of a table's polarity values mean ON."""

import numpy as np

from tore_core.formats.tables.conventions.strays import most_strays, sample

Coding = tuple[int, int]  # the values of OFF and ON, where an OFF of 0 stands for −1 too
_CODINGS: tuple[Coding, ...] = ((0, 1), (1, 2), (0, 255), (255, 1))
_UNSIGNED_MINUS_ONE = (2**16 - 1, 2**32 - 1, 2**64 - 1)
_VALUES = set(map(float, (-1, 0, 1, 2, 255, *_UNSIGNED_MINUS_ONE)))


class Polarities:
    """Counts the values in use."""

    def __init__(self) -> None:
        self.rows = 0
        self._counts = dict.fromkeys((0, 1, 2, 255), 0)

    def add(self, p: np.ndarray) -> bool:
        """Returns whether these are all −1, 0 or 1."""
        self.rows += len(p)
        plain = bool(
            p.min() >= -1 and p.max() <= 1 and not (p.dtype.kind == "f" and (np.rint(few := sample(p)) != few).any())
        )
        if plain:
            on = int(np.count_nonzero(p > 0))
            self._counts[0] += len(p) - on
            self._counts[1] += on
        else:
            for value in self._counts:
                self._counts[value] += int(np.count_nonzero(holds(p, value)))
        return plain

    def coding(self) -> Coding | None:
        """None if the values are no polarities."""
        best = max(_CODINGS, key=self._covered)
        return best if self.rows - self._covered(best) <= most_strays(self.rows) else None

    def _covered(self, coding: Coding) -> int:
        return sum(self._counts[value] for value in coding)


def holds(p: np.ndarray, value: int) -> np.ndarray:
    """Where the column has one of a coding's values."""
    if value:
        return p == np.int64(value)
    wrapped = _UNSIGNED_MINUS_ONE if p.max() > 255 else ()
    return np.logical_or.reduce([p == np.float64(form) for form in (0, -1, *wrapped)])


def are_polarities(column: np.ndarray, low: float, high: float) -> bool:
    """`low` and `high` are the column's usual range, which rules most columns out at once."""
    if not {float(low), float(high)} <= _VALUES:
        return False
    (counted := Polarities()).add(np.ascontiguousarray(sample(column)))
    return counted.coding() is not None


def by_rule(p: np.ndarray, rule: str) -> np.ndarray:
    """Which are ON, by a value of the `polarity` option."""
    return p % 2 == 1 if rule == "odd" else p >= np.int64(128) if rule == "high" else p > 0
