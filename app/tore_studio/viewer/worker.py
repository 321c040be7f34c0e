"""A worker thread on which a new request replaces the waiting one, and every finished one is delivered."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError


class LatestWorker(QObject):
    """Any thread may `submit`. Results arrive on the UI thread; bad input arrives as its ToreError, in their place."""

    crashed = Signal(object)  # an exception that is no fault of the input
    _finished = Signal(object, object)

    def __init__(self, name: str, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._waiting: dict[Hashable, tuple[Callable[[], Any], Callable[[Any], object]]] = {}
        self._wake = threading.Condition()
        self._undelivered = 0
        self._clean_up: Callable[[], object] | None = None
        self._finished.connect(self._deliver)
        self._thread = threading.Thread(target=self._run, name=f"tore-{name}", daemon=True)
        self._thread.start()

    @property
    def idle(self) -> bool:
        with self._wake:
            return not (self._waiting or self._undelivered)

    def submit(self, key: Hashable, work: Callable[[], Any], done: Callable[[Any], object]) -> None:
        """Requests with different keys take turns."""
        with self._wake:
            self._waiting[key] = work, done
            self._wake.notify()

    def close(self, clean_up: Callable[[], object] = lambda: None) -> None:
        """Finish the work in hand, and run `clean_up` on the thread."""
        with self._wake:
            self._clean_up = clean_up
            self._wake.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or self._clean_up)
                if self._clean_up:
                    self._waiting.clear()
                    break
                work, done = self._waiting.pop(next(iter(self._waiting)))
                self._undelivered += 1
            try:
                self._finished.emit(done, [work()])
            except ToreError as error:
                self._finished.emit(done, [error])
            except Exception as error:
                self._finished.emit(self.crashed.emit, [error])
            del work, done
        self._clean_up()

    def _deliver(self, done: Callable[[Any], object], result: list) -> None:
        """The result travels in a list, which Qt passes by reference; it would try to convert a dict."""
        with self._wake:
            self._undelivered -= 1
        if self._clean_up is None:
            done(result[0])
