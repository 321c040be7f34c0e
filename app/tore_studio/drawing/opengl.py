"""An OpenGL context with no window. The 3D views draw into it on a worker thread, and Qt shows the pixels."""

import os
import sys
from typing import Any

from PySide6.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext, QSurfaceFormat

from tore_core.errors import ToreError

_ADVICE = "install libgl1, libegl1 and libgl1-mesa-dri" if sys.platform == "linux" else "update the graphics driver"


class NoOpenGL(ToreError):
    def __init__(self) -> None:
        super().__init__(f"This 3D view needs OpenGL 2.1, which is not usable here: {_ADVICE}.")


class Context:
    """Made on the UI thread; after that one thread uses it."""

    def __init__(self) -> None:
        self._surface: QOffscreenSurface | None = None
        self._context: Any = None
        if QGuiApplication.platformName() != "offscreen":  # that platform has no OpenGL of its own
            self._surface = QOffscreenSurface()
            self._surface.setFormat(_desktop_format())
            self._surface.create()

    def make_current(self) -> None:
        if self._surface is None:
            self._context = self._context or _egl_canvas()
            self._context.set_current()
            return
        if self._context is None:
            self._context = QOpenGLContext()
            self._context.setFormat(_desktop_format())
            self._context.create()
        usable = (
            self._context.isValid() and not self._context.isOpenGLES() and self._context.format().version() >= (2, 1)
        )
        if not (usable and self._context.makeCurrent(self._surface)):
            raise NoOpenGL

    def release(self) -> None:
        """On the thread that used it."""
        if self._surface is not None and self._context is not None:
            self._context.doneCurrent()
            self._context = None


def _desktop_format() -> QSurfaceFormat:
    """Left to itself, Qt takes OpenGL ES on some systems, where the shaders do not compile."""
    format = QSurfaceFormat()
    format.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
    return format


def _egl_canvas() -> Any:
    os.environ.setdefault("EGL_PLATFORM", "surfaceless")
    try:
        from vispy import app

        return app.Canvas(size=(1, 1), app="egl", show=False)
    except (RuntimeError, OSError, ImportError, IndexError) as error:
        raise NoOpenGL from error
