"""The next event times of every pixel and polarity: a FIFO that is filled backwards in time.

Going forward undoes those pushes, from a log of what each one pushed out.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numba import njit

from tore_core.intrinsics import prefetch
from tore_core.recording.events import Events
from tore_core.recording.recording import CHUNK_EVENTS, Recording
from tore_core.representations.history.checkpoints import Checkpoints
from tore_core.representations.history.fifo import Fifo, Layout

_LOOK_AHEAD = 32
_lock = threading.Lock()


class State(NamedTuple):
    """Slots that count back from the time `anchor`, and hold no event from the position `last` on."""

    slots: np.ndarray
    anchor: int
    last: int

    @property
    def nbytes(self) -> int:
        return self.slots.nbytes


class FifoAhead(Fifo):
    """`slots` holds `anchor` less the times, soonest first, so that a `Fifo`'s ages are waits."""

    anchor = 0

    @property
    def _limit(self) -> int:
        return 2 * self.layout.horizon

    def clear(self) -> None:
        self.slots.fill(-self._limit)
        self._last_read = None

    def take(self, state: State) -> None:
        np.copyto(self.slots, state.slots)
        self.anchor, self._last_read = state.anchor, None

    def can_tell(self, anchor: int, t: int, history: int) -> bool:
        """Whether slots that count from `anchor` have room for the times from `t` to `history` later."""
        return anchor - self._limit < t and t + history + 1 < anchor + self._limit

    def now(self, t: int) -> np.integer:
        return self.layout.dtype.type(self.anchor - t)

    def push_back(self, events: Events, log: np.ndarray) -> None:
        """Add events that come before all those already in. `log` gets what they push out, last event first."""
        self._last_read = None
        _push_back(*self._arguments(events), self.anchor, -self._limit, log)

    def undo(self, events: Events, log: np.ndarray) -> None:
        self._last_read = None
        _undo(*self._arguments(events), log)

    def _arguments(self, events: Events) -> tuple:
        return self.slots.reshape(-1), self.depth, self.layout.height, self.layout.width, *events.read_only().columns


