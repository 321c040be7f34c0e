"""The real window, on a display of its own."""

import os
import shutil
import subprocess
import sys
import threading
from functools import cache

import pytest
from PySide6.QtWidgets import QApplication, QDialog

from tests.window.driver import Driver


@pytest.fixture(scope="session")
def qapp():
    return _application()


@cache  # other folders import the fixture, and a process has one application
def _application():
    """Qt's offscreen platform would leave the 3D views blank, so Linux gets an X server."""
    server = None
    if sys.platform == "linux":
        if not shutil.which("Xvfb"):
            pytest.fail("the window's tests need Xvfb: run .ci/run, or install the packages that the README lists")
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-terminate"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        with server.stdout:
            os.environ.update(DISPLAY=f":{server.stdout.readline().strip()}", QT_QPA_PLATFORM="xcb")
    from tore_studio.window.shell.application import configure

    application = QApplication(["tore"])
    configure(application)
    application.server = server  # it ends by itself when this process does
    return application


@pytest.fixture
def start(qtbot, tmp_path, monkeypatch):
    """Opens windows, and checks afterwards that closing them leaves no thread behind."""
    monkeypatch.setenv("TORE_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setattr("platformdirs.user_documents_path", lambda: tmp_path / "Documents")
    drivers = []

    def opened(*locations, **options):
        drivers.append(Driver(qtbot, **options))
        if locations:
            drivers[-1].open(*locations)
        return drivers[-1]

    yield opened
    for driver in (each for each in drivers if not each.assembly.closed):
        for dialog in driver.window.findChildren(QDialog):
            dialog.reject()
        driver.window.close_without_asking()
    qtbot.wait(10)
    names = (
        "frames",
        "denoised-frames",
        "models",
        "analysis",
        "preparer",
        "curves",
        "steps",
        "filters",
        "figure",
        "job",
        "capture",
        "survey",
        "thumbnails",
    )
    assert not {f"tore-{name}" for name in names} & {thread.name for thread in threading.enumerate()}
    assert not [error for driver in drivers for error in driver.errors]


@pytest.fixture
def app(start, bar_file):
    return start(bar_file)
