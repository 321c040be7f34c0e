import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# `tore cache` stands in for any command: its work is replaced by a signal at an exact place.
COMMAND = """
import os, signal, sys, threading, time
from pathlib import Path
from tore_core.atomic import atomic_output
from tore_studio.cli import cache
from tore_studio.cli.main import main

def send():
    os.kill(os.getpid(), getattr(signal, sys.argv[1]))
    time.sleep(0.01)

def in_a_finaliser():
    type("Doomed", (), {"__del__": lambda self: send()})()

def in_a_library_that_wraps_errors():
    try:
        send()
    except BaseException as error:
        raise RuntimeError from error

def in_llvm():
    import numba
    from numba.core.codegen import JITCodeLibrary

    JITCodeLibrary._object_compiled_hook = classmethod(lambda *_: send())  # LLVM calls it through ctypes
    numba.njit(lambda: 1)()

def in_llvm_on_another_thread():
    thread = threading.Thread(target=in_llvm)
    thread.start()
    thread.join()

def run(arguments):
    with atomic_output(Path("out")) as partial:
        partial.touch()
        globals()[sys.argv[2]]()

cache.run = run
signal.signal(signal.SIGHUP, getattr(signal, sys.argv[3]))
sys.exit(main(["cache"]))
"""


def run(folder, *words):
    return subprocess.run([sys.executable, "-c", COMMAND, *words], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "place"),
    [(name, "send") for name in ("SIGINT", "SIGTERM", "SIGHUP")]
    + [("SIGINT", place) for place in ("in_a_finaliser", "in_a_library_that_wraps_errors", "in_llvm")]
    + [("SIGHUP", "in_llvm_on_another_thread")],
)
def test_a_signal_cancels_wherever_it_lands(tmp_path, name, place):
    result = run(tmp_path, name, place, "SIG_DFL")
    assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (128 + signal.SIGINT, "Cancelled.\n", [])


def test_nohup_keeps_a_command_going(tmp_path):
    assert run(tmp_path, "SIGHUP", "send", "SIG_IGN").returncode == 0
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
