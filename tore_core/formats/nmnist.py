"""N-MNIST and N-Caltech101: five bytes an event, and no header.

There is no kernel, as loading one takes longer than reading a thousand of these files.
"""

from collections.abc import Iterator

import numpy as np

from tore_core.formats.reading import Reading

_OVERFLOW_ROW = 240  # not an event: it adds 2¹³ µs to all later times
# The word holds the row again, the polarity's bit, and 23 bits of time.
_RECORD = np.dtype({"names": ["x", "y", "word"], "formats": ["u1", "u1", ">u4"], "offsets": [0, 1, 1]})


def read(reading: Reading) -> Iterator[float]:
    overflows = 0
    with reading.path.open("rb", buffering=0) as file:
        for records, fraction in reading.blocks(file, _RECORD):
            words, room = records["word"].astype(np.uint32), reading.reserve(len(records))
            times = words & 0x7FFFFF
            falls = np.count_nonzero(times[1:] < times[:-1])
            # Any bytes at all can be read as this format, so the times must show that it is.
            if not reading.total and not (len(times) and (falls or times[-1]) and falls <= len(times) // 20):
                remedy = "choose another file, or add --format raw if it holds bare EVT words"
                raise reading.refusal(f"is not an N-MNIST recording or any other known format: {remedy}")
            room.t[:], room.x[:], room.y[:], room.p[:] = times, records["x"], records["y"], words & 0x800000 != 0
            if np.count_nonzero(marks := room.y == _OVERFLOW_ROW) or overflows:
                room.t[:] += (overflows + marks.cumsum()) << 13
                overflows += int(marks.sum())
                reading.add(*room[~marks].columns)
            else:
                reading.commit(len(records), in_order=not falls)
            yield fraction
