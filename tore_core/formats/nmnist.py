"""N-MNIST and N-Caltech101: five bytes an event, and no header."""

from collections.abc import Iterator

import numpy as np
from numba import njit

from tore_core.formats.reading import Reading

_OVERFLOW_ROW = 240  # not an event: it adds 2¹³ µs to all later times
_RECORD = np.dtype((np.uint8, 5))  # x, y, and then the polarity's bit and 23 of time


def read(reading: Reading) -> Iterator[float]:
    added = 0
    with reading.path.open("rb", buffering=0) as file:
        for records, fraction in reading.blocks(file, _RECORD):
            count, added, falls, last = _decode(records, added, *reading.reserve(len(records)).columns)
            # Any bytes at all can be read as this format, so the times must show that it is.
            if not reading.total and not ((falls or last) and falls <= len(records) // 20):
                remedy = "choose another file, or add --format raw if it holds bare EVT words"
                raise reading.refusal(f"is not an N-MNIST recording or any other known format: {remedy}")
            reading.commit(count, in_order=not falls)
            yield fraction


@njit(nogil=True, cache=True)
def _decode(
    records: np.ndarray, added: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> tuple[int, int, int, int]:
    """The events' number, what overflows have added, how often the stored time falls, and the last of those times."""
    count = falls = last = 0
    for i in range(len(records)):
        stored = int(np.int64(records[i, 2] & 0x7F) << 16 | np.int64(records[i, 3]) << 8 | np.int64(records[i, 4]))
        falls += stored < last
        last = stored
        if records[i, 1] == _OVERFLOW_ROW:
            added += 1 << 13
        else:
            at = np.uint64(count)
            t[at], x[at], y[at], p[at] = stored + added, records[i, 0], records[i, 1], records[i, 2] >> 7
            count += 1
    return count, added, falls, last
