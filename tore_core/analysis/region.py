"""What a rectangle of the sensor does over a range of time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from tore_core.analysis.rates import Rates
from tore_core.errors import ParameterError
from tore_core.recording.recording import Recording

Region = tuple[int, int, int, int]  # left, top, width and height

_RUN = 1 << 18
_NEVER = -(1 << 62)
# An interval's bin is the top bits of its float64: 16 for each doubling. Bin 0 is for equal times.
_FINE_EDGES = np.append(0, np.ceil(np.outer(2.0 ** np.arange(64), 1 + np.arange(16) / 16)))
_EDGES = np.unique(np.append(0, _FINE_EDGES[1:].reshape(-1, 16)[:, [0, 3, 7, 11]]))  # four near-equal ratios


@dataclass(frozen=True, eq=False)
class RegionActivity:
    """An interval is the time between one pixel's successive events of one polarity: what τ⁻ and τ⁺ are set against."""

    rates: Rates
    interval_edges: np.ndarray  # µs: 0, 1, 2, … and then four to each doubling, up to the range's length
    interval_counts: np.ndarray  # (2, bins), ON first


def on_sensor(recording: Recording, region: Region) -> Region:
    """The part of it that does not overhang."""
    left, top = max(int(region[0]), 0), max(int(region[1]), 0)
    width = min(int(region[0] + region[2]), recording.width) - left
    height = min(int(region[1] + region[3]), recording.height) - top
    if width < 1 or height < 1:
        raise ParameterError(f"The region holds no pixel of the {recording.width}×{recording.height} sensor.")
    return left, top, width, height


def region_activity(
    recording: Recording,
    region: Region,
    start: int | None = None,
    end: int | None = None,
    bins: int = 200,
    progress: Callable[[float], object] | None = None,
) -> RegionActivity:
    """`region` is left, top, width and height, and may overhang the sensor. `progress` may raise to cancel."""
    left, top, width, height = on_sensor(recording, region)
    start, end = recording.start if start is None else start, recording.end if end is None else end
    first, last = recording.positions(start, end)
    rates, latest = Rates.empty(int(start), int(end), bins), np.full((2, height, width), _NEVER)
    fine = np.zeros((2, len(_FINE_EDGES)), np.int64)
    for low in range(first, last, _RUN):
        if progress:
            progress((low - first) / (last - first))
        for run in recording.chunks(low, min(low + _RUN, last)):
            rates.add(*_take(*run.columns, left, top, latest, fine))
    edges = _EDGES[: _EDGES.searchsorted(max(end - start, 1)) + 1]
    below = np.pad(fine.cumsum(1), ((0, 0), (1, 0)))[:, _FINE_EDGES.searchsorted(edges)]
    return RegionActivity(rates, edges.astype(np.int64), np.diff(below))


@njit(nogil=True, cache=True)
def _take(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    left: int,
    top: int,
    latest: np.ndarray,
    intervals: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The times and polarities of the events in the region, whose intervals are counted on the way."""
    _, height, width = latest.shape
    inside, count = np.empty(len(t) + 1, np.uint32), np.uint64(0)
    for i in range(len(t)):  # no branch: whether an event is inside is not predictable
        inside[count] = i
        count += np.uint64((np.uint64(x[i] - left) < np.uint64(width)) & (np.uint64(y[i] - top) < np.uint64(height)))
    inside = inside[:count]
    for j in inside:
        cell = 1 - np.int64(p[j]), y[j] - top, x[j] - left
        fine = (np.float64(t[j] - latest[cell]).view(np.int64) >> 48) - 1023 * 16 + 1
        intervals[cell[0], fine * (fine > 0)] += latest[cell] != _NEVER
        latest[cell] = t[j]
    return t[inside], p[inside]
