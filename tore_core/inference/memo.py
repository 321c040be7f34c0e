"""Remembers a function of time, within a bound."""

from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Safe from several threads, which at worst work out a value twice.

    Unlike `lru_cache` on a method, it makes no reference cycle, so a recording is freed with its last user.
    """

    def __init__(self, size: int = 20_000) -> None:
        self._size = size
        self._new: dict[int, Value] = {}
        self._old: dict[int, Value] = {}

    def get(self, t: int, compute: Callable[[int], Value]) -> Value:
        value = self._new.get(t, self._old.get(t))
        if value is None:
            value = compute(t)
        if len(self._new) >= self._size:
            self._old, self._new = self._new, {}
        self._new[t] = value
        return value
