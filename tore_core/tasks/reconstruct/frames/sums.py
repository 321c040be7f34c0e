"""What each pixel's events add up to."""

from itertools import pairwise

import numpy as np
from numba import njit

from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.frames.response import Response

_MARK_EVENTS, _MOST_MARKS = 1 << 21, 16
_RANGE = 1e15  # of a pixel's brightness within one exposure, which a hot pixel would take past float32


class Sums:
    """Of the events from `start` to `end` on the frames' clock.

    The counts so far are kept at a few marks, so that a long stretch is not summed from its start for every picture.
    """

    def __init__(self, recording: Recording, response: Response, start: int, end: int) -> None:
        self.response = response
        first, last = (recording.position(t + response.lag) for t in (start, end))
        self._marks = range(first, last + 1, max(_MARK_EVENTS, (last - first) // _MOST_MARKS))
        self._counts = [np.zeros((2, recording.height, recording.width), np.float32)]
        for span in pairwise(self._marks):
            self._counts.append(_add_events(self._counts[-1], recording, *span))
        self.nbytes = len(self._counts) * self._counts[0].nbytes

    def at(self, recording: Recording, t: int) -> np.ndarray:
        """2×H×W: the change in log brightness, and the number of events."""
        position = recording.position(t + self.response.lag)
        mark = min(max(position - self._marks.start, 0) // self._marks.step, len(self._marks) - 1)
        sums = _add_events(self._counts[mark], recording, self._marks[mark], position)
        _weigh(sums[0].ravel(), sums[1].ravel(), np.float32(self.response.off), np.float32(self.response.on))
        return sums


def _add_events(counts: np.ndarray, recording: Recording, first: int, last: int) -> np.ndarray:
    counts = counts.copy()
    for events in recording.chunks(first, last):
        _count(counts, *events.contiguous().columns[1:])
    return counts


@njit(nogil=True, cache=True)
def _count(counts: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
    for i in range(len(x)):
        counts[p[i], y[i], x[i]] += np.float32(1)


@njit(nogil=True, cache=True)
def _weigh(offs: np.ndarray, ons: np.ndarray, off: np.float32, on: np.float32) -> None:
    for i in range(len(offs)):
        offs[i], ons[i] = on * ons[i] - off * offs[i], ons[i] + offs[i]


def exposed(recording: Recording, response: Response, start: int, end: int) -> np.ndarray:
    """2×H×W: the log of the mean brightness over `[start, end)`, which starts at 1; and the mean count of events."""
    state = np.ones((recording.height, recording.width, 3), np.float32)
    factors = np.exp(np.array([-response.off, response.on], np.float32))
    for events in recording.chunks(*recording.positions(start, end)):
        _expose(state, *events.contiguous().columns, end, 1 / (end - start), factors)
    return np.stack([np.log(np.maximum(state[..., 1], 1e-4)), state[..., 2] - 1])


@njit(nogil=True, cache=True)
def _expose(
    state: np.ndarray,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    end: int,
    rate: float,
    factors: np.ndarray,
) -> None:
    """A pixel's `state` is its brightness now, then the means of that and of its count if no more events came."""
    for i in range(len(t)):
        row, column, left = y[i], x[i], np.float32((end - t[i]) * rate)
        before = state[row, column, 0]
        after = min(max(before * factors[p[i]], np.float32(1 / _RANGE)), np.float32(_RANGE))
        state[row, column, 0] = after
        state[row, column, 1] += (after - before) * left
        state[row, column, 2] += left
