"""Results kept for as long as frames go on asking for them."""

from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    def __init__(self) -> None:
        self._values: dict[tuple, Any] = {}
        self._used: set[tuple] = set()

    def get(self, key: tuple, work: Callable[[], Value], keep: Callable[[Value], bool] = lambda _: True) -> Value:
        self._used.add(key)
        if key in self._values:
            return self._values[key]
        value = work()
        if keep(value):
            self._values[key] = value
        return value

    def sweep(self) -> None:
        """At the end of a frame: drop what it did not use."""
        self.clear(lambda key: key not in self._used)
        self._used = set()

    def clear(self, which: Callable[[tuple], bool]) -> None:
        self._values = {key: value for key, value in self._values.items() if not which(key)}
