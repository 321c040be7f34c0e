"""The event rate over any range, at a cost that does not grow with the range."""

import numpy as np
from numba import njit

from tore_core.analysis.health import health_bins
from tore_core.analysis.rates import Rates
from tore_core.recording.recording import Recording
from tore_core.representations.tore import TAU

_BLOCK = 4096
_GLANCE = 10_000  # µs: about the least that a panel shows of the past


def stored_rates(recording: Recording, start: int, end: int, bins: int) -> Rates:
    """Of the events as stored, before any filter."""
    rates, p = Rates.empty(start, end, bins), recording.stored.p
    positions = recording.stored.t.searchsorted(rates.edges)
    known = recording.derived.entries.get("ON before each block", np.zeros(1, np.int64))
    if len(known) <= positions[-1] // _BLOCK:
        bounds = np.arange(len(known) - 1, positions[-1] // _BLOCK + 1) * _BLOCK
        known = np.concatenate([known, known[-1] + _sums(p, bounds[:-1], bounds[1:]).cumsum()])
        recording.derived.entries["ON before each block"] = known
    on = np.diff(known[positions // _BLOCK] + _sums(p, positions - positions % _BLOCK, positions))
    rates.counts[:] = on, np.diff(positions) - on
    return rates


def busiest_moment(recording: Recording) -> int:
    """A moment in the bin with the highest rate, among those in which the health check looks for peaks."""
    edges = health_bins(recording).edges
    return _fullest_moment(recording, edges, _rate(recording, edges))


def opening_moment(recording: Recording) -> int:
    """A busy moment, by preference with some history behind it and something left to play."""
    t, length = recording.stored.t, recording.end - recording.start
    most = int(t[len(t) * 19 // 20]) + 1 if len(t) else 0
    edges = Rates.empty(recording.start, max(recording.end - length // 20, most), 60).edges
    history = np.minimum((edges[1:] - recording.start) / min(length, TAU.default), 1)
    return _fullest_moment(recording, edges, _rate(recording, edges) * np.sqrt(history))


def _fullest_moment(recording: Recording, edges: np.ndarray, merits: np.ndarray) -> int:
    """The moment in the best bin with the most events just before it: a burst may be far shorter than a bin."""
    t, best = recording.stored.t, merits.argmax()
    first, last = t.searchsorted(edges[best : best + 2])
    if first == last:
        return int(edges[best + 1])
    moments = t[np.linspace(last - 1, first, 64).astype(np.int64)] + 1
    return int(moments[(t.searchsorted(moments) - t.searchsorted(moments - _GLANCE)).argmax()])


def _rate(recording: Recording, edges: np.ndarray) -> np.ndarray:
    return np.diff(recording.stored.t.searchsorted(edges)) / np.diff(edges)


@njit(nogil=True, cache=True)
def _sums(p: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    sums = np.empty(len(firsts), np.int64)
    for index in range(len(sums)):
        run, total = p[firsts[index] : lasts[index]], np.uint16(0)  # a run is at most a block
        for i in range(len(run)):
            total = np.uint16(total + run[i])
        sums[index] = total
    return sums
