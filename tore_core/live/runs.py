"""Work on runs of events that lets go of the interpreter's lock at most once.

NumPy lets go of it in every call. While the window is busy, getting it back takes up to 5 ms each time.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from tore_core.recording.events import DTYPES, Events
from tore_core.recording.intake.intake import MAX_TIME
from tore_core.recording.sensors import Size

EVENT_BYTES = sum(np.dtype(dtype).itemsize for dtype in DTYPES.values())
LEAP = 100_000  # µs; a smaller step back in time is only disorder


def joined(runs: Sequence[Events]) -> Events:
    if len(runs) == 1:
        return runs[0]
    columns = (bytearray().join(getattr(run, name).data for run in runs) for name in DTYPES)
    return Events(*map(np.frombuffer, columns, DTYPES.values()))


def copy_into(target: Events, source: Events) -> None:
    for to, column in zip(target.columns, source.columns, strict=True):
        to.data.cast("B")[:] = column.data.cast("B")


def unpacked(packets: Sequence[np.ndarray], size: Size) -> tuple[Events, int]:
    """The events of AEDAT 4 records that lie on the sensor and have a usable time, and how many do not."""
    words = np.frombuffer(bytearray().join(packet.view(np.uint8).data for packet in packets), np.int64)
    events = Events.empty(len(words) // 2)
    count = _unpack(words, *size, *events.columns)
    return events[:count], len(events) - count


@njit(nogil=True, cache=True)
def _unpack(
    words: np.ndarray, width: int, height: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> int:
    count = np.uint64(0)
    for i in range(len(t)):
        time, rest = words[2 * i], words[2 * i + 1]
        column, row = rest & 0xFFFF, rest >> 16 & 0xFFFF
        t[count], x[count], y[count], p[count] = time, column, row, rest >> 32 & 0xFF != 0
        count += np.uint64((column < width) & (row < height) & (time > -MAX_TIME) & (time < MAX_TIME))
    return np.int64(count)  # type: ignore[return-value]


@njit(nogil=True, cache=True)
def extreme_steps(t: np.ndarray) -> tuple[int, int]:
    """The largest step back and the largest step forward, each 0 or more."""
    back = forward = 0
    later = t[1:]
    for i in range(len(later)):
        step = later[i] - t[i]
        back, forward = max(back, -step), max(forward, step)
    return back, forward


def warm_up() -> None:
    """Load or compile the kernels before any event waits for them."""
    extreme_steps(unpacked([], (1, 1))[0].t)
