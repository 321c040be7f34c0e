"""Frames' times from the pulses that their camera sent to the event camera."""

from typing import NamedTuple

import numpy as np

from tore_core.recording.source import Triggers


class Pulses(NamedTuple):
    t: np.ndarray  # the middle of each, or its one edge
    lengths: np.ndarray | None


def pulses_by_channel(triggers: Triggers, rising: bool) -> dict[int, Pulses]:
    found = {}
    for channel in np.unique(triggers.channel).tolist():
        own = triggers.channel == channel
        found[channel] = _pulses(triggers.t[own], triggers.rising[own].astype(bool) == rising)
    return found


def _pulses(t: np.ndarray, opens: np.ndarray) -> Pulses:
    """One whose end was not recorded is given the usual length."""
    starts = np.flatnonzero(opens) if opens.any() else np.arange(len(t))
    closed = np.append(opens[:-1] & ~opens[1:], False)[starts]
    if not closed.any():
        return Pulses(t[starts], None)
    lengths = np.append(np.diff(t), 0)[starts]
    lengths[~closed] = np.median(lengths[closed])
    return Pulses(np.maximum.accumulate(t[starts] + lengths // 2), lengths)
