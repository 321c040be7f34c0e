"""A viewer with no widgets."""

import pytest

from tests.window.conftest import qapp  # noqa: F401 - a process has one application
from tore_studio.document import arrange
from tore_studio.document.workspace import Workspace
from tore_studio.panels import editing
from tore_studio.viewer.assembly import Assembly


class Headless(Assembly):
    def __init__(self, qtbot):
        super().__init__(Workspace())
        self.qtbot, self.errors = qtbot, []
        for signal in (self.viewer.failed, self.viewer.refused, self.opener.failed):
            signal.connect(self.errors.append)
        self.opener.costly.connect(lambda verb, lost, savable, go_on: go_on())

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=180_000)

    def settle(self):
        for _ in range(2):
            self.qtbot.wait(5)
            self.until(lambda: self.idle)

    def open(self, *locations):
        self.opener.open([str(each) for each in locations])
        self.settle()

    def go(self, time):
        self.player.go(time)
        self.settle()

    def add(self, kind, values=None, **fields):
        """Returns the panel's id."""
        panel = editing.new_panel(self.viewer.workspace, kind, values, **fields)
        self.viewer.edit(lambda workspace: arrange.add(workspace, panel))
        return panel.id

    def tensor(self, id):
        self.settle()
        return self.renderer.pictures[id].content.tensor


@pytest.fixture
def app(qtbot, bar_file):
    """It shows the bar at 215 ms, in one TORE panel whose id is 1."""
    made = Headless(qtbot)
    made.add("tore")
    made.open(bar_file)
    made.go(215_000)
    yield made
    made.close()
    assert not made.errors
