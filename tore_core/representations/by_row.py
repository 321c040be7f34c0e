"""A window's events grouped by row, a run at a time, so that a window that slides sorts only its new runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from tore_core.intrinsics import prefetch
from tore_core.recording.events import contiguous
from tore_core.recording.recording import Recording
from tore_core.threads import split

CELL_BITS = 16  # polarity × width + x; a window is short enough for its times to fit above them
_RUN = 1 << 17
_MOST_KEPT = 1 << 23  # positions


class SortedRun(NamedTuple):
    bounds: np.ndarray  # H + 1 indices of the packed events: where each row starts, and where the last ends
    first: int  # its first event's time, from which the packed times count
    last: int


class _Ring:
    """A run lies at its position, modulo the length."""

    def __init__(self, length: int) -> None:
        self.packed, self.lock = np.empty(length, np.int64), threading.Lock()
        self.nbytes = self.packed.nbytes
        self.runs: dict[tuple[int, int], SortedRun | None] = {}  # by their positions; None for one with no events


@contextmanager
def by_row(recording: Recording, start: int, end: int) -> Iterator[tuple[np.ndarray, list[SortedRun]]]:
    """Borrow the events of `[start, end)`, each packed into one number, and the runs that hold any, in order."""
    first, last = recording.positions(start, end)
    first = max(first, recording.dropped)
    spans = list(pairwise([first, *range(first - first % _RUN + _RUN, last, _RUN), last])) if first < last else []
    settled = recording.complete and not (recording.live or recording.cache.short_lived)
    if settled and 2 * _RUN < last - first < _MOST_KEPT - 2 * _RUN and recording.is_exact(start, end):
        key = _Ring, _RUN, (end - start).bit_length()  # windows of about one length share a ring
        if (ring := recording.cache.peek(key)) is None or len(ring.packed) < len(spans) * _RUN:
            recording.cache.put(key, ring := _Ring(_RUN << len(spans).bit_length()))
        if ring.lock.acquire(blocking=False):
            try:
                yield _filled(ring, recording, spans, 0)
            finally:
                ring.lock.release()
            return
    yield _filled(_Ring(max(last - first, 1)), recording, spans, first)


def _filled(
    ring: _Ring, recording: Recording, spans: list[tuple[int, int]], origin: int
) -> tuple[np.ndarray, list[SortedRun]]:
    known = ring.runs = {span: ring.runs[span] for span in spans if span in ring.runs}
    new = [(span, recording.run(*span).events.read_only()) for span in spans if span not in known]

    def sort(begin: int, end: int) -> None:
        for span, events in new[begin:end]:
            bounds = np.zeros(recording.height + 1, np.int64)
            _sort(*events.columns, recording.width, (span[0] - origin) % len(ring.packed), bounds, ring.packed)
            known[span] = SortedRun(bounds, int(events.t[0]), int(events.t[-1])) if len(events) else None

    split(sort, len(new))
    return contiguous(ring.packed), [run for span in spans if (run := known[span]) is not None]


@njit(nogil=True, cache=True)
def _sort(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    width: int,
    at: int,
    bounds: np.ndarray,
    packed: np.ndarray,
) -> None:
    ends = bounds[1:]
    for i in range(len(y)):
        ends[y[i]] += 1
    bounds[0] = at
    for row in range(len(ends)):
        ends[row], at = at, at + ends[row]
    first = t[0] if len(t) else 0
    for i in range(len(t)):
        place = ends[y[i]]
        ends[y[i]] = place + 1
        prefetch(packed, place + 8)  # rows are too many for the processor to follow
        packed[np.uint64(place)] = (t[i] - first) << CELL_BITS | np.int64(p[i]) * width + np.int64(x[i])
