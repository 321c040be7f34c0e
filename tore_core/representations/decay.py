"""Exponential decay with age."""

import numpy as np
from numba import njit

from tore_core.parameters import Duration

DECAY = Duration(
    "decay", "Decay", 30_000, "The age at which an event has faded to 1/e, about 37%.", slider=(100, 10_000_000)
)
FADED = 87  # decays after which the value is too small for a float32

_FAST = {"contract", "nnan", "nsz"}


@njit(nogil=True, cache=True, fastmath=_FAST)
def fade(times: np.ndarray, stride: tuple, now: int, decay: int, out: np.ndarray) -> None:
    """`exp(−(now − times) / decay)` to float32 precision, in operations that vectorise.

    `now` has the times' type. Times are `len(stride)` apart: a tuple's length is known when compiling.
    """
    rate = np.float32(1 / (decay * np.log(2)))
    limit = np.float32(FADED / np.log(2))
    for i in range(len(out)):
        halvings = np.float32(times.dtype.type(now - times[i * len(stride)])) * rate
        whole = np.int32(min(halvings, limit) + np.float32(0.5))
        f = (np.float32(whole) - min(halvings, limit)) * np.float32(0.6931471805599453)
        series = np.float32(1 / 720) * f + np.float32(1 / 120)
        series = series * f + np.float32(1 / 24)
        series = series * f + np.float32(1 / 6)
        series = series * f + np.float32(1 / 2)
        series = series * f + np.float32(1)
        series = series * f + np.float32(1)
        power = np.int32(np.int32(np.int32(127) - whole) << np.int32(23)).view(np.float32)
        out[i] = series * power if halvings < limit else np.float32(0)
