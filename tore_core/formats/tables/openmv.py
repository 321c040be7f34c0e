"""The rows of an OpenMV camera with a GenX320: a type, seconds, milliseconds, microseconds, x and y."""

from collections.abc import Sequence

import numpy as np

from tore_core.formats.reading import Reading
from tore_core.formats.tables.conventions.strays import SAMPLE, usual_range

NAMES = ("t", "x", "y", "p")
SIZE = (320, 320)
_GREATEST = (5, 65535, 999, 999, 319, 319)
_FIRST_TRIGGER = 2  # after OFF and ON come the falling and rising edges of two triggers


def matches(columns: Sequence[np.ndarray]) -> bool:
    if len(columns) != len(_GREATEST) or len(columns[0]) < 3:
        return False
    first = [column[:SAMPLE] for column in columns]
    ranges = [usual_range(column) for column in first]
    if not all(0 <= low <= high <= most for (low, high), most in zip(ranges, _GREATEST, strict=True)):
        return False
    seconds_stay = np.mean(first[1][1:] == first[1][:-1]) > 0.5 and not (first[1] % 1).any()
    return bool(seconds_stay and np.mean(np.diff(_times(first)) >= 0) > 0.9 and min(ranges[4][1], ranges[5][1]) > 2)


def events(reading: Reading, columns: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The columns of `NAMES`. Triggers go to the reading."""
    kind, t = columns[0], _times(columns)
    triggers = (kind >= _FIRST_TRIGGER) & (kind <= _GREATEST[0])
    reading.extras.add_triggers(t[triggers], (kind[triggers] - _FIRST_TRIGGER) // 2, kind[triggers] % 2)
    return [column[~triggers] for column in (t, columns[4], columns[5], kind)]


def _times(columns: Sequence[np.ndarray]) -> np.ndarray:
    seconds, milliseconds, microseconds = (column.astype(np.int64) for column in columns[1:4])
    return (seconds * 1000 + milliseconds) * 1000 + microseconds
