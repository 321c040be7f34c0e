"""Writes events as lines of text: by itself, as CSV."""

from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from tore_core.formats.selection import Export

_ROWS = 1 << 15  # at a time, so that their text stays in the processor's cache
_LONGEST_ROW = 40
_ONE, _TEN, _ZERO = np.uint64(1), np.uint64(10), np.uint64(ord("0"))


def write(export: Export, path: Path) -> None:
    export.cannot_hold("CSV", "frames", "triggers", "IMU samples", "labels")
    # The size goes where faery puts it, so that the header stays one line.
    write_lines(export, path, f"t,x@{export.width},y@{export.height},p", ",", 0)


def write_lines(export: Export, path: Path, header: str, separator: str, decimals: int) -> None:
    """`t`, `x`, `y` and `p`. The last `decimals` digits of the microseconds go behind a point."""
    text = np.empty(_ROWS * _LONGEST_ROW, np.uint8)
    with path.open("wb") as file:
        file.write(f"{header}\n".encode())
        for run in export.runs():
            for first in range(0, len(run["t"]), _ROWS):
                columns = (run[name][first : first + _ROWS] for name in "txyp")
                file.write(_lines(text, ord(separator), decimals, *columns).data)


@njit(nogil=True, cache=True)
def _lines(
    text: np.ndarray, separator: int, decimals: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> np.ndarray:
    """The text is built from its end, the order in which digits come."""
    at = np.uint64(len(text))
    for row in range(len(t) - 1, -1, -1):
        at = _put(text, _put(text, at, ord("\n")), ord("0") + p[row])
        at = _put_number(text, _put(text, at, separator), np.uint64(y[row]))
        at = _put_number(text, _put(text, at, separator), np.uint64(x[row]))
        at, rest = _put(text, at, separator), np.uint64(abs(t[row]))
        if decimals:
            for _ in range(decimals):
                at, rest = _put(text, at, _ZERO + rest % _TEN), rest // _TEN
            at = _put(text, at, ord("."))
        at = _put_number(text, at, rest)
        if t[row] < 0:
            at = _put(text, at, ord("-"))
    return text[at:]


@njit(forceinline=True)
def _put_number(text: np.ndarray, at: Any, number: Any) -> Any:
    while True:
        at, number = _put(text, at, _ZERO + number % _TEN), number // _TEN
        if not number:
            return at


@njit(forceinline=True)
def _put(text: np.ndarray, at: Any, character: Any) -> Any:
    text[at - _ONE] = character
    return at - _ONE
