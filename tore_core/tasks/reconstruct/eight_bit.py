"""The input of a reconstruction network's 8-bit twin: bytes that kernels read straight from the FIFOs."""

import math
from typing import Any

import numpy as np

from tore_core.representations.history.age_tables import bin_ages, look_up, sample_sums
from tore_core.representations.tore import Tore
from tore_core.representations.tore_sums import ToreSums

LEAST_PIXELS = 1 << 18  # on smaller sensors the `past` network itself is quick enough
RECENCY_LEVELS = 255


def levels(source: Any, t: int, step: int = 1) -> np.ndarray:
    """`(H, W, C)` bytes, of a `Tore` or a `ToreSums`, at every `step`-th pixel each way."""
    rows = source.levels(t, step=step) if isinstance(source, ToreSums) else _recency(source, t, step)
    return np.ascontiguousarray(rows.view(np.uint64)[:, ::step]).view(np.uint8)


def _recency(tore: Tore, t: int, step: int) -> np.ndarray:
    """What the `past` network works out before its first layer: ages against the scene's pace, from 1 to 0."""
    logs, empty = np.log(np.maximum(bin_ages(tore.tau), tore.tau_prime)), math.log(tore.tau)
    with tore.fifo(t) as fifo:
        count, total, squares = sample_sums(fifo, t, tore.k, np.expm1(0.35 * (empty - logs.clip(math.log(1_000)))))
        prior = 1e-4 * max(count, 1)
        pace = empty + 0.8 - math.log((squares + prior) / (total + prior) + 1) / 0.35
        recency = 1 / (1 + np.exp(0.75 * (logs - pace)))
        return look_up(fifo, t, np.rint(RECENCY_LEVELS * (recency - recency[-1])).astype(np.uint8), step)
