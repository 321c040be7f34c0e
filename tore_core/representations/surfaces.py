"""Surfaces of when, within a window, each pixel fired."""

import numpy as np
from numba import njit

from tore_core.representations.base import ByPolarity
from tore_core.representations.inceptive import TAU_MINUS
from tore_core.representations.window import COUNT, WINDOW, Window, Windowed


class _Surface(Windowed, ByPolarity):
    value_range = 0.0, 1.0
    unit = "of the window"


class Sae(_Surface):
    """`(2, H, W)`: the surface of active events (Benosman et al. 2014)."""

    name = "sae"
    title = "Surface of active events"
    help = "The time of each pixel's latest event, from 0 at the window's start to 1 now."

    def _add(self, window: Window, out: np.ndarray) -> None:
        for run in window.runs():
            _latest(*run.columns, window.start, 1 / window.duration, out)


class AveragedSurface(_Surface):
    """`(2, H, W)`: the mean time of each pixel's events."""

    name = "averaged_surface"
    title = "Averaged time surface"
    help = "The mean time of each pixel's events, from 0 at the window's start to 1 now."

    def _add(self, window: Window, out: np.ndarray) -> None:
        sums = np.zeros(out.shape)
        tau_minus = self.values.get("tau_minus")
        ready = None if tau_minus is None else np.zeros(out.shape, np.int64)
        for run in window.runs():
            _sum(*run.columns, window.start, tau_minus or 0, ready, sums, out)
        _divide(sums.reshape(-1), 1 / window.duration, out.reshape(-1))


class Fsae(AveragedSurface):
    """`(2, H, W)`: the filtered surface of active events. As in IETS, only the window's events count as neighbours."""

    name = "fsae"
    title = "Filtered surface (FSAE)"
    help = "The mean time of each pixel's events, without those that trail another within τ⁻."
    parameters = (WINDOW, COUNT, TAU_MINUS)


@njit(nogil=True, cache=True)
def _latest(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, start: int, scale: float, out: np.ndarray
) -> None:
    for i in range(len(t)):
        out[np.uint8(p[i] ^ 1), y[i], x[i]] = (t[i] - start) * scale


@njit(nogil=True, cache=True)
def _sum(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    start: int,
    tau_minus: int,
    ready: np.ndarray | None,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`ready` holds the time from which a cell's next event is not trailing; without it every event is taken."""
    for i in range(len(t)):
        cell, time, taken = (np.uint8(p[i] ^ 1), y[i], x[i]), t[i] - start, True
        if ready is not None:
            taken = time >= ready[cell]
            ready[cell] = time + tau_minus + 1
        sums[cell] += time * taken
        counts[cell] += np.float32(taken)


@njit(nogil=True, cache=True, error_model="numpy")
def _divide(sums: np.ndarray, scale: float, counts: np.ndarray) -> None:
    for i in range(len(sums)):
        counts[i] = np.float32(sums[i] * scale) / max(counts[i], np.float32(1))
