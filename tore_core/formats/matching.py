"""Finds a filtered run of events in the run it came from."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def match(*columns: np.ndarray) -> np.ndarray:
    """Takes t, x, y and p of all the events and then of the kept ones, and returns a mask over all."""
    t, x, y, p, kept_t, kept_x, kept_y, kept_p = columns
    mask = np.zeros(len(t), np.bool_)
    next = 0
    for index in range(len(t)):
        if next < len(kept_t) and t[index] == kept_t[next] and p[index] == kept_p[next]:
            mask[index] = x[index] == kept_x[next] and y[index] == kept_y[next]
            next += mask[index]
    return mask
