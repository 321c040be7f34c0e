"""Chooses times in a recording: by steps of time or of events, or at its frames.

A value at `t` uses the events before `t`. A step of events therefore ends one microsecond after its last event, and
takes in the others with that timestamp too.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import Duration, Integer, Parameter, check_time
from tore_core.recording.recording import CHUNK_EVENTS, Recording, check_recording
from tore_core.units import format_duration, parse_time

MAX_TIMES = 20_000_000
TIME_STEP = Duration("every", "The step", 50_000, "The time from one to the next.")
_COUNT = Integer("count", "A step's number of events", 1, "", 1, 10**12)
_EVENTS = re.compile(r"([+-]?(?:\d{1,3}(?:,\d{3})+|\d{1,20})(?:\.\d{0,20})?(?:e\d{1,2})?)([kmg]?)(?:ev|events?)")
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_FIRST_SEARCH = 1 << 12

Progress = Callable[[float], object]  # it may raise to cancel


@dataclass(frozen=True)
class EventStep:
    count: int  # of events that pass the filters

    def __str__(self) -> str:
        return f"{self.count:,} event{'s' * (self.count != 1)}"


Step = int | EventStep  # a plain number is microseconds


@dataclass(frozen=True)
class StepParameter(Parameter):
    """Microseconds, or text such as `2.5 ms` and `5000 events`."""

    def check(self, value: Any) -> Step:
        if isinstance(value, str):
            return self.parse(value)
        return EventStep(_COUNT.check(value.count)) if isinstance(value, EventStep) else TIME_STEP.check(value)

    def parse(self, text: str) -> Step:
        if match := _EVENTS.fullmatch("".join(text.lower().replace("_", "").split())):
            count = Decimal(match[1].replace(",", "")) * _PREFIXES[match[2]]
            return EventStep(_COUNT.check(int(count) if count == int(count) else float(count)))
        try:
            length = parse_time(text)
        except ParameterError:
            wanted = "write a time such as 2.5ms, or a count such as 5000events"
            raise ParameterError(f"{text!r} is not a step: {wanted}.") from None
        return TIME_STEP.check(length)

    def format(self, value: Step) -> str:
        return str(value) if isinstance(value, EventStep) else format_duration(value)


STEP = StepParameter("every", "The step", 50_000, "From one to the next: a time such as 2.5 ms, or 5000 events.")


def steps(
    recording: Recording,
    step: Step | str,
    start: int | None = None,
    end: int | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """The end of each whole step in the range, so that windows as long as the step follow one another.

    Events are counted from `start`, so ties never add up to a drift. Steps that end at one timestamp give one time.
    """
    step, (start, end) = STEP.check(step), span(check_recording(recording, "tc.steps"), start, end)
    if not len(times := _step_ends(recording, step, start, end, progress)):
        if isinstance(step, EventStep):
            held = f"There are only {recording.count(*recording.positions(start, end)):,} events"
        else:
            held = f"There is only {format_duration(max(end - start, 0))} of recording"
        raise ParameterError(f"{held}, less than one step: choose a shorter step.")
    return times


def step_edges(
    recording: Recording, step: Step | str, start: int | None, end: int | None, progress: Progress | None = None
) -> np.ndarray:
    """Of steps that cover the whole range, so the last may be shorter."""
    start, end = span(recording, start, end)
    times = _step_ends(recording, STEP.check(step), start, end, progress)
    return np.concatenate([[start], times[times < end], [max(end, start + 1)]])


def likely_steps(recording: Recording, step: EventStep, start: int | None, end: int | None) -> int:
    """How many `steps` there are, at once: from a sample where a quick filter drops events, and before slow ones."""
    edges = np.linspace(*recording.positions(start, end), 201).astype(np.int64)
    quick = recording.unjudged
    return int(quick.count_by_polarity(edges).sum() if quick.thinned else edges[-1] - edges[0]) // step.count


def time_after(recording: Recording, t: int, count: int, progress: Progress | None = None) -> int:
    """The time `count` events on from `t`, or back if that is negative. It stops at the recording's ends."""
    if count > 0:
        last = _nth(recording, recording.position(t), count, progress)
        return max(t, recording.end) if last is None else last + 1
    first = _nth(recording, recording.position(t), count, progress)
    before = None if first is None else _nth(recording, recording.position(first), -1, progress)
    return min(t, recording.start) if before is None else before + 1


def frame_times(recording: Recording, start: int | None = None, end: int | None = None) -> np.ndarray:
    """The times of the camera's own frames in `[start, end)`."""
    t = recording.frames.t
    inside = t[slice(*(None if edge is None else int(t.searchsorted(edge)) for edge in (start, end)))]
    if not len(inside):
        where = " in that range" if len(t) else ""
        raise ParameterError(f"The recording has no camera frames{where}: choose times or a step instead.")
    return inside


def span(recording: Recording, start: int | None, end: int | None) -> tuple[int, int]:
    """A range with its missing ends filled in. It stops where the recording does."""
    first = recording.start if start is None else check_time(start)
    return first, recording.end if end is None else min(check_time(end), recording.end)


def _step_ends(recording: Recording, step: Step, start: int, end: int, progress: Progress | None) -> np.ndarray:
    if not isinstance(step, EventStep):
        return start + step * np.arange(1, _allowed((end - start) // step) + 1)
    first, last = recording.positions(start, end)
    _allowed(0 if recording.thinned else (last - first) // step.count)
    parts, passed = [np.empty(0, np.int64)], 0
    for low in range(first, last, CHUNK_EVENTS):
        if progress:
            progress((low - first) / (last - first))
        events = recording.run(low, min(low + CHUNK_EVENTS, last)).events
        if (place := -(passed + 1) % step.count) < len(events):
            parts.append(events.t[place :: step.count] + 1)
        _allowed((passed := passed + len(events)) // step.count, "over ")
    times = np.concatenate(parts)
    return times[np.diff(times, prepend=start) > 0]


def _allowed(count: int, over: str = "") -> int:
    if count > MAX_TIMES:
        raise ParameterError(f"That is {over}{count:,} steps, and a file holds {MAX_TIMES:,}: choose a longer step.")
    return count


def _nth(recording: Recording, position: int, count: int, progress: Progress | None) -> int | None:
    """The time of the `count`-th event from a position on, or before it if `count` is negative."""
    if not recording.thinned:
        position += count - (count > 0)
        return recording.time_at(position) if recording.dropped <= position < recording.stop else None
    left, size, limit = abs(count), max(abs(count), _FIRST_SEARCH), recording.stop if count > 0 else recording.dropped
    while room := abs(limit - position):
        if progress:
            progress(1 - left / abs(count))
        other = position + min(size, CHUNK_EVENTS, room) * (1 if count > 0 else -1)
        events = recording.run(min(position, other), max(position, other)).events
        if len(events) >= left:
            return int(events.t[left - 1 if count > 0 else -left])
        left, size, position = left - len(events), 2 * size, other
    return None
