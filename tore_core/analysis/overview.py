"""The event rate over any range, at a cost that does not grow with the range."""

import numpy as np

from tore_core.analysis.health import health_bins
from tore_core.analysis.rates import Rates
from tore_core.recording.recording import Recording
from tore_core.representations.tore import TAU

_GLANCE = 10_000  # µs: about the least that a panel shows of the past


def overview_rates(recording: Recording, start: int, end: int, bins: int) -> Rates:
    """After a filter that drops events, a bin of many is estimated from a sample. It waits for no slow filter."""
    rates = Rates.empty(start, end, bins)
    rates.counts[:] = recording.preview(start, end).count_by_polarity(recording.positions_at(rates.edges))
    return rates


def busiest_moment(recording: Recording) -> int:
    """A moment in the bin with the highest rate, among those in which the health check looks for peaks."""
    edges = health_bins(recording).edges
    return _fullest_moment(recording, edges, _rate(recording, edges))


def opening_moment(recording: Recording) -> int:
    """A busy moment, by preference with some history behind it and something left to play."""
    (first, last), length = recording.positions(), recording.end - recording.start
    most = recording.time_at(first + (last - first) * 19 // 20) + 1 if first < last else 0
    edges = Rates.empty(recording.start, max(recording.end - length // 20, most), 60).edges
    history = np.minimum((edges[1:] - recording.start) / min(max(length, 1), TAU.default), 1)
    return _fullest_moment(recording, edges, _rate(recording, edges) * np.sqrt(history))


def _fullest_moment(recording: Recording, edges: np.ndarray, merits: np.ndarray) -> int:
    """The moment in the best bin with the most events just before it: a burst may be far shorter than a bin."""
    best, at = merits.argmax(), recording.positions_at
    first, last = at(edges[best : best + 2])
    if first == last:
        return int(edges[best + 1])
    moments = recording.times_at(np.linspace(last - 1, first, 64).astype(np.int64)) + 1
    return int(moments[(at(moments) - at(moments - _GLANCE)).argmax()])


def _rate(recording: Recording, edges: np.ndarray) -> np.ndarray:
    return np.diff(recording.positions_at(edges)) / np.diff(edges)
