"""The lights that flicker anywhere in a recording."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tore_core.filters.flicker.period import SPAN, Flicker, find_flicker
from tore_core.recording.recording import Recording

MOST_SPANS = 128  # a longer recording is sampled, half evenly in time and half where the events are
_SAME = 0.02  # how far apart two frequencies of one light may be


@dataclass(frozen=True)
class Light:
    """It was seen from `start` to `end`. The rest is for when it was strongest."""

    hz: float
    share: float
    x: int
    y: int
    t: int
    start: int
    end: int
    removed: float | None = None  # the share of its strength that a flicker filter has taken out, if one was on it


def find_lights(recording: Recording, progress: Callable[[float], object] = lambda fraction: None) -> list[Light]:
    """The strongest is first."""
    seen: list[tuple[float, int, Flicker]] = []
    starts = _span_starts(recording)
    for index, start in enumerate(starts):
        progress(index / len(starts))
        first, last = recording.positions(start, start + SPAN)
        seen += [(each.share * (last - first), start, each) for each in find_flicker(recording, start, start + SPAN)]
    seen.sort(key=lambda sighting: -sighting[0])
    lights = []
    while seen:
        _, since, best = seen[0]
        same = [sighting for sighting in seen if abs(sighting[2].hz / best.hz - 1) < _SAME]
        seen = [sighting for sighting in seen if sighting not in same]
        weights, times = [weight for weight, _, _ in same], [start for _, start, _ in same]
        hz = float(np.average([each.hz for _, _, each in same], weights=weights))
        t = recording.time_at(sum(recording.positions(since, since + SPAN)) // 2) + 1
        light = Light(hz, best.share, best.x, best.y, t, min(times), min(max(times) + SPAN, recording.end))
        lights.append((sum(weights), light))
    return [light for _, light in sorted(lights, key=lambda pair: -pair[0])]


def _span_starts(recording: Recording) -> list[int]:
    start, room = recording.start, max(recording.end - recording.start - SPAN, 0)
    steps = -(-room // SPAN)
    indices = (
        set(range(steps + 1))
        if steps < MOST_SPANS
        else {steps * n // (MOST_SPANS // 2) for n in range(MOST_SPANS // 2)}
    )
    if steps >= MOST_SPANS:
        positions = np.linspace(recording.dropped, recording.stop - 1, MOST_SPANS // 2).astype(np.int64)
        indices |= {min((t - start) * steps // room, steps) for t in recording.times_at(positions).tolist()}
    return [start + room * index // max(steps, 1) for index in sorted(indices)]
