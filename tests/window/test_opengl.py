import ctypes.util
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Mesa and an X server")

DRAW = """
import sys
import numpy as np
from PySide6.QtGui import QSurfaceFormat
from PySide6.QtWidgets import QApplication
from tests.window.driver import rgb
from tore_studio.window.shell.main_window import MainWindow

if sys.argv[2] == "es":
    format = QSurfaceFormat()
    format.setRenderableType(QSurfaceFormat.RenderableType.OpenGLES)
    QSurfaceFormat.setDefaultFormat(format)
application = QApplication([])
sys.excepthook = lambda *error: (sys.__excepthook__(*error), __import__("os")._exit(1))
window = MainWindow()
window.show()
window.viewer.set(panels=())
window.panel_actions.add("surface")
window.opener.open([sys.argv[1]])
canvas = window.board.frames[window.viewer.selection.id].canvas
while not (window.viewer.sources and window.idle and canvas.picture):
    application.processEvents()
    window.thread().msleep(10)
print(getattr(canvas.picture.content, "text", None) or (np.ptp(rgb(canvas.grab().toImage()), axis=2) > 80).sum())
window.close_without_asking()
"""


@pytest.fixture
def mesh(qapp, bar_file, tmp_path):
    """The mesh's sentence, or its count of coloured pixels, in a process of its own."""

    def draw(default, **environment):
        environment = os.environ | environment | {"TORE_CONFIG_DIR": str(tmp_path)}
        command = [sys.executable, "-c", DRAW, bar_file, default]
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    return draw


def test_a_mesh_is_drawn_where_qt_would_choose_opengl_es(mesh):
    assert int(mesh("es", QT_XCB_GL_INTEGRATION="xcb_egl")) > 1000


@pytest.mark.parametrize("library", ["no-such-library.so", ctypes.util.find_library("m")])
def test_a_library_that_cannot_draw_gets_the_sentence(mesh, library):
    assert "needs OpenGL 2.1" in mesh("desktop", VISPY_GL_LIB=library)