class CursorAhead:
    """Its FIFO holds the events at positions `[first, last)`, and its log can take it on to `undoable`."""

    def __init__(self, layout: Layout, spacing: int) -> None:
        self.fifo, self.spacing = FifoAhead(layout), spacing
        self.first = self.undoable = self.last = -1
        self._log, self._logged = np.empty(spacing, layout.dtype), 0

    @property
    def nbytes(self) -> int:
        return self.fifo.nbytes + self._log.nbytes

    def seek(self, recording: Recording, t: int, history: int) -> None:
        """Hold the events from `t` on: at least those of the next `history` µs."""
        fifo, target, needed = self.fifo, recording.position(t), recording.position(t + history + 1)

        def serves(anchor: int, last: int) -> bool:
            newer = needed == recording.stop < last  # it has events of the history that this snapshot lacks
            return last >= needed and not newer and fifo.can_tell(anchor, t, history)

        usable = serves(fifo.anchor, self.last)
        if usable and self.first <= target <= self.undoable and self.first >= recording.dropped:
            self._go_forward(recording, target)
            return
        # Three ways back to it: from here, from a checkpoint, or from an empty FIFO where the history ends.
        resume = usable and target < self.first <= needed
        for position in range(target - target % self.spacing + self.spacing, needed, self.spacing):
            if resume and position >= self.first:
                break
            saved = recording.cache.peek(self._key(position))
            if saved is not None and serves(saved.anchor, saved.last):
                fifo.take(saved)
                self._begin(position, saved.last)
                resume = True
                break
        if not resume:
            # Reading past the history lets later times use the same work, and more so if this is playback.
            spare = 0 if recording.cache.short_lived else history if self.first <= target <= self.last else history // 8
            fifo.clear()
            fifo.anchor = t
            last = recording.position(t + history + 1 + spare)
            self._begin(last, last)
        self._go_back(recording, target, history)

    def _begin(self, first: int, last: int) -> None:
        self.first, self.undoable, self.last, self._logged = first, first, last, 0

    def _key(self, position: int) -> tuple:
        return "ahead", self.fifo.layout, position

    def _go_forward(self, recording: Recording, target: int) -> None:
        for events in recording.chunks(self.first, target):
            self._logged -= len(events)
            self.fifo.undo(events, self._log[self._logged :])
        self.first = target

    def _go_back(self, recording: Recording, target: int, history: int) -> None:
        while self.first > target:
            if not self.first % self.spacing:
                self._keep(recording, history)
                self._begin(self.first, self.last)
            first = max(target, (self.first - 1) // self.spacing * self.spacing, self.first - CHUNK_EVENTS)
            events = recording.run(first, self.first).events
            self.fifo.push_back(events, self._log[self._logged :])
            self.first, self._logged = first, self._logged + len(events)

    def _keep(self, recording: Recording, history: int) -> None:
        """Save a checkpoint, if it holds all the history of some time in the stretch before it."""
        key, earliest = self._key(self.first), recording.time_at(max(self.first - self.spacing, recording.dropped))
        final = self.last < recording.stop or recording.complete
        if recording.cache.short_lived or self.first == self.last:
            return
        if recording.position(earliest + history + 1) < self.last + final:
            saved = recording.cache.peek(key)
            if saved is None or (saved.anchor, saved.last) != (self.fifo.anchor, self.last):
                recording.cache.put(key, State(self.fifo.slots.copy(), self.fifo.anchor, self.last))


class _Idle(list[CursorAhead]):
    @property
    def nbytes(self) -> int:
        return sum([cursor.nbytes for cursor in self.copy()])


@contextmanager
def fifo_ahead(recording: Recording, t: int, k: int, history: int) -> Iterator[Fifo]:
    """Borrow a FIFO of depth `k` or more with the events from `t` on: at least those of the next `history` µs."""
    layout, target = Layout.holding(recording.height, recording.width, k, history), recording.position(t)
    idle = recording.cache.get(("ahead", layout), _Idle)
    with _lock:
        cursor = min(idle, key=lambda each: abs(each.first - target), default=None)
        if cursor is not None:
            idle.remove(cursor)
    cursor = cursor or CursorAhead(layout, Checkpoints.of(recording, layout).spacing)
    cursor.seek(recording, t, history)
    yield cursor.fifo
    with _lock:  # not reached after an interrupt, which may leave the cursor half moved
        idle.append(cursor)


@njit(nogil=True, cache=True, inline="always")
def _place(depth: tuple, height: int, width: int, x: np.ndarray, y: np.ndarray, p: np.ndarray, i: int) -> np.uint64:
    j = np.uint64(i)  # unsigned: no check for negatives
    return np.uint64((((1 - np.int64(p[j])) * height + y[j]) * width + x[j]) * len(depth))


@njit(nogil=True, cache=True)
def _push_back(
    slots: np.ndarray,
    depth: tuple,
    height: int,
    width: int,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    anchor: int,
    empty: int,
    log: np.ndarray,
) -> None:
    for done in range(len(t)):
        i = len(t) - 1 - done
        prefetch(slots, _place(depth, height, width, x, y, p, max(i - _LOOK_AHEAD, 0)))
        first = _place(depth, height, width, x, y, p, i)
        log[np.uint64(done)] = slots[first + np.uint64(len(depth) - 1)]
        for k in range(len(depth) - 1, 0, -1):
            slots[first + np.uint64(k)] = slots[first + np.uint64(k - 1)]
        slots[first] = max(anchor - t[np.uint64(i)], empty)


@njit(nogil=True, cache=True)
def _undo(
    slots: np.ndarray,
    depth: tuple,
    height: int,
    width: int,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    log: np.ndarray,
) -> None:
    last = len(t) - 1
    for i in range(len(t)):
        prefetch(slots, _place(depth, height, width, x, y, p, min(i + _LOOK_AHEAD, last)))
        first = _place(depth, height, width, x, y, p, i)
        for k in range(len(depth) - 1):
            slots[first + np.uint64(k)] = slots[first + np.uint64(k + 1)]
        slots[first + np.uint64(len(depth) - 1)] = log[np.uint64(last - i)]
