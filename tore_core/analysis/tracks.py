"""Measurements along time: exact rates, trains of pulses, and the outline of a long curve."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tore_core.analysis.rates import Rates
from tore_core.analysis.region import Region, on_sensor
from tore_core.filters.table import apply_filter
from tore_core.recording.frames import Frames
from tore_core.recording.recording import Recording
from tore_core.recording.source import Triggers

_RUN = 1 << 20


@dataclass(frozen=True, eq=False)
class Pulses:
    """Each lasts from `start` to `end`, which are equal where its length is not known."""

    start: np.ndarray
    end: np.ndarray
    t: np.ndarray  # the time that it is known by, ascending: a trigger's first edge, or the middle of an exposure

    def __len__(self) -> int:
        return len(self.t)

    def between(self, start: int, end: int) -> "Pulses":
        """Those of the range, and the one on each side, which may reach into it."""
        first, last = self.t.searchsorted([start, end])
        rows = slice(max(first - 1, 0), last + 1)
        return Pulses(self.start[rows], self.end[rows], self.t[rows])

    def lowest_hz(self, edges: np.ndarray) -> np.ndarray:
        """In each bin, one over the longest interval that touches it, so that a single missing pulse shows."""
        t = self.between(edges[0], edges[-1]).t
        if len(t) < 2:
            return np.zeros(len(edges) - 1)
        intervals = np.diff(t)
        first = (t.searchsorted(edges[:-1], "right") - 1).clip(0, len(intervals) - 1)
        last = (t.searchsorted(edges[1:]) - 1).clip(0, len(intervals) - 1)
        longest = np.maximum(np.maximum.reduceat(intervals[: max(last[-1], first[-1]) + 1], first), intervals[last])
        return np.where((edges[1:] > t[0]) & (edges[:-1] < t[-1]), 1e6 / np.maximum(longest, 1), 0)


def trigger_pulses(triggers: Triggers) -> dict[int, Pulses]:
    """By channel. A pulse runs from a rising edge to the falling one after it; a lone edge is an instant."""
    trains = {}
    for channel in np.unique(triggers.channel).tolist():
        t, rising = (each[triggers.channel == channel] for each in (triggers.t, triggers.rising))
        paired = np.append(rising[:-1] & ~rising[1:], False)
        first = ~np.roll(paired, 1)
        trains[channel] = Pulses(t[first], np.where(paired, np.roll(t, -1), t)[first], t[first])
    return trains


def exposures(frames: Frames) -> Pulses:
    length = np.zeros(len(frames), np.int64) if frames.exposure is None else np.asarray(frames.exposure, np.int64)
    return Pulses(frames.t - length // 2, frames.t - length // 2 + length, frames.t)


def envelope(t: np.ndarray, values: np.ndarray, start: int, end: int, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples of a range and the one on each side. Of many, each bin's least and greatest, so no peak is lost."""
    first, last = t.searchsorted([start, end])
    t, values = t[max(first - 1, 0) : last + 1], values[max(first - 1, 0) : last + 1]
    if len(t) <= 2 * bins:
        return t, values
    bounds = np.unique(np.append(0, t.searchsorted(Rates.empty(start, end, bins).edges).clip(0, len(t) - 1)))
    ends = np.stack([np.fmin.reduceat(values, bounds), np.fmax.reduceat(values, bounds)], 1)
    return np.repeat(t[bounds], 2), ends.reshape(-1, *values.shape[1:])


def within(recording: Recording, region: Region | None) -> Recording:
    """The events of a region, which may overhang the sensor."""
    if region is None:
        return recording
    left, top, width, height = on_sensor(recording, region)
    return apply_filter(recording, "crop", left=left, top=top, width=width, height=height)


def counted_rates(recording: Recording, edges: np.ndarray) -> Iterator[tuple[float, Rates]]:
    """Counts every event between the edges, a short run at a time. Gives the share that is done, ending with 1."""
    rates = Rates(edges, np.zeros((2, len(edges) - 1), np.int64))
    first, last = recording.positions(int(edges[0]), int(edges[-1]))
    for low in range(first, last, _RUN):
        for events in recording.chunks(low, min(low + _RUN, last)):
            rates.add(events.t, events.p)
        yield (low - first) / (last - first), rates
    yield 1, rates
