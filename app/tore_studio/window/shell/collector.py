"""Collects Python's cyclic garbage on the UI thread only."""

import gc

from PySide6.QtCore import QObject, QTimer


class Collector(QTimer):
    """Left to itself, the collector runs on whichever thread allocates, and would destroy Qt's objects there."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=250)
        self.timeout.connect(self._collect)
        gc.disable()
        self.start()

    def close(self) -> None:
        self.stop()
        gc.collect()
        gc.enable()

    def _collect(self) -> None:
        """A full collection takes several frames' time, so it is kept for about once a minute."""
        young, middle, old = gc.get_count()
        if young > 700:
            gc.collect(0 if middle < 10 else 1 if old < 24 else 2)
