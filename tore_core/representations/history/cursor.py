"""Brings a FIFO to any time by the cheapest exact way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tore_core.recording.recording import Recording
from tore_core.representations.history.checkpoints import Checkpoints, replay
from tore_core.representations.history.fifo import Fifo, Layout

# Missing checkpoints are made once the replays done for want of them reach this share of what making them costs.
_PATIENCE = 0.125
_lock = threading.Lock()


class Cursor:
    """Its FIFO holds the events at positions `[first, last)`."""

    def __init__(self, layout: Layout) -> None:
        self.fifo = Fifo(layout)
        self.first = self.last = 0
        self._replayed = 0

    def seek(self, recording: Recording, checkpoints: Checkpoints, needed: int, target: int) -> None:
        """Hold the events before position `target`: at least those from `needed` on."""
        saved, oldest = checkpoints.before(recording, target), recording.dropped

        # Three ways there: go on from here, start at a checkpoint, or start empty where the history begins.
        resume = self.first <= needed and max(saved - self.fifo.layout.size // 16, oldest) <= self.last <= target
        first, start = (self.first, self.last) if resume else (oldest, saved)
        patient = checkpoints.closed(recording) or self._replayed + target - needed < _PATIENCE * (target - saved)
        if start < needed and patient:
            self._replayed += target - needed + checkpoints.spacing
            resume, first, start = False, needed, needed
        elif start < needed and first > oldest:
            resume, first, start = False, oldest, saved

        if not resume:
            checkpoints.restore(recording, oldest if first > oldest else start, self.fifo)
        # Playing forward in small steps does not stop to copy checkpoints.
        far = target - start >= max(checkpoints.spacing, self.fifo.layout.size // 2)
        keep = first <= oldest and (not resume or far)
        replay(recording, self.fifo, start, target, checkpoints if keep else None)
        self.first, self.last = first, target


@contextmanager
def fifo_at(recording: Recording, t: int, k: int, history: int) -> Iterator[Fifo]:
    """Borrow a FIFO of depth `k` or more with the events before `t`: at least those of the last `history` µs.

    Cursors belong to the recording, so a volume with another τ or τ′ at the same time replays no events.
    """
    layout = Layout.holding(recording.height, recording.width, k, history)
    needed, target = recording.position(t - history), recording.position(t)
    checkpoints = Checkpoints.of(recording, layout)
    idle: list[Cursor] = checkpoints.cursors
    with _lock:
        cursor = max(idle, key=lambda each: each.last if each.last <= target else -1, default=None)
        if cursor is not None:
            idle.remove(cursor)
    cursor = cursor or Cursor(layout)
    cursor.seek(recording, checkpoints, needed, target)
    yield cursor.fifo
    with _lock:  # not reached after an interrupt, which may leave the cursor half moved
        idle.append(cursor)
