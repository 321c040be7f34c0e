"""`tc.Frequency`: how fast each pixel's brightness repeats.

A pixel *rises* when it fires ON after OFF, which a lamp, a fan's blade or a vibrating edge makes it do once a cycle.
A straight line through the times of its latest rises gives the period.
"""

from typing import ClassVar

import numpy as np
from numba import njit

from tore_core.parameters import Duration
from tore_core.recording.reach import Reach
from tore_core.representations.base import Representation
from tore_core.representations.window import RUN_EVENTS

WINDOW = Duration(
    "window", "Window", 2_000_000, "How far back to look. It must hold five cycles.", slider=(10_000, 10**7)
)
RISES = 32  # the most that are used of each pixel

_FEWEST = 4
# Evidence is minus the logarithm of the odds that chance would put so many rises so near a line.
_ALONE, _WITH_NEIGHBOURS = 9.0, 2.5


class Frequency(Representation):
    """Each pixel's frequency in Hz, for lamps, fans and vibration."""

    name, title, unit = "frequency", "Frequency map", "Hz"
    parameters: ClassVar = (WINDOW,)
    empty = np.nan  # where nothing repeats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return Reach(self.values["window"])

    def _fill(self, t: int, out: np.ndarray) -> None:
        first, last = self.recording.positions(t - self.values["window"], t)
        next_on, counts = np.zeros(self.shape, np.int64), np.zeros(self.shape, np.uint8)
        rises = np.empty(RISES * out.size, np.float32)  # the system gives memory only to the layers that are used
        for high in range(last, first, -RUN_EVENTS):
            events = self.recording.run(max(first, high - RUN_EVENTS), high).events.contiguous()
            _add_rises(*events.columns, t, next_on, counts, rises)
        hz, evidence = _fit_all(rises.reshape(RISES, -1), counts.ravel())
        _keep_credible(hz.reshape(self.shape), evidence.reshape(self.shape), out)


@njit(nogil=True, cache=True)
def _add_rises(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    now: int,
    next_on: np.ndarray,
    counts: np.ndarray,
    rises: np.ndarray,
) -> None:
    """Their ages, going back in time. `next_on` has the age of a pixel's next event if that is ON."""
    places, ages, found = np.empty(len(t) + 1, np.int64), np.empty(len(t) + 1, np.float32), 0
    for i in range(len(t) - 1, -1, -1):  # no branch: whether a pixel rises is not predictable
        age, count = next_on[y[i], x[i]], counts[y[i], x[i]]
        rose = (p[i] == 0) & (age > 0) & (count < RISES)
        places[found], ages[found] = count * counts.size + y[i] * counts.shape[1] + x[i], age
        found += rose
        counts[y[i], x[i]] += rose
        next_on[y[i], x[i]] = (now - t[i]) * p[i]
    for index in range(found):
        rises[places[index]] = ages[index]


@njit(nogil=True, cache=True)
def _fit_all(rises: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hz, evidence = np.full(len(counts), np.nan, np.float32), np.zeros(len(counts), np.float32)
    scratch = np.empty((3, RISES))
    for pixel in range(len(counts)):
        count = int(np.int64(counts[pixel]))
        for index in range(count):
            scratch[2, index] = rises[index, pixel]
        while count >= _FEWEST and evidence[pixel] < _ALONE:  # fewer, in case it has only just begun or changed
            period, found = _fit(scratch[2, :count], scratch[0], scratch[1])
            if found > evidence[pixel]:
                hz[pixel], evidence[pixel] = 1e6 / period, found
            count = count // 2 if count >= 12 else 0
    return hz, evidence


@njit(nogil=True, cache=True, error_model="numpy")
def _fit(ages: np.ndarray, cycles: np.ndarray, taken: np.ndarray) -> tuple[float, float]:
    """The period and the evidence for it. A cycle may be missed, and a stray rise is left out."""
    for index in range(len(ages) - 1):  # the gaps, sorted by insertion
        gap, at = ages[index + 1] - ages[index], index
        while at and taken[at - 1] > gap:
            taken[at], at = taken[at - 1], at - 1
        taken[at] = gap
    period, first = taken[(len(ages) - 1) // 2], 0
    if period == 0:
        return 1.0, 0.0
    while abs((ages[first + 1] - ages[first]) / period - 1) > 0.15:  # the median itself ends this
        first += 1
    cycles[0], taken[0], count = 0.0, ages[first], 1
    for age in ages[first + 1 :]:
        steps = (age - taken[count - 1]) / period
        if steps > 0.5 and abs(steps - np.rint(steps)) < 0.35:
            cycles[count], taken[count] = cycles[count - 1] + np.rint(steps), age
            count += 1
    period, offset, error = _line(cycles[:count], taken[:count])
    inliers = 0
    for index in range(count):
        if abs(taken[index] - offset - period * cycles[index]) <= 1.5 * error + 0.02 * period:
            cycles[inliers], taken[inliers] = cycles[index], taken[index]
            inliers += 1
    expected = max(len(ages), cycles[inliers - 1] + 1)
    if inliers < max(_FEWEST, 0.55 * expected) or ages[0] > 3 * period or taken[0] > 6 * period:
        return 1.0, 0.0
    period, _, error = _line(cycles[:inliers], taken[:inliers])
    return period, (inliers - 2) * -np.log(5 * error / period + 0.005) - (expected - inliers)


@njit(nogil=True, cache=True, error_model="numpy")
def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The slope, the offset and the root mean square error."""
    mean_x, mean_y, xx, xy, yy = x.mean(), y.mean(), 0.0, 0.0, 0.0
    for i in range(len(x)):
        dx, dy = x[i] - mean_x, y[i] - mean_y
        xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    return xy / xx, mean_y - xy / xx * mean_x, np.sqrt(max(yy - xy * xy / xx, 0) / len(x))


@njit(nogil=True, cache=True)
def _keep_credible(hz: np.ndarray, evidence: np.ndarray, out: np.ndarray) -> None:
    """A pixel with little evidence needs two neighbours that agree, and takes the mean of all that do."""
    for y in range(hz.shape[0]):
        for x in range(hz.shape[1]):
            out[y, x] = hz[y, x] if evidence[y, x] >= _ALONE else np.nan
            if evidence[y, x] < _WITH_NEIGHBOURS:
                continue
            total, count = 0.0, 0
            for row in range(max(y - 1, 0), min(y + 2, hz.shape[0])):
                for column in range(max(x - 1, 0), min(x + 2, hz.shape[1])):
                    if evidence[row, column] >= _WITH_NEIGHBOURS and abs(hz[row, column] / hz[y, x] - 1) < 0.03:
                        total, count = total + hz[row, column], count + 1
            if count >= 3 and evidence[y, x] < 2 * _ALONE:
                out[y, x] = total / count
