"""The event rate over any range, at a cost that does not grow with the range."""

import numpy as np
from numba import njit

from tore_core.analysis.health import health_bins
from tore_core.analysis.rates import Rates
from tore_core.recording.recording import Recording
from tore_core.representations.tore import TAU

_BLOCK = 4096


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
    """The end of the bin with the highest rate, among those in which the health check looks for peaks."""
    edges = health_bins(recording).edges
    return int(edges[1 + _rate(recording, edges).argmax()])


def opening_moment(recording: Recording) -> int:
    """A busy stretch, by preference with some history behind it."""
    length = recording.end - recording.start
    edges = Rates.empty(recording.start, recording.end - length // 20, 60).edges
    history = np.minimum((edges[1:] - recording.start) / min(length, TAU.default), 1)
    return int(edges[1 + (_rate(recording, edges) * np.sqrt(history)).argmax()])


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
