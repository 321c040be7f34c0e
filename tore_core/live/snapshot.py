"""A stream as it stood at one moment."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, TypeVar

from tore_core.recording.recording import Recording

Value = TypeVar("Value")
_MOST_SETTINGS = 3


class Lasting:
    """What is kept from one snapshot to the next. It must not hold a snapshot, which would hold the ring's memory."""

    def __init__(self) -> None:
        self._values: dict[str, dict[Hashable, Any]] = {}
        self._lock = threading.RLock()

    def get(self, name: str, settings: Hashable, make: Callable[[], Value]) -> Value:
        """Of each name, the values for the few settings that were used last stay."""
        with self._lock:
            values = self._values.setdefault(name, {})
            values[settings] = values.pop(settings) if settings in values else make()
            for stale in list(values)[:-_MOST_SETTINGS]:
                del values[stale]
            return values[settings]


@dataclass(eq=False, repr=False)
class Snapshot(Recording):
    origin: int = 0  # the time of the stream's first event, which may since have been dropped
    dropped: int = 0  # how many events came before position 0
    capacity: int = 0  # the most events that any snapshot of the stream holds
    arrival: float = 0.0  # `time.monotonic()` when its newest event reached this program
    lasting: Lasting = field(default_factory=Lasting)

    def __reduce__(self) -> tuple:
        return partial(Recording, **{each.name: getattr(self, each.name) for each in fields(Recording)}), ()
