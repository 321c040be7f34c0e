"""Works out what a lane of the timeline shows, in short steps that give way to playback."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from tore_core.errors import ToreError
from tore_studio.viewer.player import Player
from tore_studio.viewer.worker import LatestWorker

_REST = 9  # while playing, a step is followed by a wait of so many times its length

Steps = Iterator[Any]  # ever better results


class Sampler(QObject):
    """The first step runs with the other analyses and must be quick. Later ones run on `worker`."""

    changed = Signal()

    def __init__(self, player: Player, worker: LatestWorker) -> None:
        super().__init__(player.viewer)
        self.player, self._worker = player, worker
        self.found: Any = None  # the last result, which may be a ToreError
        self._asked: partial[Steps] | None = None
        self._number = self._shown = 0

    def ask(self, measure: "partial[Steps] | None", again: bool = False) -> None:
        """Nothing is done if it is the same function with equal arguments. None forgets the result."""
        if again or _call(measure) != _call(self._asked):
            self._asked, self._number = measure, self._number + 1
            if measure is None:
                self._shown, self.found = self._number, None
                self.changed.emit()
            else:
                self._step(self.player.viewer.analysis, self._number, measure())

    def _step(self, worker: LatestWorker, number: int, steps: Steps) -> None:
        def work() -> tuple[Any, float]:
            began = time.perf_counter()
            return next(steps, None), time.perf_counter() - began

        if number == self._number:
            worker.submit(self, work, partial(self._receive, number, partial(self._step, self._worker, number, steps)))

    def _receive(self, number: int, go_on: Callable[[], None], outcome: tuple[Any, float] | ToreError) -> None:
        found, seconds = (outcome, 0.0) if isinstance(outcome, ToreError) else outcome
        if found is None or number < self._shown:
            return
        if found is not self.found:  # an earlier request's is shown too, or nothing would be during a drag
            self._shown, self.found = number, found
            self.changed.emit()
        if self.player.playback.direction or self.player.playback.live:
            QTimer.singleShot(round(1000 * _REST * seconds), self, go_on)
        else:
            go_on()


def _call(measure: "partial[Steps] | None") -> object:
    return measure and (measure.func, measure.args)
