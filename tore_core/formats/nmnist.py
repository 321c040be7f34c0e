"""N-MNIST and N-Caltech101: five bytes an event, and no header."""

from collections.abc import Iterator

import numpy as np

from tore_core.formats.reading import Reading

_OVERFLOW_ROW = 240  # not an event: it adds 2¹³ µs to all later times


def read(reading: Reading) -> Iterator[float]:
    overflows = 0
    with reading.path.open("rb") as file:
        for records, fraction in reading.blocks(file, "V5"):
            x, y, high, middle, low = records.view(np.uint8).reshape(-1, 5).T.copy()
            t = (high & 127).astype(np.int32) << 16 | middle.astype(np.int32) << 8 | low
            # Any bytes at all can be read as this format, so the times must show that it is.
            if not reading.total and not (t.any() and np.count_nonzero(t[1:] < t[:-1]) <= len(t) // 20):
                remedy = "choose another file, or add --format raw if it holds bare EVT words"
                raise reading.refusal(f"is not an N-MNIST recording or any other known format: {remedy}")
            marks = y == _OVERFLOW_ROW
            if overflows or marks.any():
                t = t + ((overflows + marks.cumsum()) << 13)
                overflows += int(marks.sum())
                t, x, y, high = (column[~marks] for column in (t, x, y, high))
            reading.add(t, x, y, high >> 7)
            yield fraction
