"""Ctrl-C, SIGTERM and a closed terminal end a command promptly, and leave no partial output."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, NoReturn

from tore_core.scratch import remove_open
from tore_studio.signals import ending_signals

CANCELLED = 130

# An exception raised inside the compiler or an import is swallowed, becomes another error, or leaves LLVM to crash.
_CANNOT_UNWIND = ("numba.", "llvmlite.", "importlib._bootstrap")


@contextmanager
def cancellable() -> Iterator[None]:
    """Each ending signal raises KeyboardInterrupt where that is safe, and otherwise ends the process there and then."""
    owner, asked, other_hook = os.getpid(), False, sys.unraisablehook

    def cancel(number: int, frame: FrameType | None) -> None:
        nonlocal asked
        if os.getpid() != owner:  # a forked worker, whose parent clears up
            os._exit(0)
        if asked or any(map(_cannot_unwind, sys._current_frames().values())):
            _end_now()
        asked = True
        raise KeyboardInterrupt

    def unraisable(report: Any) -> None:
        if isinstance(report.exc_value, KeyboardInterrupt):  # it was raised in a finaliser or a callback
            _end_now()
        other_hook(report)

    handlers = {number: signal.signal(number, cancel) for number in ending_signals()}
    sys.unraisablehook = unraisable
    try:
        yield
    except Exception as error:
        if asked:  # a library made its own error of the interruption
            raise KeyboardInterrupt from error
        raise
    finally:
        sys.unraisablehook = other_hook
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _cannot_unwind(frame: FrameType | None) -> bool:
    while frame and not str(frame.f_globals.get("__name__")).startswith(_CANNOT_UNWIND):
        frame = frame.f_back
    return frame is not None


def _end_now() -> NoReturn:
    for number in ending_signals():
        with suppress(ValueError):  # only the main thread may
            signal.signal(number, signal.SIG_IGN)
    remove_open()
    with suppress(OSError, RuntimeError, ValueError, AttributeError):  # closed, absent, or interrupted in mid-write
        sys.stdout.flush()
    with suppress(OSError):
        os.write(2, b"\n" * os.isatty(2) + b"Cancelled.\n")
    os._exit(CANCELLED)
