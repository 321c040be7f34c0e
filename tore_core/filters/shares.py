"""How much of what reaches a filter it keeps, at a cost that does not grow with the recording."""

from dataclasses import dataclass
from functools import partial
from math import inf

from tore_core.errors import ParameterError
from tore_core.recording.moved import Moved
from tore_core.recording.recording import Recording, check_recording

EXACT_EVENTS = 1 << 22  # up to so many are all counted
_EXACT_STRETCH = 1 << 16
_SAMPLES, _SAMPLE = 128, 1 << 13


@dataclass(frozen=True)
class Share:
    value: float | None  # None if no event is known to reach the filter
    exact: bool  # every event was counted
    settled: bool  # it will not change as a slow filter goes on, or as more events come

    def __str__(self) -> str:
        if self.value is None:
            return "not known"
        shown = min(max(self.value, 0.001), 0.999) if 0 < self.value < 1 else self.value  # "100%" means all
        return f"{'' if self.exact else 'about '}{shown:.1%}"


def kept_share(before: Recording, after: Recording) -> Share:
    """The share of `before`'s events that are in `after`, which is `before` with one or more filters.

    It counts only what the slow filters have already judged, and never makes them judge.
    """
    for each in (before, after):
        check_recording(each, "kept_share")
    first, last = after.positions()
    if first != before.dropped or last > before.stop or (after.complete and last != before.stop):
        raise ParameterError("kept_share needs a recording, and then what filters made of that one.")
    if not after.thinned or _only_moves(before, after):
        return Share(1.0, True, True)
    stretches = _stretches(first, last)
    judged = [each for each in stretches if after.judge(*each, -inf)]
    reached, kept = (sum(_count(recording, *each) for each in judged) for recording in (before, after))
    done = len(judged) == len(stretches)
    return Share(kept / reached if reached else None, done and last - first <= EXACT_EVENTS, done and after.complete)


def _only_moves(before: Recording, after: Recording) -> bool:
    base, done = (before.parent, before.moves) if isinstance(before, Moved) else (before, ())
    return isinstance(after, Moved) and after.parent is base and not any(m.drops for m in after.moves[len(done) :])


def _stretches(first: int, last: int) -> list[tuple[int, int]]:
    if last - first <= EXACT_EVENTS:
        return [(at, min(at + _EXACT_STRETCH, last)) for at in range(first, last, _EXACT_STRETCH)]
    # One from each equal part, at a place that varies: even steps could beat with a flickering lamp.
    part = (last - first) // _SAMPLES
    starts = (first + index * part + int((index + 1) * 0.618034 % 1 * (part - _SAMPLE)) for index in range(_SAMPLES))
    return [(at, at + _SAMPLE) for at in starts]


def _count(recording: Recording, first: int, last: int) -> int:
    count = partial(recording.count, first, last)
    return recording.cache.get(("count", first, last), count) if recording.complete and recording.thinned else count()
