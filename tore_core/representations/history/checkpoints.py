"""Copies of a recording's FIFO at regular positions, so that a seek replays only a short run of events."""

import threading
from contextlib import suppress

import numpy as np

from tore_core.errors import WriteError
from tore_core.recording.recording import Recording
from tore_core.representations.history.checkpoint_files import CheckpointFiles
from tore_core.representations.history.fifo import Fifo, Layout

_MIN_SPACING = 1 << 16
_EASY_BYTES = 1 << 29  # while they take no more, a recording in memory gets them closer together
_MEMORY_BYTES = 1 << 30  # for one recording's checkpoints; past it they are spaced wider


class Checkpoints:
    """Checkpoint `n` holds every event before position `n × spacing`. They are made in order, as needed."""

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self.layout = layout
        self.closed = recording.derived.fleeting  # no more will be kept
        self._slots: list[np.ndarray] = []
        self._last = 0  # the position of the last one made
        self._lock = threading.Lock()
        folder = recording.derived.folder
        self._files = None if folder is None else CheckpointFiles(folder, layout, _MIN_SPACING)
        if self._files:
            self.spacing = self._files.spacing()
            self._last = self._files.last(self.spacing)
            return
        usual = max(_MIN_SPACING, layout.size // 2)  # replaying half of it takes about as long as copying the FIFO
        weight = len(recording.stored) * layout.size * layout.bits // 8  # over the spacing, the bytes of them all
        closer = max(_MIN_SPACING, usual // 4, weight // _EASY_BYTES) if recording.complete else usual
        self.spacing = max(min(usual, closer), weight // _MEMORY_BYTES)

    @classmethod
    def of(cls, recording: Recording, layout: Layout) -> "Checkpoints":
        entries = recording.derived.entries
        if layout not in entries:
            if recording.derived.folder is None:  # keeps the default depth's and the newest, to bound memory
                for other in [key for key in list(entries) if isinstance(key, Layout) and key.depth > 4]:
                    entries.pop(other, None)
            return entries.setdefault(layout, cls(recording, layout))
        return entries[layout]

    def before(self, position: int) -> int:
        """The position of the last checkpoint at or before `position`; 0 if there is none."""
        spacing = self.spacing  # on disk, another thread may widen it
        return min(position, self._last) // spacing * spacing

    @property
    def next(self) -> int:
        """The position of the first that is missing."""
        spacing = self.spacing
        return (self._last // spacing + 1) * spacing

    def restore(self, recording: Recording, position: int, fifo: Fifo) -> None:
        if not position:
            fifo.clear()
        elif self._files:
            self._read(self._files, recording, position, fifo)
        else:
            fifo.restore(self._slots[position // self.spacing - 1], int(recording.stored.t[position - 1]))

    def offer(self, recording: Recording, position: int, fifo: Fifo) -> None:
        """Keep a FIFO that holds every event before `position`, if it is the next checkpoint."""
        with self._lock:
            if self._files and position == self.next:
                self.spacing = self._files.spacing()
            if self.closed or position != self.next:
                return
            fifo.move_origin(_latest(recording, position))  # a filter may have dropped that event
            try:
                if self._files:
                    self._files.write(position, fifo.slots)
                else:
                    self._slots.append(fifo.slots.copy())
                self._last = position
            except (OSError, WriteError):
                self.closed = True  # seeking stays exact without them, only slower

    def wanted(self, recording: Recording) -> bool:
        return not self.closed and self.next <= len(recording.stored)

    def _read(self, files: CheckpointFiles, recording: Recording, position: int, fifo: Fifo) -> None:
        """One that is damaged or gone is worked out from the last sound one before it."""
        sound = position
        while sound and not files.read(sound, fifo.slots):
            self.spacing = spacing = files.spacing()
            sound = (sound - 1) // spacing * spacing
        if sound:
            fifo.resume(_latest(recording, sound))
        else:
            fifo.clear()
        while sound < position:
            spacing = self.spacing
            first, sound = sound, min(sound - sound % spacing + spacing, position)
            replay(recording, fifo, first, sound, None)
            fifo.move_origin(_latest(recording, sound))
            if not sound % spacing:
                with suppress(OSError, WriteError):
                    files.write(sound, fifo.slots)


def _latest(recording: Recording, position: int) -> int:
    return int(recording.stored[position - 1 : position].t[0])


def replay(recording: Recording, fifo: Fifo, first: int, last: int, keep: Checkpoints | None) -> None:
    """Push the events at positions `[first, last)`, offering the FIFO to `keep` at each checkpoint's position."""
    while first < last:
        stop = last if keep is None else min(last, first - first % keep.spacing + keep.spacing)
        for events in recording.chunks(first, stop):
            fifo.push(events)
        if keep is not None:
            keep.offer(recording, stop, fifo)
        first = stop


def prepare(recording: Recording, k: int = 4, history: int = 0, steps: int | None = None) -> bool:
    """Make the missing checkpoints, or only the next `steps` of them. Returns whether they are all there."""
    checkpoints = Checkpoints.of(recording, Layout.holding(recording.height, recording.width, k, history))
    if checkpoints.wanted(recording):
        fifo = Fifo(checkpoints.layout)
        first = checkpoints.before(len(recording.stored))
        checkpoints.restore(recording, first, fifo)
        made = 0
        while made != steps and not checkpoints.closed and (last := checkpoints.next) <= len(recording.stored):
            replay(recording, fifo, first, last, checkpoints)
            first, made = last, made + 1
    return not checkpoints.wanted(recording)
