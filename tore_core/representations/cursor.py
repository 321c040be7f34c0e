"""Brings a FIFO to any time by the cheapest exact way."""

from tore_core.recording.recording import Recording
from tore_core.representations.checkpoints import Checkpoints, replay
from tore_core.representations.fifo import Fifo, Layout

# Missing checkpoints are made once the replays done for want of them reach this share of what making them costs.
_PATIENCE = 0.125


class Cursor:
    """Its FIFO holds the events at positions `[first, last)`. Not for two threads at once."""

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self.recording = recording
        self.fifo = Fifo(layout)
        self.first = self.last = 0
        self._replayed = 0

    def seek(self, t: int, history: int) -> Fifo:
        """The FIFO with the events before `t`: at least all of those in the last `history` microseconds."""
        recording, fifo = self.recording, self.fifo
        checkpoints = Checkpoints.of(recording, fifo.layout)
        needed, target = recording.position(t - history), recording.position(t)
        saved = checkpoints.before(target)
        usable = self.first <= needed and self.last <= target

        # Three ways there: go on from here, start at a checkpoint, or start empty where the history begins.
        first, start = (
            (self.first, self.last) if usable and self.last >= saved - checkpoints.spacing // 8 else (0, saved)
        )
        if start < needed and (self._replayed + target - needed) < _PATIENCE * (target - saved):
            self._replayed += target - needed + checkpoints.spacing
            first = start = needed
        elif start < needed and first:
            first, start = 0, saved

        resume = usable and (first, start) == (self.first, self.last)
        self.first, self.last = 1 << 62, 0  # unusable, should the replay be interrupted
        if not resume and first:
            fifo.clear()
        elif not resume:
            checkpoints.restore(recording, start, fifo)
        # Playing forward leaves checkpoints only where they cost no time to speak of.
        keep = not first and (not resume or target - start >= checkpoints.spacing)
        replay(recording, fifo, start, target, checkpoints if keep else None)
        self.first, self.last = first, target
        return fifo
