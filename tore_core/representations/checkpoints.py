"""Copies of a recording's FIFO at regular positions, so that a seek replays only a short run of events."""

import shutil
import threading
from contextlib import suppress

import numpy as np

from tore_core.errors import WriteError
from tore_core.export.atomic import atomic_output
from tore_core.recording.recording import Recording
from tore_core.representations.fifo import Fifo, Layout

_MIN_SPACING = 1 << 16
_EASY_BYTES = 1 << 29  # while they take no more, a recording in memory gets them closer together
_MEMORY_BYTES = 1 << 30  # for one recording's checkpoints; past it they are spaced wider
_SPARE_DISK_BYTES = 1 << 30


class Checkpoints:
    """Checkpoint `n` holds every event before position `n × spacing`. They are made in order, as needed."""

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self.layout = layout
        # Replaying half a spacing then takes about as long as copying and reading the FIFO.
        self.spacing = max(_MIN_SPACING, layout.size // 2)
        self._folder = recording.derived.folder
        self._slots: list[np.ndarray] = []
        self._lock = threading.Lock()
        if self._folder is None:
            weight = len(recording.stored) * layout.size * layout.bits // 8  # over the spacing, the bytes of them all
            closer = max(_MIN_SPACING, self.spacing // 4, weight // _EASY_BYTES) if recording.complete else self.spacing
            self.spacing = max(min(self.spacing, closer), weight // _MEMORY_BYTES)
        self.closed = recording.derived.fleeting  # no more will be kept
        with suppress(Exception):  # stops at the first that is missing or, in whatever way, unreadable
            while self._folder is not None:
                self._slots.append(self._map(len(self._slots) + 1))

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
        return min(position // self.spacing, len(self._slots)) * self.spacing

    def restore(self, recording: Recording, position: int, fifo: Fifo) -> None:
        if position:
            fifo.restore(self._slots[position // self.spacing - 1], int(recording.stored.t[position - 1]))
        else:
            fifo.clear()

    def offer(self, recording: Recording, position: int, fifo: Fifo) -> None:
        """Keep a FIFO that holds every event before `position`, if it is the next checkpoint."""
        with self._lock:
            if self.closed or position != (len(self._slots) + 1) * self.spacing:
                return
            fifo.move_origin(int(recording.stored.t[position - 1]))  # a filter may have dropped that event
            if self._folder is None:
                self._slots.append(fifo.slots.copy())
                return
            try:
                self._slots.append(self._save(len(self._slots) + 1, fifo))
            except (OSError, WriteError):
                self.closed = True  # seeking stays exact without them, only slower

    def wanted(self, recording: Recording) -> bool:
        return not self.closed and (len(self._slots) + 1) * self.spacing <= len(recording.stored)

    def _name(self, number: int) -> str:
        return f"fifo-{self.layout.depth}x{self.layout.bits}-{number * self.spacing}.npy"

    def _map(self, number: int) -> np.ndarray:
        assert self._folder is not None
        slots = np.load(self._folder / self._name(number), mmap_mode="r")
        if slots.shape != self.layout.shape or slots.dtype != self.layout.dtype:
            raise ValueError("a checkpoint of another layout")
        return slots

    def _save(self, number: int, fifo: Fifo) -> np.ndarray:
        assert self._folder is not None
        if shutil.disk_usage(self._folder).free < _SPARE_DISK_BYTES:
            raise OSError("the disk is nearly full")
        with atomic_output(self._folder / self._name(number), force=True) as path:
            np.save(path, fifo.slots)
        return self._map(number)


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
        while made != steps and checkpoints.wanted(recording):
            replay(recording, fifo, first, first + checkpoints.spacing, checkpoints)
            first += checkpoints.spacing
            made += 1
    return not checkpoints.wanted(recording)
