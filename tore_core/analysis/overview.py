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
    return _busiest(recording, health_bins(recording))


def opening_moment(recording: Recording) -> int:
    """A busy stretch with some history behind it."""
    length = recording.end - recording.start
    return _busiest(
        recording, Rates.empty(recording.start + min(length * 2 // 3, TAU.default), recording.end - length // 20, 24)
    )


def _busiest(recording: Recording, bins: Rates) -> int:
    return int(bins.edges[1 + (np.diff(recording.stored.t.searchsorted(bins.edges)) / np.diff(bins.edges)).argmax()])


@njit(nogil=True, cache=True)
def _sums(p: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    sums = np.empty(len(firsts), np.int64)
    for index in range(len(sums)):
        run, total = p[firsts[index] : lasts[index]], np.uint16(0)  # a run is at most a block
        for i in range(len(run)):
            total = np.uint16(total + run[i])
        sums[index] = total
    return sums
