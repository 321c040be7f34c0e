"""Starts the application."""

import signal
import sys
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from tore_core.pipeline.specs import DEMO
from tore_studio.drawing.paint import font
from tore_studio.signals import ending_signals
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.style import OURS
from tore_studio.window.shell.main_window import MainWindow


def configure(application: QApplication) -> None:
    """For an application that has no other windows than ours."""
    application.setProperty(OURS, True)
    application.setApplicationName("TORE Studio")
    application.setDesktopFileName("tore-studio")
    application.setWindowIcon(QIcon(str(files("tore_studio.resources") / "icon.svg")))
    application.setStyle("Fusion")
    application.setFont(font(12))


def tune_interpreter() -> GarbageCollector:
    """For a process that is ours. Keep the result, which collects garbage on the UI thread, between frames."""
    sys.setswitchinterval(0.001)  # the UI thread gets the interpreter back sooner from a worker
    collector = GarbageCollector(interval=1)
    collector.timer.setInterval(250)
    collector.threshold = 700, 10, 24  # a full collection takes several frames' time, so about once a minute
    return collector


def launch(locations: Sequence[str], options: dict[str, Any], then: Callable[[ViewerModel], object]) -> int:
    """`then` runs once the opening has ended."""
    application = QApplication(["tore"])
    configure(application)
    _collector = tune_interpreter()
    window = MainWindow()
    viewer = window.viewer
    sys.excepthook = lambda _, error, __: viewer.failed.emit(error)
    window.closed.connect(lambda: setattr(sys, "excepthook", sys.__excepthook__))
    start(window, locations, options)
    _after_jobs(viewer, then)
    window.show()
    for number in ending_signals():  # the collector's timer gives Python the chance to handle them
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close_without_asking))
    return application.exec()


def _after_jobs(viewer: ViewerModel, then: Callable[[ViewerModel], object]) -> None:
    """Listing a data set leads on to opening a sample."""
    for job in viewer.jobs[:1]:
        job.ended.connect(lambda: _after_jobs(viewer, then) if viewer.jobs else viewer.attempt(then, viewer))


def start(window: MainWindow, locations: Sequence[str], options: dict[str, Any]) -> None:
    """Open what was asked for, or the demo, and offer the last workspace if it is about the same or nothing was."""
    window.viewer.attempt(window.opener.open, locations or [DEMO], options)
    last = window.preferences.stored(window.preferences.last_file)
    if last is not None:
        path = Path(last.inputs[0].location)
        if path.exists() and (not locations or path == Path(locations[0]).absolute()):
            window.notices.tell(
                f"Last time you were looking at {path.name}.", "Continue there (Ctrl+L)", window.continue_last
            )
