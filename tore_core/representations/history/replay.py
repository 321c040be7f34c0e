"""Recent event times per pixel, for work that is done event by event."""

import numpy as np

from tore_core.recording.events import Events
from tore_core.recording.recording import Recording


class Replay:
    """An array of times that `_push` updates, brought to any position by replaying the last `horizon` microseconds.

    A subclass treats all ages from `horizon` up alike, so its results never depend on how a position was reached.
    """

    def __init__(self, recording: Recording, shape: tuple[int, ...], horizon: int) -> None:
        self.recording = recording
        self.horizon = horizon
        self._since = self.position = 0  # every event between these positions has been pushed
        first, last = _time_span(recording)
        self.origin = first - horizon  # times count from here, so that an empty slot is 0
        self.times = np.zeros(shape, np.int32 if last - self.origin < 2**31 - 1 else np.int64)

    def follow(self, recording: Recording) -> None:
        """Go on in any snapshot of the recording."""
        self.recording = recording
        first, last = _time_span(recording)
        if first - self.horizon < self.origin or last - self.origin >= 2 ** (8 * self.times.itemsize - 1) - 1:
            Replay.__init__(self, recording, self.times.shape, self.horizon)

    def backlog(self, position: int) -> int:
        """How many events `seek` would replay."""
        restart = self._restart(position)
        return position - (self.position if restart is None else restart)

    def seek(self, position: int, limit: int | None = None) -> bool:
        """Move towards a position by replaying at most `limit` events, and say whether it was reached."""
        if (restart := self._restart(position)) is not None:
            if restart < self.position:
                self.times.fill(0)
            self._since = self.position = restart
        last = position if limit is None else min(position, self.position + limit)
        for events in self.recording.chunks(self.position, last):
            self._push(events)
        self.position = last
        return last == position

    def _restart(self, position: int) -> int | None:
        """Where the history of `position` begins, or None if going on from here will do."""
        oldest = self.recording.position(self.recording.time_at(position) - self.horizon)
        return None if self._since <= oldest <= self.position <= position else oldest

    def _push(self, events: Events) -> None:
        raise NotImplementedError


def _time_span(recording: Recording) -> tuple[int, int]:
    first, last = recording.positions()
    return (recording.time_at(first), recording.time_at(last - 1)) if first < last else (0, 0)
