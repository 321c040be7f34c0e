"""Long work on a thread of its own, with progress and cancelling."""

import threading
import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError

_REPORT_SECONDS = 0.05


class Cancelled(BaseException):
    """Not an Exception, so that no reader takes it for damage."""


class Job(QObject):
    """`work(job)` calls `job.progress` now and then. It then succeeds, fails or is cancelled, and ends."""

    advanced = Signal(float)
    explained = Signal(str)  # why it is waiting
    offered = Signal(object)  # something usable before the end
    ended = Signal()
    succeeded = Signal(object)
    failed = Signal(object)  # a ToreError
    cancelled = Signal()
    crashed = Signal(object)  # an exception that is no fault of the input; it counts as cancelled too
    _over = Signal(object)

    def __init__(self, title: str, work: Callable[["Job"], Any], writes: bool = False) -> None:
        super().__init__()
        self.title, self.writes = title, writes
        self._work = work
        self._stop = threading.Event()
        self._reported = 0.0
        self._over.connect(self._conclude)

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name="tore-job", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        self._stop.set()

    def wait(self) -> None:
        self._thread.join()

    def check(self) -> None:
        if self.stopping:
            raise Cancelled

    def progress(self, fraction: float) -> None:
        self.check()
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            self._reported = time.monotonic()
            self.advanced.emit(fraction)

    def waiting(self, sentence: str) -> None:
        """In place of `progress`, while there is none to report."""
        self.check()
        self.explained.emit(sentence)

    def _run(self) -> None:
        try:
            self._over.emit([self._work(self)])
        except MemoryError:
            self._over.emit(ToreError("There is not enough memory for this: choose a shorter range or a smaller size."))
        except (Cancelled, Exception) as error:
            self._over.emit(error)

    def _conclude(self, outcome: list | BaseException) -> None:
        if isinstance(outcome, list):
            self.succeeded.emit(outcome[0])
        elif isinstance(outcome, ToreError):
            self.failed.emit(outcome)
        else:
            self.cancelled.emit()
            if not isinstance(outcome, Cancelled):
                self.crashed.emit(outcome)
        self.ended.emit()
        self.deleteLater()  # its connections hold it, and with it whatever its work holds
