"""What is worked out from events is kept here, under one memory budget for the whole process."""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tore_core.errors import ParameterError

Value = TypeVar("Value")

CHECKPOINT_BYTES = 8  # per event: the most that one recording's checkpoints take on disk
TEMPORARY = "temporary-"  # how the names of folders begin that go with their cache
_SMALL = 1024  # bytes, for each entry, beside its value's `nbytes`
_UNCHECKED_BYTES = 1 << 18  # the budget is looked at each time that so much has been added
_IN_USE = 16
_MISSING: Any = object()
_clock = count(1)
_lock = threading.RLock()  # for the sets of caches
_caches: "weakref.WeakSet[Cache]" = weakref.WeakSet()
_unchecked = 0


def budget() -> int:
    """In bytes."""
    text = os.environ.get("TORE_MEMORY")
    try:
        return int(float(text) * 1e9) if text else _machine_bytes() // 4
    except (ValueError, OverflowError):
        raise ParameterError(f"TORE_MEMORY must be a number of gigabytes, not {text!r}.") from None


@cache
def _machine_bytes() -> int:
    import psutil

    return psutil.virtual_memory().total


@dataclass(slots=True)
class _Entry:
    value: Any
    used: int = 0
    size: int = 0

    def measure(self) -> int:
        self.size = getattr(self.value, "nbytes", 0) + _SMALL
        return self.size


class Cache:
    """Any thread may use it. Past the budget, the entries of any cache that were used longest ago are dropped.

    A value must not hold its recording, as that would hold a stream's dropped events.
    """

    def __init__(self, folder: Path | None = None, most: int | None = None) -> None:
        self.folder = folder  # for large values, when the events themselves are on disk
        self.fixed: dict[str, Any] = {}  # what could not be made again, and so is never dropped
        self.short_lived = False  # its recording is soon replaced, so checkpoints would not repay their making
        self._most = most
        self._entries: dict[Hashable, _Entry] = {}
        self._making: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self._swept = 0
        self._released: weakref.WeakValueDictionary | None = None  # found again while something else holds them
        self._family: weakref.WeakSet[Cache] | None = None

    def __reduce__(self) -> tuple:
        return Cache, (None, self._most)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Threads that ask for one key at once make it only once."""
        if (value := self.peek(key, _MISSING)) is _MISSING:
            try:
                with self._making.setdefault(key, threading.RLock()):
                    if (value := self.peek(key, _MISSING)) is _MISSING:
                        self.put(key, value := make())
            finally:
                self._making.pop(key, None)
        return value

    def peek(self, key: Hashable, default: Any = None) -> Any:
        if (entry := self._entries.get(key)) is not None:
            _use(entry)
            return entry.value
        if self._released is None or (value := self._released.get(key)) is None:
            return default
        self.put(key, value)
        return value

    def put(self, key: Hashable, value: Any) -> None:
        if not self._entries:
            with _lock:
                _caches.add(self)
        with self._lock:
            self._entries[key] = entry = _Entry(value, next(_clock))
            if self._most is not None and len(self._entries) > self._most:
                del self._entries[min(self._entries.items(), key=lambda item: item[1].used)[0]]
        _use(entry)

    def release(self, key: Hashable) -> None:
        """Keep its value only for as long as something else holds it."""
        with self._lock, suppress(KeyError, TypeError):  # not every type can be weakly held
            if self._released is None:
                self._released = weakref.WeakValueDictionary()
            self._released[key] = self._entries.pop(key).value

    def clear(self, which: Callable[[Any], bool] = lambda key: True) -> None:
        with self._lock:
            for held in (self._entries, self._released or {}):
                for key in filter(which, list(held)):
                    held.pop(key, None)

    def sweep(self) -> None:
        """Drop the entries that were not asked for since the last sweep."""
        with self._lock:
            self._entries = {key: entry for key, entry in self._entries.items() if entry.used > self._swept}
            self._swept = next(_clock)

    def child(self, folder_name: str | None = None) -> "Cache":
        """A new cache, for a filtered recording. Its folder stays between openings only if it is given a name."""
        child = Cache()
        with _lock:
            child._family = self._family = self._family or weakref.WeakSet([self])
            self._family.add(child)
        with suppress(OSError):  # its values are then kept in memory
            if self.folder and folder_name:
                (self.folder / folder_name).mkdir(exist_ok=True)
                child.folder = self.folder / folder_name
            elif self.folder:
                child.folder = Path(tempfile.mkdtemp(prefix=TEMPORARY, dir=self.folder))
                weakref.finalize(child, shutil.rmtree, child.folder, ignore_errors=True)
        return child

    def trim(self, limit: float) -> int:
        """Bring it and all its children within `limit` bytes. Returns the bytes left."""
        return _trim(self._family or [self], limit)


def _use(entry: _Entry) -> None:
    global _unchecked
    entry.used, before = next(_clock), entry.size
    if entry.measure() > before:
        _unchecked += entry.size - before
        if _unchecked > _UNCHECKED_BYTES:
            _unchecked = 0
            _trim(_caches, budget())


def _trim(caches: Iterable[Cache], limit: float) -> int:
    """The few objects that were used last stay, as a cursor or a denoiser's scores would be made again at once."""
    with _lock:
        caches = list(caches)
    held = [(entry, each, key) for each in caches for key, entry in each._entries.copy().items()]
    total = sum(entry.measure() for entry, _, _ in held)
    if total > limit:
        held.sort(key=lambda item: item[0].used)
        objects = [entry for entry, _, _ in held if not isinstance(entry.value, np.ndarray)]
        in_use = set(map(id, objects[-_IN_USE:]))
        for entry, each, key in held:
            if total > limit and id(entry) not in in_use:
                each.release(key)
                total -= entry.size
    return total
