"""One pixel's events. There is no index: comparing coordinates runs at the speed of memory."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numba import njit

from tore_core.errors import ParameterError
from tore_core.parameters import check_time
from tore_core.recording.events import Events, as_array
from tore_core.recording.recording import Recording
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS, label_events

SCAN_EVENTS = 1 << 28  # the most that one call looks through, by default

_RUN = 1 << 20
_FEW = 32
_BATCH = 512


@dataclass(frozen=True, eq=False)
class PixelEvents:
    """Every event of one pixel in `[start, end)`, labelled as `label_events` would over the whole recording."""

    start: int
    end: int
    t: np.ndarray
    p: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Search:
    """`t` is the event's time. If it is None, search again from `resume`; if that is None too, there is no event."""

    t: int | None = None
    resume: int | None = None


def pixel_events(
    recording: Recording,
    x: int,
    y: int,
    t: int,
    before: int,
    after: int,
    tau_minus: int = TAU_MINUS.default,
    tau_plus: int = TAU_PLUS.default,
    limit: int = SCAN_EVENTS,
) -> PixelEvents:
    """The events in `[t − before, t + after)`, narrowed towards `t` if the sensor has over `limit` events in it."""
    _check(recording, x, y)
    t, here = check_time(t), recording.position(t)
    start, end = t - check_time(before), t + check_time(after)
    first, last = recording.positions(start, end)
    reach = max(limit // 2, limit - min(here - first, last - here))
    if here - first > reach:
        start = recording.time_at(here - reach)
    if last - here > reach:
        end = recording.time_at(here + reach)
    first, last = recording.positions(start - TAU_MINUS.check(tau_minus), end + TAU_PLUS.check(tau_plus))
    events = Events.join(_between(recording, x, y, low, min(low + _RUN, last)) for low in range(first, last, _RUN))
    inside = slice(*events.t.searchsorted([start, end]))
    origin = np.zeros_like(events.x)
    labels = label_events(Events(events.t, origin, origin, events.p), tau_minus, tau_plus)
    return PixelEvents(start, end, events.t[inside], events.p[inside], labels[inside])


def next_event(recording: Recording, x: int, y: int, t: int, limit: int = SCAN_EVENTS) -> Search:
    """The pixel's first event later than `t`, looking through about `limit` events at most."""
    _check(recording, x, y)
    first = recording.position(check_time(t) + 1)
    resume = recording.time_at(first + limit) if first + limit < recording.stop else None
    last = recording.stop if resume is None else recording.position(resume + 1)
    for low in range(first, last, _RUN):
        if len(events := _between(recording, x, y, low, min(low + _RUN, last))):
            return Search(int(events.t[0]))
    return Search(resume=resume)


def previous_event(recording: Recording, x: int, y: int, t: int, limit: int = SCAN_EVENTS) -> Search:
    """The pixel's last event earlier than `t`, looking through about `limit` events at most."""
    _check(recording, x, y)
    last = recording.position(t)
    resume = recording.time_at(last - limit - 1) if last - recording.dropped > limit else None
    first = recording.dropped if resume is None else recording.position(resume)
    for high in range(last, first, -_RUN):
        if len(events := _between(recording, x, y, max(high - _RUN, first), high)):
            return Search(int(events.t[-1]))
    return Search(resume=resume)


def _check(recording: Recording, x: int, y: int) -> None:
    width, height = recording.width, recording.height
    if not (isinstance(x, Integral) and isinstance(y, Integral) and 0 <= x < width and 0 <= y < height):
        raise ParameterError(f"({x}, {y}) is not a pixel of the {width}×{height} sensor.")


def _between(recording: Recording, x: int, y: int, first: int, last: int) -> Events:
    """A slow filter is asked only about the places where the pixel fired, as its answers may take a network."""
    quick = recording.unjudged.run(first, last)
    hits = _find(quick.events.x, quick.events.y, np.uint16(x), np.uint16(y))
    if not (recording.slow and len(hits)):
        return quick.events[hits]
    at = (as_array(quick.positions)[hits] if quick.masks else first + hits).tolist()
    spans = [(hit, hit + 1) for hit in at] if len(at) < _FEW else [(at[0], at[-1] + 1)]
    runs = (run for span in spans for run in recording.chunks(*span))
    return Events.join(run[_find(run.x, run.y, np.uint16(x), np.uint16(y))] for run in runs)


@njit(nogil=True, cache=True)
def _find(xs: np.ndarray, ys: np.ndarray, x: int, y: int) -> np.ndarray:
    """Whether a batch has any match is a loop that vectorises; only then is it gone through one by one."""
    hits, count = np.empty(_BATCH, np.int64), 0
    for begin in range(0, len(xs), _BATCH):
        first, last, any_match = np.uint64(begin), np.uint64(min(begin + _BATCH, len(xs))), False
        for i in range(first, last):
            any_match |= (xs[i] == x) & (ys[i] == y)
        if any_match:
            if count + _BATCH > len(hits):
                hits = np.concatenate((hits, hits))
            for i in range(first, last):
                hits[count] = i
                count += (xs[i] == x) & (ys[i] == y)
    return hits[:count]
