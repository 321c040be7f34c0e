"""The latest events, in arrays that only ever get longer."""

import weakref

import numpy as np

from tore_core.live.runs import EVENT_BYTES, copy_into
from tore_core.recording.events import DTYPES, Events

BYTES_PER_EVENT = 2 * EVENT_BYTES


class Ring:
    """Two buffers take turns, because a view that was handed out must stay whole and must never change.

    While the last sixth of one fills, its newest two thirds are copied to the other a little at a time, so that
    capture never stalls. A buffer is used again only if no view of it is left.
    """

    def __init__(self, capacity: int) -> None:
        self._sixth = capacity // 6
        self.capacity = 6 * self._sixth
        self.dropped = 0
        self._count = self._copied = 0
        self._current = _Buffer(self.capacity)
        self._columns = self._current.lend()
        self._other: _Buffer | None = None
        self._next: Events | None = None

    @property
    def events(self) -> Events:
        return self._columns[: self._count]

    @property
    def bytes(self) -> int:
        """The system gives a buffer memory only as it is written."""
        written = 2 * self.capacity if self.dropped else self._count + self._copied
        return written * EVENT_BYTES

    def append(self, events: Events) -> None:
        while len(events):
            if self._count == self.capacity:
                self._turn()
            part, events = events[: self.capacity - self._count], events[self.capacity - self._count :]
            copy_into(self._columns[self._count : self._count + len(part)], part)
            self._count += len(part)
            if self._count > 5 * self._sixth:
                self._copy_ahead(4 * (self._count - 5 * self._sixth))

    def _copy_ahead(self, wanted: int) -> None:
        if self._next is None:
            if self._other is None or self._other.in_use:
                self._other = _Buffer(self.capacity)
            self._next = self._other.lend()
        copy_into(self._next[self._copied : wanted], self._columns[2 * self._sixth :][self._copied : wanted])
        self._copied = wanted

    def _turn(self) -> None:
        assert self._next is not None and self._other is not None
        self._current, self._other = self._other, self._current
        self._columns, self._next = self._next, None
        self.dropped += self._count - self._copied
        self._count, self._copied = self._copied, 0


class _Buffer:
    def __init__(self, capacity: int) -> None:
        self._memory = Events.empty(capacity)
        self._loans: list[weakref.ref] = []

    def lend(self) -> Events:
        # Through a memoryview, so that each later view keeps the loan alive and not just the memory.
        columns = [np.frombuffer(getattr(self._memory, name).data, dtype) for name, dtype in DTYPES.items()]
        self._loans = [weakref.ref(column) for column in columns]
        return Events(*columns)

    @property
    def in_use(self) -> bool:
        return any(loan() is not None for loan in self._loans)
