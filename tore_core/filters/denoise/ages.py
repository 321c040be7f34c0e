"""How long ago an event's pixel, or its neighbours, last fired: what the classical filters judge by."""

import numpy as np
from numba import njit

from tore_core.intrinsics import prefetch
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.representations.history.replay import Replay

_AHEAD = 24  # events; a large sensor's times are fetched from memory so long before they are needed


class Ages(Replay):
    """One age for each event, up to `horizon`. An earlier event with the same time has age 0."""

    def between(self, first: int, last: int) -> np.ndarray:
        self.seek(first)
        runs = [self._measure(events) for events in self.recording.chunks(first, last, last - first)]
        self.position = last
        return runs[0] if runs else np.empty(0, self.times.dtype)

    def _push(self, events: Events) -> None:
        self._measure(events)

    def _measure(self, events: Events) -> np.ndarray:
        raise NotImplementedError


class PixelAges(Ages):
    """The gap to the pixel's previous event: of the same polarity, or of either."""

    def __init__(self, recording: Recording, horizon: int, by_polarity: bool) -> None:
        super().__init__(recording, (recording.height, recording.width, 2 if by_polarity else 1), horizon)

    def ahead(self, first: int, last: int, reach: int) -> np.ndarray:
        """The gaps to the following events instead, up to `reach`, found by running time backwards."""
        latest = self.recording.time_at(self.recording.stop - 1)
        stop = self.recording.position(min(self.recording.time_at(last - 1) + reach, latest + 1))
        size = max(last - first, 1 << 18)
        times = np.zeros_like(self.times)
        gaps = np.empty(0, times.dtype)
        for low, high in reversed([(first, last), *((at, min(at + size, stop)) for at in range(last, stop, size))]):
            gaps = gaps[:0]
            for events in self.recording.chunks(low, high, size):
                gaps = _own_ages(*events.columns, times, latest + reach, reach, True)
        return gaps

    def _measure(self, events: Events) -> np.ndarray:
        return _own_ages(*events.columns, self.times, self.origin, self.horizon, False)


class NeighbourAges(Ages):
    """The age of the `rank`-th most recent of the eight pixels around the event."""

    def __init__(self, recording: Recording, horizon: int, rank: int, spare_rows: int = 0) -> None:
        super().__init__(recording, (recording.height + 2 + spare_rows, recording.width + 2), horizon)
        self.rank = rank

    def _push(self, events: Events) -> None:
        _stamp(events.t, events.x, events.y, self.times, self.origin)

    def _measure(self, events: Events) -> np.ndarray:
        if self.rank == 1:
            return _newest_ages(events.t, events.x, events.y, self.times, self.origin, self.horizon)
        return _ranked_ages(events.t, events.x, events.y, self.times, self.origin, self.horizon, self.rank)


