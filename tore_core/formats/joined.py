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


@dataclass(frozen=True)
class Header:
    """How one begins, and three of its bytes that are quick to search for."""

    pattern: bytes
    clue: bytes

    def find(self, data: np.ndarray) -> int | None:
        found = _holds(data, *self.clue) and re.search(self.pattern, data.data)
        return found.start() if found else None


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
def _holds(data: np.ndarray, first: int, second: int, third: int) -> bool:
    a, b, c = np.uint8(first), np.uint8(second), np.uint8(third)
    seconds, thirds, found = data[1:], data[2:], False
    for index in range(len(thirds)):
        found |= (data[index] == a) & (seconds[index] == b) & (thirds[index] == c)
    return found
