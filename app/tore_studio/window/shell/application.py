"""Starts the application."""

import signal
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from tore_studio.document.workspace import DEMO, Denoising
from tore_studio.drawing.paint import font
from tore_studio.signals import ending_signals
from tore_studio.window.dialogs import help
from tore_studio.window.dialogs import models as model_dialogs
from tore_studio.window.shell.main_window import Window
from tore_studio.window.sidebar.denoise_tab import denoise_everywhere


def configure(application: QApplication) -> None:
    application.setApplicationName("TORE Studio")
    application.setDesktopFileName("tore-studio")
    application.setWindowIcon(QIcon(str(files("tore_studio.resources") / "icon.svg")))
    application.setStyle("Fusion")
    application.setFont(font(12))
    sys.setswitchinterval(0.001)  # the UI thread gets the interpreter back sooner from a worker


def launch(
    locations: Sequence[str],
    options: dict[str, Any],
    models: Sequence[Path],
    cameras: dict[str, Any],
    denoise: str | None,
) -> int:
    application = QApplication(["tore"])
    configure(application)
    window = Window()
    report_errors_in(window)
    start(window, locations, options)
    studio = window.studio

    def apply_options() -> None:
        if denoise:
            studio.edit(lambda workspace: denoise_everywhere(replace(workspace, denoising=Denoising(denoise)), True))
        studio.set(**cameras)
        for model in models:
            model_dialogs.load_model(studio, model)

    for job in studio.jobs:
        job.ended.connect(apply_options)
    window.show()
    for number in ending_signals():  # the collector's timer gives Python the chance to handle them
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.leave))
    return application.exec()


def start(window: Window, locations: Sequence[str], options: dict[str, Any]) -> None:
    """Open what was asked for, or the demo, and offer the last workspace if it is about the same or nothing was."""
    window.opener.open(locations or [DEMO], options)
    last = window.preferences.stored(window.preferences.last_file)
    if last is not None:
        path = Path(last.inputs[0].location)
        if path.exists() and (not locations or path == Path(locations[0]).absolute()):
            window.notices.tell(
                f"Last time you were looking at {path.name}.", "Continue there (Ctrl+L)", window.continue_last
            )


def report_errors_in(window: Window) -> None:
    """One dialog for each place that fails: an error in every frame must not bury the window."""
    seen: set[tuple] = set()

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        place = (kind, *((frame.filename, frame.lineno) for frame in traceback.extract_tb(trace)[-1:]))
        if place not in seen:
            seen.add(place)
            traceback.print_exception(error)
            QTimer.singleShot(0, window, lambda: help.error_dialog(window, error).show())

    sys.excepthook = hook
