"""Scripts run in processes of their own, as a process has one Qt application for good."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).resolve().parents[2]
# `bar.npz` is in the working folder.
PRELUDE = """
import numpy as np, tore_core as tc, tore_studio as ts
from pytest import raises
from tests.bar import ORIGIN
rec = tc.open("bar.npz")
def where(pixels, colour):
    return np.argwhere((np.abs(pixels[..., :3].astype(int) - list(bytes.fromhex(colour))) < 4).all(2))
"""


def no_display():
    hidden = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "QT_API", "EGL_PLATFORM"
    return {name: value for name, value in os.environ.items() if name not in hidden} | {"PYTHONPATH": str(ROOT)}


@contextmanager
def display():
    """An environment with a display, and with settings of its own."""
    with tempfile.TemporaryDirectory() as settings:
        environment = no_display() | {"TORE_CONFIG_DIR": settings}
        if sys.platform != "linux":
            yield environment
            return
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                yield environment | {"DISPLAY": f":{server.stdout.readline().strip()}"}
            finally:
                server.terminate()


def run_script(code, environment, quiet=True):
    command = [sys.executable, "-X", "faulthandler", "-c", dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=280)
    assert done.returncode == 0 and not (quiet and done.stderr), done.stderr
    return done.stdout
