"""Reads and classifies a catalogue's samples behind the list: those in sight first, and giving way to the panels."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from PySide6.QtCore import QObject, Signal

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.predictions import NOT_YET, Predictions
from tore_core.errors import ToreError
from tore_studio.viewer.job import Cancelled
from tore_studio.viewer.worker import LatestWorker

_TURN_SECONDS = 0.1
_TURN_ROWS = 256
_JUDGING_SHARE = 0.05  # of the time
_QUIET_SECONDS = 0.08  # after the user has done something
_MOST_WAITED = 0.25  # so that it goes on, slowly, while the panels play


class Survey(QObject):
    advanced = Signal(bool)  # whether the samples were judged anew
    refused = Signal(str)  # the model cannot be used

    def __init__(self, parent: QObject, catalogue: Catalogue, worker: LatestWorker, busy: Callable[[], bool]) -> None:
        super().__init__(parent)
        self.catalogue, self._worker, self._busy = catalogue, worker, busy
        self.predictions: Predictions | None = None
        self.in_sight: Sequence[int] = ()
        self.shown = np.arange(len(catalogue))
        self.finished = False  # with the facts
        self._again: list[range] | None = None  # to be read with what the others settle
        self._stopped = False
        self._quiet_until = self._judge_at = 0.0

    def resume(self) -> None:
        if not self._stopped:
            self._worker.submit("survey", self._turn, self._taken)

    def hold(self) -> None:
        """Leave the interpreter to the UI thread for a moment."""
        self._quiet_until = time.monotonic() + _QUIET_SECONDS

    def stop(self) -> None:
        self._stopped = True

    def check(self, _: float = 0) -> None:
        """The `progress` of any work on this data set."""
        if self._stopped:
            raise Cancelled

    def _give_way(self, _: float = 0) -> None:
        until = time.monotonic() + _MOST_WAITED
        while (now := time.monotonic()) < until and (now < self._quiet_until or self._busy()) and not self._stopped:
            time.sleep(0.01)
        self.check()

    def _taken(self, outcome: tuple[bool, bool] | ToreError | None) -> None:
        if self._stopped:
            return
        if isinstance(outcome, ToreError):
            self.refused.emit(str(outcome))
        elif outcome:
            more, judged = outcome
            self.advanced.emit(judged)
            if more:
                self.resume()

    def _turn(self) -> tuple[bool, bool] | None:
        """On the worker's thread. Whether there is more to do, and whether the samples were judged."""
        with suppress(Cancelled):
            catalogue, predictions = self.catalogue, self.predictions
            if not self.finished:
                self._read(~catalogue.measures["read"], catalogue.read)
                if catalogue.measures["read"].all():
                    self._settle(predictions)
            if predictions:
                self._read(predictions.answers == NOT_YET, predictions.read)
            more = not self.finished or bool(predictions and (predictions.answers == NOT_YET).any())
            if judging := not more or time.monotonic() > self._judge_at:
                began = time.thread_time()
                catalogue.judge()
                self._judge_at = time.monotonic() + max((time.thread_time() - began) / _JUDGING_SHARE, 0.3)
            return more, judging
        return None

    def _read(self, due: np.ndarray, read: Callable[[range, Callable[[float], object]], object]) -> None:
        until, shown = time.monotonic() + _TURN_SECONDS, self.shown
        for row in (
            *self.in_sight,
            *shown[due[shown]][:_TURN_ROWS].tolist(),
            *np.flatnonzero(due)[:_TURN_ROWS].tolist(),
        ):
            if due[row]:
                self._give_way()
                read(rows := self.catalogue.rows_of(row), self._give_way)
                due[rows.start : rows.stop] = False
                if time.monotonic() > until:
                    return

    def _settle(self, predictions: Predictions | None) -> None:
        until = time.monotonic() + _TURN_SECONDS
        self._again = self.catalogue.settle() if self._again is None else self._again
        while self._again and time.monotonic() < until:
            self.catalogue.read(rows := self._again.pop(), self._give_way)
            if predictions:
                predictions.answers[rows.start : rows.stop] = NOT_YET
        self.finished = not self._again
