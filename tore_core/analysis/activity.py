"""`tc.Activity`: how busy each pixel is."""

from typing import ClassVar

import numpy as np
from numba import njit

from tore_core.parameters import Duration
from tore_core.recording.reach import EVERYTHING, Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation

WINDOW = Duration("window", "Window", 0, "How far back from now; 0 for the whole recording.", 0, slider=(1000, 10**8))
TURN_EVENTS = 1 << 25


class Activity(Representation):
    """Each pixel's events a second, over the whole recording or a window."""

    name, title, unit = "activity", "Activity map", "events/s"
    parameters: ClassVar = (WINDOW,)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        whole = Reach(EVERYTHING.back, 0 if self.recording.live else EVERYTHING.back)
        return Reach(self.values["window"]) if self.values["window"] else whole

    def _fill(self, t: int, out: np.ndarray) -> None:
        recording, duration = self.recording, self.values["window"]
        if duration:
            counts = pixel_counts(recording, *recording.positions(t - duration, t))
        else:
            counts, duration = self._count_on(recording.stop)[0], max(recording.end - recording.start, 1)
        out[:] = counts.sum(0) * (1e6 / duration)

    def so_far(self) -> tuple[np.ndarray, float] | None:
        """A short turn at a whole recording: the map of what is counted, and its share. None once `at` is quick."""
        recording = self.recording
        if self.values["window"] or recording.live:
            return None
        counts, until = self._count_on(TURN_EVENTS)
        if until == recording.stop:
            return None
        seconds = max(recording.time_at(until) - recording.start, 1) / 1e6
        return (counts.sum(0) / seconds).astype(np.float32), until / recording.stop

    def _count_on(self, most: int) -> tuple[np.ndarray, int]:
        """The counts from the start, and the position that they reach. Only `most` new events are read."""
        recording, (first, last) = self.recording, self.recording.positions()
        since, until, counts = recording.cache.peek("activity", (None, None, None))
        if since != first or until > last:
            until, counts = first, np.zeros(1, np.int64)
        if until < last or first == last:
            counts, until = counts + pixel_counts(recording, until, until + most), min(until + most, last)
            recording.cache.put("activity", (first, until, counts))
        return counts, until


def pixel_counts(recording: Recording, first: int, last: int) -> np.ndarray:
    """(2, H, W), ON first."""
    counts = np.zeros((2, recording.height, recording.width), np.int64)
    for run in recording.chunks(first, last):
        add_counts(run.x, run.y, run.p, counts)
    return counts


@njit(nogil=True, cache=True)
def add_counts(x: np.ndarray, y: np.ndarray, p: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(x)):
        counts[np.uint8(p[i] ^ 1), y[i], x[i]] += 1
