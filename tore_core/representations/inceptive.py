"""Inceptive events: the first of a burst at one pixel (Baldwin, Almatrafi, Kaufman, Asari and Hirakawa)."""

from typing import Any

import numpy as np
from numba import njit

from tore_core.errors import ParameterError
from tore_core.parameters import Duration
from tore_core.recording.events import DTYPES, Events
from tore_core.recording.recording import MAX_SIDE

ISOLATED, INCEPTIVE, TRAILING = 0, 1, 2

TAU_MINUS = Duration(
    "tau_minus",
    "τ⁻",
    12_000,
    "An event that follows another of its pixel and polarity within this time is trailing.",
    low=0,
    slider=(10, 1_000_000),
)
TAU_PLUS = Duration(
    "tau_plus",
    "τ⁺",
    12_000,
    "An event that is not trailing is inceptive if another follows within this time, and isolated if not.",
    low=0,
    slider=(10, 1_000_000),
)


def label_events(events: Any, tau_minus: int = TAU_MINUS.default, tau_plus: int = TAU_PLUS.default) -> np.ndarray:
    """One uint8 per event: 0 isolated, 1 inceptive, 2 trailing. Only the given events count as neighbours."""
    tau_minus, tau_plus = TAU_MINUS.check(tau_minus), TAU_PLUS.check(tau_plus)
    if not all(hasattr(events, name) for name in "txyp"):
        raise ParameterError("label_events needs events with t, x, y and p, such as rec.events().")
    t, x, y, p = (np.asarray(getattr(events, name)) for name in "txyp")
    if not t.ndim == 1 or not t.shape == x.shape == y.shape == p.shape:
        raise ParameterError("t, x, y and p must be one-dimensional and equally long.")
    if not len(t):
        return np.empty(0, np.uint8)
    width, height = int(x.max()) + 1, int(y.max()) + 1
    if min(x.min(), y.min()) < 0 or max(width, height) > MAX_SIDE:
        raise ParameterError(f"Coordinates must lie from 0 to {MAX_SIDE - 1}.")
    if (t[1:] < t[:-1]).any():
        raise ParameterError("The events must be in time order: tc.from_arrays sorts them.")
    typed = Events(*(np.ascontiguousarray(c, d) for c, d in zip((t, x, y, p > 0), DTYPES.values(), strict=True)))
    return label_sorted(typed, width, height, tau_minus, tau_plus)


def label_sorted(events: Events, width: int, height: int, tau_minus: int, tau_plus: int) -> np.ndarray:
    """`label_events` for events known to be in order and on the sensor."""
    labels = np.empty(len(events), np.uint8)
    latest = np.full((2, height, width), -1, np.int32 if len(events) < 2**31 else np.int64)
    _label(*events.read_only().columns, tau_minus, tau_plus, latest, labels)
    return labels


@njit(nogil=True, cache=True)
def _label(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    tau_minus: int,
    tau_plus: int,
    latest: np.ndarray,
    labels: np.ndarray,
) -> None:
    for i in range(len(t)):
        previous = latest[p[i], y[i], x[i]]
        latest[p[i], y[i], x[i]] = i
        # No branches: whether a pixel has fired before is not predictable.
        seen = previous >= 0
        before = np.uint64(previous if seen else i)
        gap = t[i] - t[before]
        labels[i] = TRAILING * (seen & (gap <= tau_minus))
        labels[before] |= INCEPTIVE * (seen & (gap <= tau_plus) & (labels[before] == ISOLATED))
