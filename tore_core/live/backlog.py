"""Hands work from one thread to another."""

import threading
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """A queue that is bounded in bytes and emptied all at once, so that a taker who falls behind gets larger runs."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.bytes = 0
        self._items: list[Item] = []
        self._closed = False
        self._changed = threading.Condition()

    def put(self, item: Item, size: int) -> None:
        """Waits while it is full. Once it is closed, the item is ignored."""
        with self._changed:
            self._changed.wait_for(lambda: self.bytes < self.limit or self._closed)
            if not self._closed:
                self._items.append(item)
                self.bytes += size
                self._changed.notify_all()

    def take(self, timeout: float, least: int = 0) -> tuple[list[Item], bool]:
        """All there is, once that is `least` bytes or the time is up, and whether it is the last."""
        with self._changed:
            self._changed.wait_for(lambda: (self._items and self.bytes >= least) or self._closed, timeout)
            items, self._items, self.bytes = self._items, [], 0
            self._changed.notify_all()
            return items, self._closed

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
