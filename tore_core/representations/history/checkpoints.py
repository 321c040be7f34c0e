"""Copies of a recording's FIFO at regular positions, so that a seek replays only a short run of events."""

import threading
from contextlib import suppress
from typing import Any

from tore_core.errors import WriteError
from tore_core.recording.cache import budget
from tore_core.recording.recording import Recording
from tore_core.representations.history.checkpoint_files import CheckpointFiles
from tore_core.representations.history.fifo import Fifo, Layout

_MIN_SPACING = 1 << 16
_EASY_BYTES = 1 << 29  # while they take no more, a recording in memory gets them closer together
_STEP_EVENTS = 1 << 22


class Checkpoints:
    """Checkpoint `n` holds every event before position `n × spacing`. They are made in order, as needed.

    In memory each is an entry of the recording's cache, which may drop it.
    """

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self.layout = layout
        self.cursors: list[Any] = []  # the idle ones of this layout
        self._failed = False
        self._key = object()
        self._last = 0  # the position of the last one made
        self._since = 0  # none lacks an event from this position on
        self._lock = threading.Lock()
        folder = recording.cache.folder
        self._files = None if folder is None else CheckpointFiles(folder, layout, _MIN_SPACING)
        if self._files:
            self.spacing = self._files.spacing()
            self._last = self._files.last(self.spacing)
            return
        usual = max(_MIN_SPACING, layout.size // 2)  # replaying half of it takes about as long as copying the FIFO
        count = recording.stop - recording.dropped
        weight = count * layout.size * layout.bits // 8  # over the spacing, the bytes of them all
        closer = max(_MIN_SPACING, usual // 4, weight // _EASY_BYTES) if recording.complete else usual
        self.spacing = min(usual, closer)
        if count > self.spacing:
            self.spacing = max(self.spacing, 2 * weight // max(budget(), 1))

    @classmethod
    def of(cls, recording: Recording, layout: Layout) -> "Checkpoints":
        return recording.cache.get(layout, lambda: cls(recording, layout))

    @property
    def nbytes(self) -> int:
        return sum([cursor.fifo.nbytes for cursor in self.cursors.copy()])

    def closed(self, recording: Recording) -> bool:
        """Whether no more will be kept."""
        return self._failed or recording.cache.short_lived

    def before(self, recording: Recording, position: int) -> int:
        """The position of the last checkpoint at or before `position`; the recording's first if there is none."""
        spacing = self.spacing  # on disk, another thread may widen it
        last = self._last if self._since <= recording.dropped else 0
        return max(min(position, last) // spacing * spacing, recording.dropped)

    def next(self, recording: Recording) -> int:
        """The position of the first that is missing."""
        spacing = self.spacing
        return (max(self._last, recording.dropped) // spacing + 1) * spacing

    def restore(self, recording: Recording, position: int, fifo: Fifo) -> None:
        """One that is damaged or gone is worked out from the last sound one before it."""
        sound = position
        while sound > recording.dropped and not self._read(recording, sound, fifo):
            self.spacing = spacing = self._files.spacing() if self._files else self.spacing
            sound = max((sound - 1) // spacing * spacing, recording.dropped)
        if sound == recording.dropped:
            fifo.clear()
        while sound < position:
            spacing = self.spacing
            first, sound = sound, min(sound - sound % spacing + spacing, position)
            replay(recording, fifo, first, sound, None)
            if not sound % spacing:
                with suppress(OSError, WriteError):
                    self._write(recording, sound, fifo)

    def offer(self, recording: Recording, position: int, fifo: Fifo) -> None:
        """Keep a FIFO that holds every event before `position`, if it is the next checkpoint."""
        with self._lock:
            if self._files and position == self.next(recording):
                self.spacing = self._files.spacing()
            if self.closed(recording) or position != self.next(recording):
                return
            try:
                self._write(recording, position, fifo)
                self._last = position
            except (OSError, WriteError):
                self._failed = True  # seeking stays exact without them, only slower

    def wanted(self, recording: Recording) -> bool:
        return not self.closed(recording) and self.next(recording) <= recording.stop

    def _read(self, recording: Recording, position: int, fifo: Fifo) -> bool:
        if self._files and self._files.read(position, fifo.slots):
            fifo.resume(recording.time_at(position - 1))
        elif (slots := recording.cache.peek((self._key, position))) is not None:
            fifo.restore(slots, recording.time_at(position - 1))
        else:
            return False
        return True

    def _write(self, recording: Recording, position: int, fifo: Fifo) -> None:
        fifo.move_origin(recording.time_at(position - 1))  # a filter may have dropped that event
        self._since = max(self._since, recording.dropped)
        if self._files:
            self._files.write(position, fifo.slots)
        else:
            recording.cache.put((self._key, position), fifo.slots.copy())


def replay(recording: Recording, fifo: Fifo, first: int, last: int, keep: Checkpoints | None) -> None:
    """Push the events at positions `[first, last)`, offering the FIFO to `keep` at each checkpoint's position."""
    while first < last:
        stop = last if keep is None else min(last, first - first % keep.spacing + keep.spacing)
        for events in recording.chunks(first, stop):
            fifo.push(events)
        if keep is not None:
            keep.offer(recording, stop, fifo)
        first = stop


def prepare(recording: Recording, k: int = 4, history: int = 0, events: int | None = None) -> bool:
    """Make the missing checkpoints, or only those of about the next `events`. Returns whether they are all there."""
    checkpoints = Checkpoints.of(recording, Layout.holding(recording.height, recording.width, k, history))
    if checkpoints.wanted(recording):
        fifo = Fifo(checkpoints.layout)
        began = first = checkpoints.before(recording, recording.stop)
        checkpoints.restore(recording, first, fifo)
        while checkpoints.wanted(recording) and (events is None or first - began < events):
            last = min(checkpoints.next(recording), recording.stop)
            replay(recording, fifo, first, last, checkpoints)
            first = last
    return not checkpoints.wanted(recording)


def prepare_step(recording: Recording, k: int, history: int) -> bool:
    """As `Representation.prepare`. While a recording grows, they are made only when a seek needs them."""
    return recording.complete and not prepare(recording, k, history, _STEP_EVENTS)
