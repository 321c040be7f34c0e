"""Silences that the events around them do not explain, as when a camera or its link drops data."""

import numpy as np
from numba import njit

SHORTEST = 5_000  # µs
FACTOR = 30  # times the usual step between timestamps; chance gives that about once in a billion steps
_STEPS = 32
_REACH = 1 << 12  # events looked through on either side for those steps


@njit(nogil=True, cache=True)
def find_gaps(t: np.ndarray, previous: int) -> np.ndarray:
    """`(n, 2)`: the times of the events either side of each gap. `previous` is the time of the event before `t`."""
    gaps = []
    for i in range(len(t)):
        before = t[i - 1] if i else previous
        if t[i] - before >= SHORTEST:
            # The quieter side decides, so that a scene going still is no gap.
            usual = max(_usual_step(t[max(i - _REACH, 0) : i][::-1]), _usual_step(t[i : i + _REACH]))
            if usual and t[i] - before >= FACTOR * usual:
                gaps.extend([before, t[i]])
    return np.array(gaps).reshape(-1, 2)


@njit(nogil=True, cache=True)
def _usual_step(t: np.ndarray) -> float:
    """The mean step between the first few distinct times, so that a coarse clock is no gap either; 0 if none."""
    steps = total = 0
    for i in range(1, len(t)):
        steps += t[i] != t[i - 1]
        total += abs(t[i] - t[i - 1])
        if steps == _STEPS:
            break
    return total / max(steps, 1)
