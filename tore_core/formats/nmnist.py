"""N-MNIST and N-Caltech101: five bytes an event, and no header."""

from collections.abc import Iterator

import numpy as np

from tore_core.formats.reading import Reading

_OVERFLOW_ROW = 240  # not an event: it adds 2¹³ µs to all later times
# The row is the top byte of the word, and then come the polarity's bit and 23 of time.
_RECORD = np.dtype([("x", "u1"), ("word", ">u4")])


def read(reading: Reading) -> Iterator[float]:
    overflows = 0
    with reading.path.open("rb", buffering=0) as file:
        for records, fraction in reading.blocks(file, _RECORD):
            words, room = records["word"].astype(np.uint32), reading.reserve(len(records))
            times, tops = words & 0x7FFFFF, (words >> 16).astype(np.uint16)
            falls = np.count_nonzero(times[1:] < times[:-1])
            # Any bytes at all can be read as this format, so the times must show that it is.
            if not reading.total and not (len(times) and (falls or times[-1]) and falls <= len(times) // 20):
                remedy = "choose another file, or add --format raw if it holds bare EVT words"
                raise reading.refusal(f"is not an N-MNIST recording or any other known format: {remedy}")
            room.t[:], room.x[:], room.p[:] = times, records["x"], (tops & 0x80) != 0
            marks = np.right_shift(tops, 8, room.y) == _OVERFLOW_ROW
            if np.count_nonzero(marks) or overflows:
                room.t[:] += (overflows + marks.cumsum()) << 13
                overflows += int(marks.sum())
                reading.add(*room[~marks].columns)
            else:
                reading.commit(len(records), in_order=not falls)
            yield fraction
