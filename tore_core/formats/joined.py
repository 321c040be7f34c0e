"""Files joined end to end, as `cat` makes them: each part begins with a header of its own."""

import mmap
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from numba import njit

from tore_core.errors import ReadError
from tore_core.formats.reading import Reading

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


def read_parts(reading: Reading, read_part: Callable[[Reading, BinaryIO], Iterator[float]]) -> Iterator[float]:
    """`read_part` reads one header and its data, and leaves the file where it stopped."""
    with reading.path.open("rb") as file:
        yield from read_part(reading, file)
        while (start := file.tell()) < reading.bytes:
            reading.in_later_part = True
            try:
                yield from read_part(reading, file)
            except ReadError:
                note = "Another kind of recording is joined to the file's end; bytes left unread: {}."
                reading.notes.count(note, reading.bytes - start)
                return
            reading.notes.count("Further recordings joined to the file's end, read as part of it: {}.")


def seek_header(file: BinaryIO, magic: bytes) -> int:
    """Move on to the next header or else to the end, and return how many bytes that skips."""
    start = file.tell()
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = data.find(magic, start)
        return file.seek(found if found >= 0 else len(data)) - start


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
