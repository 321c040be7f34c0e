"""Runs models beside the frames, which show their latest results meanwhile."""

from collections.abc import Callable, Hashable
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError
from tore_studio.viewer.worker import Latest


class Models(QObject):
    """`latest` and `sweep` are for the frames' thread."""

    caught_up = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.worker = Latest("models", self)
        self._asked: dict[Hashable, tuple[Hashable, int]] = {}
        self._results: dict[Hashable, tuple[Hashable, int, Any]] = {}
        self._wanted: set[Hashable] = set()
        self._time: int | None = None

    def latest(self, slot: Hashable, version: Hashable, t: int, work: Callable[[int], Any]) -> tuple[Any, int, bool]:
        def run() -> None:
            try:
                self._results[slot] = version, t, work(t)
            except ToreError as error:
                self._results[slot] = version, t, error

        self._wanted.add(slot)
        had_version, had_t, value = self._results.get(slot, (None, t, None))
        if self._asked.get(slot) != (version, t):
            self._asked[slot] = version, t
            self.worker.submit(slot, run, lambda _: self.caught_up.emit())
        if isinstance(value, ToreError):
            if had_version == version:
                raise value.with_traceback(None)
            value = None
        return value, had_t, (had_version, had_t) == (version, t)

    def sweep(self, time: int) -> None:
        """After each frame: forget the results that no panel wants. Only at a new time do they all ask again."""
        if time == self._time:
            return
        self._time = time
        for slot in {*self._asked, *self._results} - self._wanted:
            self._asked.pop(slot, None)
            self._results.pop(slot, None)
        self._wanted = set()
