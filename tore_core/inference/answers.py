"""Remembers what a model has said of a recording."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from tore_core.recording.cache import Cache
from tore_core.recording.recording import Recording

Value = TypeVar("Value")
MOST_ANSWERS = 4096


class Answers:
    """For answers that depend only on `key` and the events before their time. None may hold the recording.

    They pass from one snapshot to the next, except those that events yet to come could change.
    """

    def __init__(self, recording: Recording, key: Hashable) -> None:
        self._final = recording.cache.get(("answers", key), partial(Cache, most=MOST_ANSWERS))
        self._provisional = self._final if recording.complete else Cache(most=MOST_ANSWERS)
        self._settled = recording.end - recording.reach.ahead

    def get(self, t: int, compute: Callable[[int], Value]) -> Value:
        return self._kept(t).get(t, partial(compute, t))

    def peek(self, t: int) -> Any:
        """None unless it is known already."""
        return self._kept(t).peek(t)

    def _kept(self, t: int) -> Cache:
        return self._final if t < self._settled else self._provisional
