"""How fast a scene is, from a bounded sample of its events.

An event's *pace* is how far back one must look until half of its eight neighbours have fired with its polarity: about
the time that an edge takes to cross a pixel. Noise gives events a pace too, so what chance would give is taken away.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from tore_core.filters.denoise.hot_pixels import hot_pixels
from tore_core.filters.flicker.period import SPAN, Flicker, find_flicker
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording

STRETCHES, STRETCH_EVENTS = 8, 1 << 21  # what is read, however long the recording is
BURST = 4  # paces in which a pixel's events are taken for one edge's
LONGEST_BURST = 16
TIMES = np.logspace(0, 12, 12 * 64 + 1)  # µs

_PROBES = 1 << 17  # events of a stretch whose pace is taken
_BURST_PROBES = 1 << 14
_CHANCE = 3.0  # over the root of the probes: two samples of one distribution hardly ever differ by more
_CROWDED = 0.6  # once chance gives this share of events a pace, longer ones cannot be told from it
_NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Timing:
    """Cumulative distributions, each times the `weight` of the events behind it, so that several add up."""

    paces: np.ndarray  # over TIMES
    intervals: np.ndarray  # over TIMES: between the events of a burst
    places: np.ndarray  # over 1 … LONGEST_BURST: an event's place in its burst
    weight: float
    clarity: int  # 2 for edges, 1 for mere points or lines, 0 if nothing stands out from noise

    @classmethod
    def pooled(cls, timings: Sequence["Timing"]) -> "Timing":
        """Of the clearest ones alone, with a weight of 1."""
        clarity = max(each.clarity for each in timings)
        parts = [(each.paces, each.intervals, each.places, each.weight) for each in timings if each.clarity == clarity]
        paces, intervals, places, weight = (np.sum(column, 0) for column in zip(*parts, strict=True))
        return cls(paces / weight, intervals / weight, places / weight, 1.0, clarity)

    def pace(self, share: float) -> float:
        """The pace in µs that this share of the events stays within."""
        return float(TIMES[_quantile(self.paces, share)])

    def interval(self, share: float) -> float:
        return float(TIMES[_quantile(self.intervals, share)])

    def place(self, share: float) -> int:
        return _quantile(self.places, share) + 1


def measure_timing(
    recording: Recording, stretches: int = STRETCHES, progress: Callable[[float], object] | None = None
) -> Timing | None:
    """None if it finds no events. `progress(fraction)` may raise to cancel."""
    first, last = recording.positions()
    count = min(-(-(last - first) // STRETCH_EVENTS), stretches)
    timings = []
    for index in range(count):
        begin, end = (first + (last - first) * each // count for each in (index, index + 1))
        begin += max(end - begin - STRETCH_EVENTS, 0) // 2
        end, parts = min(end, begin + STRETCH_EVENTS), []
        for run in recording.runs(begin, end, 1 << 18):
            parts.append(run.events)
            if progress:
                progress((index + (run.span.stop - begin) / (end - begin)) / count)
        if len(events := Events.join(parts)):
            timings.append(_measure(events, recording.width, recording.height))
    return Timing.pooled(timings) if timings else None


def flicker_amid(recording: Recording) -> Flicker | None:
    """The strongest light in one stretch at the middle."""
    first, last = recording.positions()
    middle = (first + last) // 2
    positions = max(middle - STRETCH_EVENTS // 2, first), middle, min(middle + STRETCH_EVENTS // 2, last - 1)
    start, t, end = map(recording.time_at, positions)
    return next(iter(find_flicker(recording, max(start, t - SPAN // 2), min(end, t + SPAN // 2))), None)


def _measure(events: Events, width: int, height: int) -> Timing:
    cool = ~hot_pixels(Recording(events, width, height))[events.y, events.x]
    events = (events[cool] if cool.any() and not cool.all() else events).read_only()
    random = np.random.default_rng(0)
    probes = np.arange(0, len(events), -(-len(events) // _PROBES))
    previous, ages = _look_back(*events.columns, width, height, probes, random.permutation(probes))
    for clarity, (own, by_chance) in zip((2, 1), ages, strict=True):
        paces, standing_out = _beyond_chance(own, by_chance)
        if standing_out > _CHANCE / np.sqrt(len(probes)):
            signal = probes[own <= TIMES[_quantile(paces, 0.9)]]
            return _with_bursts(events.t, previous, signal, paces, standing_out * len(events), clarity)
    span = float(events.t[-1] - events.t[0])
    usual = min(span * np.count_nonzero(previous < 0) / len(events), span / 32)  # between a pixel's events, if shorter
    return _with_bursts(events.t, previous, probes, _cumulative(np.array([usual])), len(events), 0)


def _beyond_chance(own: np.ndarray, by_chance: np.ndarray) -> tuple[np.ndarray, float]:
    """The cumulative distribution of the paces that the scene gives, and the most by which it leads chance."""
    tick = own.min(where=own > 0, initial=_NEVER)  # on a coarse clock, 0 stands for up to a tick
    seen, chance = (_cumulative(np.maximum(each, tick / 2)) for each in (own, by_chance))
    lead = seen - chance
    # Noise can only shorten a pace, so the scene's are seen among the events that chance has not reached yet.
    scene = np.where(chance <= _CROWDED, lead / (1.001 - chance), 0)
    scene = np.maximum.accumulate(scene.clip(0))
    return scene / (scene[-1] or 1), float(lead.max(where=chance <= _CROWDED, initial=0))


def _with_bursts(
    t: np.ndarray, previous: np.ndarray, signal: np.ndarray, paces: np.ndarray, weight: float, clarity: int
) -> Timing:
    longest = BURST * TIMES[_quantile(paces, 0.5)]
    signal = earlier = signal[:: -(-len(signal) // _BURST_PROBES)]
    ages = np.empty((LONGEST_BURST - 1, len(signal)))
    for row in ages:
        earlier = np.where(earlier < 0, -1, previous[earlier])
        row[:] = np.where(earlier < 0, np.inf, t[signal] - t[earlier])
    gaps = ages[0][(ages[0] > 0) & (ages[0] <= longest)]
    places = np.bincount((ages <= longest).sum(0), minlength=LONGEST_BURST).cumsum() / len(signal)
    intervals = _cumulative(gaps) if len(gaps) else paces
    return Timing(paces * weight, intervals * weight, places * weight, weight, clarity)


def _cumulative(values: np.ndarray) -> np.ndarray:
    return np.sort(values).searchsorted(TIMES * (1 + 1e-9), "right") / len(values)


def _quantile(cumulative: np.ndarray, share: float) -> int:
    return int(np.argmax(cumulative >= share * cumulative[-1]))


@njit(nogil=True, cache=True)
def _look_back(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    width: int,
    height: int,
    probes: np.ndarray,
    others: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each event's predecessor of its pixel and polarity, or -1; and `(2, 2, probes)` ages at each probe's time.

    Those are of the fourth latest neighbour and of the latest; around the probe, and around another event.
    """
    latest, previous = np.full((2, height + 2, width + 2), -1, np.int32), np.empty(len(t), np.int32)
    ages, around, probe = np.empty((2, 2, len(probes)), np.int64), np.empty(8, np.int32), 0
    for i in range(len(t)):
        if probe < len(probes) and i == probes[probe]:
            for side in range(2):
                centre, count = others[probe] if side else i, 0
                for dy in range(3):
                    for dx in range(3):
                        if dx != 1 or dy != 1:  # sorted by insertion, the latest first
                            found, at = latest[p[centre], y[centre] + dy, x[centre] + dx], count
                            while at and around[at - 1] < found:
                                around[at], at = around[at - 1], at - 1
                            around[at], count = found, count + 1
                ages[0, side, probe] = t[i] - t[around[3]] if around[3] >= 0 else _NEVER
                ages[1, side, probe] = t[i] - t[around[0]] if around[0] >= 0 else _NEVER
            probe += 1
        previous[i] = latest[p[i], y[i] + 1, x[i] + 1]
        latest[p[i], y[i] + 1, x[i] + 1] = i
    return previous, ages