class PacedAges(NeighbourAges):
    """The same, on a clock that runs slower while the sensor is quiet.

    If its last `count` events took longer than `shortest`, that time, up to `longest`, counts as `shortest`.
    Events from the horizon back are not among them.
    """

    def __init__(self, recording: Recording, horizon: int, rank: int, count: int, shortest: int, longest: int) -> None:
        super().__init__(recording, horizon, rank, count // recording.width + 1)
        self.count, self.limits = count, (shortest, longest, horizon)

    @property
    def _latest(self) -> np.ndarray:
        """Those events' times, in order. They lie in `times`, to be reset with it."""
        return self.times.reshape(-1)[-self.count :]

    def _push(self, events: Events) -> None:
        super()._push(events)
        self._remember(events.t)

    def _measure(self, events: Events) -> np.ndarray:
        ages, t, count = super()._measure(events), events.t, self.count
        times = np.append(self._latest, t[:count] - self.origin)
        _shorten(ages[:count], times, *self.limits)
        _shorten(ages[count:], t, *self.limits)
        self._remember(t)
        return ages

    def _remember(self, t: np.ndarray) -> None:
        self._latest[:] = np.append(self._latest[len(t) :], t[-self.count :] - self.origin)


@njit(nogil=True, cache=True, error_model="numpy")
def _shorten(ages: np.ndarray, times: np.ndarray, shortest: int, longest: int, horizon: int) -> None:
    """`times` are those of the events that set the first one's pace, and then their own."""
    own, oldest = times[len(times) - len(ages) :], 0
    for i in range(len(ages)):
        if own[i] - times[i] > shortest and ages[i] < horizon:
            oldest = max(oldest, i)
            while own[i] - times[oldest] >= horizon:  # a recording that has just begun is not a quiet one
                oldest += 1
            ages[i] = ages[i] * shortest // min(max(own[i] - times[oldest], shortest), longest)


@njit(nogil=True, cache=True)
def _own_ages(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    times: np.ndarray,
    origin: int,
    horizon: int,
    backwards: bool,
) -> np.ndarray:
    ages = np.empty(len(t), times.dtype)
    flat, row, planes = times.reshape(-1), np.uint64(times.shape[1]), np.uint64(times.shape[2] - 1)
    for step in range(len(t)):
        later = min(step + 2 * _AHEAD, len(t) - 1)
        i, j = (
            np.uint64(len(t) - 1 - step if backwards else step),
            np.uint64(len(t) - 1 - later if backwards else later),
        )
        prefetch(flat, (y[j] * row + x[j]) << planes)
        now, place = abs(t[i] - origin), (y[i] * row + x[i]) << planes | p[i] & planes
        ages[i] = min(now - flat[place], horizon)
        flat[place] = now
    return ages


@njit(nogil=True, cache=True)
def _stamp(t: np.ndarray, x: np.ndarray, y: np.ndarray, times: np.ndarray, origin: int) -> None:
    inner = times[1:, 1:]
    for i in range(len(t)):
        inner[y[i], x[i]] = t[i] - origin


@njit(nogil=True, cache=True)
def _newest_ages(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, times: np.ndarray, origin: int, horizon: int
) -> np.ndarray:
    ages = np.empty(len(t), times.dtype)
    flat, row = times.reshape(-1), np.uint64(times.shape[1])
    one, two = np.uint64(1), np.uint64(2)  # unsigned indices spare Numba's test for negative ones
    for i in range(len(t)):
        j = np.uint64(min(i + _AHEAD, len(t) - 1))
        later = y[j] * row + x[j] + one
        prefetch(flat, later)
        prefetch(flat, later + row)
        prefetch(flat, later + row + row)
        above = y[i] * row + x[i]
        level = above + row
        below = level + row
        newest = max(
            max(max(flat[above], flat[above + one]), max(flat[above + two], flat[level])),
            max(max(flat[below], flat[below + one]), max(flat[below + two], flat[level + two])),
        )
        now = t[i] - origin
        ages[i] = min(now - newest, horizon)
        flat[level + one] = now
    return ages


@njit(inline="always")
def _order(a: int, b: int) -> tuple[int, int]:
    return max(a, b), min(a, b)


@njit(nogil=True, cache=True)
def _ranked_ages(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, times: np.ndarray, origin: int, horizon: int, rank: int
) -> np.ndarray:
    ages = np.empty(len(t), times.dtype)
    above, level, below = times[:-2], times[1:-1], times[2:]
    for i in range(len(t)):
        row, left, middle, right = y[i], x[i], np.uint32(x[i] + 1), np.uint32(x[i] + 2)
        # A sorting network, which has no branch to mispredict.
        (a, c), (b, d) = _order(above[row, left], above[row, middle]), _order(above[row, right], level[row, left])
        (e, g), (f, h) = _order(level[row, right], below[row, left]), _order(below[row, middle], below[row, right])
        (a, e), (b, f), (c, g), (d, h) = _order(a, e), _order(b, f), _order(c, g), _order(d, h)
        (a, b), (c, d), (e, f), (g, h) = _order(a, b), _order(c, d), _order(e, f), _order(g, h)
        (c, e), (d, f) = _order(c, e), _order(d, f)
        (b, e), (d, g) = _order(b, e), _order(d, g)
        (b, c), (d, e), (f, g) = _order(b, c), _order(d, e), _order(f, g)
        now = t[i] - origin
        ages[i] = min(now - (a, b, c, d, e, f, g, h)[rank - 1], horizon)
        level[row, middle] = now
    return ages
