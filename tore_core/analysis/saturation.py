"""Stretches in which the event rate stays at a ceiling, as when a sensor's readout or its rate controller is full."""

import numpy as np

from tore_core.analysis.rates import Rates

LOWEST_CEILING = 400_000  # events a second; no sensor's readout is slower
FEWEST_BINS = 10
_NEAR = 0.97  # of the highest rate
_FLAT = 0.01  # the spread of a stretch's rates, as a share of their mean
_BELOW = 0.7  # a tenth of the recording must be under this share of it, or the scene is merely steady


def find_saturation(rates: Rates) -> np.ndarray:
    """`(n, 2)`: the first and one past the last bin of each stretch. The level is the same in all."""
    rate = rates.per_second.sum(0)
    ceiling = np.sort(rate)[-min(FEWEST_BINS // 2, len(rate))]  # a stray bin may lie above it
    if ceiling < LOWEST_CEILING or np.quantile(rate, 0.1) > _BELOW * ceiling:
        return np.empty((0, 2), np.int64)
    runs = np.flatnonzero(np.diff(rate >= _NEAR * ceiling, prepend=False, append=False)).reshape(-1, 2)
    return runs[[last - first >= FEWEST_BINS and _is_flat(rate[first:last]) for first, last in runs]].reshape(-1, 2)


def _is_flat(rate: np.ndarray) -> bool:
    """The top of a smooth rise and fall is not: its middle is higher than its ends."""
    quarter = len(rate) // 4
    bulge = rate[quarter:-quarter].mean() / np.median([*rate[:quarter], *rate[-quarter:]]) - 1
    return bool(rate.std() < _FLAT * rate.mean() and bulge < _FLAT / 2)
