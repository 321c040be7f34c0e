"""Runs Qt inside someone else's Python process, and leaves that process as it found it."""

import locale
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from PySide6.QtCore import QCoreApplication, QEventLoop, QThread, QTimer, qInstallMessageHandler
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication

from tore_core.errors import ToreError

_NO_DISPLAY = "There is no display for the window{}: run this on a desktop, or draw with ts.figure."
_NO_EVENT_LOOP = None, "inline", "ipympl", "nbagg", "notebook", "webagg", "widget"  # the names are Matplotlib's
_own: QApplication | None = None
_lacking: str | None = None  # why that has no display


def start_for_figures() -> None:
    """On the display if there is one: a process has one application for good, and a window may follow."""
    if QCoreApplication.instance() is None:
        _start()
    if not isinstance(QCoreApplication.instance(), QGuiApplication):
        raise ToreError("This program's QCoreApplication cannot draw: make it a QApplication.")


def start_for_windows() -> QApplication | None:
    """Returns the application if it was made here, and so is ours to style."""
    if QCoreApplication.instance() is None and not _platforms():
        raise ToreError(_NO_DISPLAY.format(""))
    start_for_figures()
    if _lacking is not None:
        raise ToreError(_NO_DISPLAY.format(_lacking))
    if not isinstance(QCoreApplication.instance(), QApplication):
        raise ToreError("This program's QGuiApplication cannot show widgets: make it a QApplication.")
    check_thread()
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and getattr(shell, "active_eventloop", "") in _NO_EVENT_LOOP:
        with suppress(NotImplementedError):  # a bare shell, which never waits for input
            shell.enable_gui("qt")  # it then runs Qt's events while it waits for input
            _keep_kernel_awake()
    return _own


def _keep_kernel_awake() -> None:
    """ipykernel can enter Qt's loop with a cell taken but not yet run, and then waits there until another comes."""
    if loop := getattr(QCoreApplication.instance(), "qt_event_loop", None):
        timer = QTimer(loop)
        timer.timeout.connect(loop.quit)  # the kernel runs what it has, and comes back
        timer.start(250)


def check_thread() -> None:
    if not QThread.isMainThread():
        raise ToreError("A window can be used only from the main thread: call this there.")


def at_exit(close: Callable[[], object]) -> None:
    """`atexit` would be too late: by then the threads that own OpenGL have been stopped."""
    threading._register_atexit(close)  # type: ignore[attr-defined]


def run_until(done: Callable[[], object], timeout: float | None = None, interval: int = 4) -> None:
    """Run Qt's events, and ask `done` every `interval` ms."""
    began, loop, timer = time.monotonic(), QEventLoop(), QTimer(interval=interval)
    timer.timeout.connect(loop.quit)
    timer.start()
    try:
        while True:
            with _interrupts_deferred():
                loop.exec()
            if done():
                return
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"The window was not ready after {timeout:g} s.")
    finally:
        timer.stop()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Raised inside a slot, KeyboardInterrupt would be printed and lost, and leave the slot's work half done."""
    handler, caught = signal.getsignal(signal.SIGINT), list[Any]()
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if caught:
        handler(*caught[0])


def _platforms() -> list[str]:
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return chosen.split(";")
    if sys.platform != "linux":
        return ["windows" if sys.platform == "win32" else "cocoa"]
    return [name for name, variable in (("wayland", "WAYLAND_DISPLAY"), ("xcb", "DISPLAY")) if os.environ.get(variable)]


def _start() -> None:
    """Qt aborts the process if none of its platforms starts, so the last that it tries is one that always does."""
    global _own, _lacking
    wanted, language = _platforms(), locale.setlocale(locale.LC_ALL)
    handler = qInstallMessageHandler(lambda *_: None)
    try:
        _own = QApplication(["tore", "-platform", ";".join([*wanted, "offscreen"])])
    finally:
        qInstallMessageHandler(handler)
        locale.setlocale(locale.LC_ALL, language)  # Qt sets it from the environment
    if _own.platformName() == "offscreen" and not any(name.startswith("offscreen") for name in wanted):
        _lacking = f" (Qt could not start {' or '.join(wanted)}, or lacks a system library)" if wanted else ""
