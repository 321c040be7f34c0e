import pytest

from tests.window.conftest import qapp  # noqa: F401 - a process has one application
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.document.workspace import Input, Workspace
from tore_studio.drawing.drawer import Drawer
from tore_studio.viewer import views
from tore_studio.viewer.figures.figure import FigureExport


@pytest.fixture
def drawer(qapp):  # noqa: F811
    yield (made := Drawer())
    made.close()


@pytest.fixture
def opened(bar_file):
    """A workspace and its sources. The times count from the start."""

    def open(names=(), at=(203_000,), files=(), preset=None, vary=None, **style):
        workspace = views.on_recordings(Workspace(), [Input(str(each)) for each in (bar_file, *files)])
        workspace, sources = views.read(views.Layout(names, preset, vary=vary, style=style).applied(workspace))
        return views.at_times(
            workspace, sources, [sources[0].recording.start + each for each in at], bool(vary)
        ), sources

    return open


@pytest.fixture
def draw(opened, drawer):
    return lambda *given, **more: FigureExport(*opened(*given, **more), drawer).figure(Evaluator())
