"""Event frames and event counts."""

import numpy as np
from numba import njit

from tore_core.intrinsics import prefetch
from tore_core.representations.base import ByPolarity
from tore_core.representations.window import Window, Windowed
from tore_core.threads import split

_BATCH = 256
_LOOK_AHEAD = 1024
_MIDDLE = 128
_THREAD_CELLS = 1 << 18  # the least that is worth a thread


class _Counted(Windowed):
    """With one plane, both polarities go into it, signed."""

    def _fill(self, t: int, out: np.ndarray) -> None:
        self._add(self.window(t), out)  # which needs no zeros

    def _add(self, window: Window, out: np.ndarray) -> None:
        with window.unmasked(out) as unmasked:
            self._count(unmasked, out)

    def _count(self, window: Window, out: np.ndarray) -> None:
        """Each thread counts some of the events in bytes of its own, which are quicker to reach than floats."""
        cells, width = out.reshape(-1), self.recording.width
        off_plane = len(cells) - self.recording.height * width

        def count(first: int, last: int) -> tuple[np.ndarray, list[np.ndarray]]:
            tally = np.full(len(cells), _MIDDLE, np.uint8)
            runs = window.within(window.first + first, window.first + last).runs()
            return tally, [_count(run.x, run.y, run.p, width, off_plane, tally) for run in runs]

        def add_up(first: int, last: int) -> None:
            for index, (tally, _) in enumerate(counted):
                _widen(tally[first:last], cells[first:last], index > 0)

        counted = split(count, window.last - window.first, window.parts)
        split(add_up, len(cells), min(len(counted), len(cells) // _THREAD_CELLS))
        for spilt in (each for _, spills in counted for each in spills if len(each)):
            np.add.at(cells, spilt[:, 0], spilt[:, 1].astype(np.float32))


class EventFrame(_Counted):
    """`(H, W)`: each pixel's ON events less its OFF events."""

    name = "event_frame"
    help = "Each pixel's ON events less its OFF events in the window."
    signed = whole = True
    unit = "events"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width


class EventCount(_Counted, ByPolarity):
    """`(2, H, W)`: how many ON events and how many OFF events each pixel has."""

    name = "event_count"
    help = "How many ON and how many OFF events each pixel has in the window."
    whole = True
    unit = "events"


@njit(nogil=True, cache=True)
def _count(x: np.ndarray, y: np.ndarray, p: np.ndarray, width: int, off_plane: int, tally: np.ndarray) -> np.ndarray:
    """Count from `_MIDDLE`. A byte that runs out goes back there; each row returned is its place and what it held."""
    places, signs = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.int8)
    spilt, spills = np.empty((len(x), 2), np.int32), 0
    row, off_place, off_sign = np.uint32(width), np.uint32(off_plane), np.int8(1 if off_plane else -1)
    for begin in range(0, len(x), _BATCH):  # a batch's addresses come first, in vectors
        for later in range(begin + _LOOK_AHEAD, begin + _LOOK_AHEAD + _BATCH, 32):  # a cache line of x
            prefetch(x, later)
            prefetch(y, later)
            prefetch(p, later)
        xs, ys, ps = x[begin : begin + _BATCH], y[begin : begin + _BATCH], p[begin : begin + _BATCH]
        for i in range(len(xs)):
            places[i] = np.uint32(ys[i] * row) + xs[i] + (np.uint32(0) if ps[i] else off_place)
            signs[i] = np.int8(1) if ps[i] else off_sign
        for i in range(len(xs)):
            place = places[i]
            tally[place] = held = np.uint8(tally[place] + signs[i])
            if not held:
                tally[place], spilt[spills, 0], spilt[spills, 1] = _MIDDLE, place, _MIDDLE * signs[i]
                spills += 1
    return spilt[:spills].copy()


@njit(nogil=True, cache=True)
def _widen(tally: np.ndarray, cells: np.ndarray, onto: bool) -> None:
    for i in range(len(cells)):
        cells[i] = np.float32(np.int32(tally[i] - _MIDDLE)) + (cells[i] if onto else np.float32(0))
