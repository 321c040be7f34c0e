"""Puts back the environment variables that libraries set as they load."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_SET_BY_LIBRARIES = ("EGL_PLATFORM", "QT_API", "PYSIDE6_OPTION_PYTHON_ENUM")


@contextmanager
def environment_kept() -> Iterator[None]:
    before = {name: os.environ.get(name) for name in _SET_BY_LIBRARIES}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
