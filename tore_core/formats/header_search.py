"""Finds the header of a second file among the records of the first."""

import re
from dataclasses import dataclass

import numpy as np
from numba import njit

_STRETCH = 4096
_MARGIN = 256  # more than a header's pattern can match on either side of its clue


@dataclass(frozen=True)
class Header:
    """How one begins, and three of its bytes that are quick to search for."""

    pattern: bytes
    clue: bytes

    def find(self, data: np.ndarray) -> int | None:
        for start in _stretches_with(data, *self.clue).tolist():
            if found := re.compile(self.pattern).search(data.data, start - _MARGIN, start + _STRETCH + _MARGIN):
                return found.start()
        return None


PROPHESEE = Header(rb"% [A-Za-z]{3}[ -~]{0,200}\r?\n% [A-Za-z]{3}", b"\n% ")
AEDAT = Header(rb"#!AER-DAT\d", b"#!A")
EVENT_STREAM = Header(b"Event Stream", b"t S")


@njit(nogil=True, cache=True)
def _stretches_with(data: np.ndarray, first: int, second: int, third: int) -> np.ndarray:
    """Where each stretch begins that has these bytes in a row."""
    a, b, c = np.uint8(first), np.uint8(second), np.uint8(third)
    starts, count = np.empty(len(data) // _STRETCH + 1, np.int64), 0
    for start in range(0, len(data), _STRETCH):
        stretch = data[start : start + _STRETCH + 2]
        seconds, thirds, found = stretch[1:], stretch[2:], False
        for index in range(len(thirds)):
            found |= (stretch[index] == a) & (seconds[index] == b) & (thirds[index] == c)
        starts[count] = start
        count += found
    return starts[:count]
