"""A whole viewer, with no widgets: it opens, plays, follows streams and works out every panel's picture."""

from PySide6.QtCore import QObject, QTimer

from tore_studio.document.workspace import Workspace
from tore_studio.panels.layouts import tabs
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.viewer.labelling.editor import refresh_labels
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.networks.watching import ModelWatcher
from tore_studio.viewer.opening.opener import Opener
from tore_studio.viewer.player import Player
from tore_studio.viewer.preparer import Preparer
from tore_studio.viewer.renderer import Renderer
from tore_studio.viewer.streams import Streams


class Assembly(QObject):
    """Make it on the UI thread, and close it there."""

    def __init__(self, workspace: Workspace | None = None) -> None:
        super().__init__()
        self.viewer = viewer = ViewerModel(tabs.completed(workspace) if workspace else tabs.usual(), self)
        self.renderer = Renderer(viewer)
        self.player = Player(viewer, self.renderer)
        self.opener = Opener(viewer, self.player)
        self.browser = Browser(viewer, self.opener, self.player, self.renderer)
        self.preparer = Preparer(viewer, self.renderer)
        self.streams = Streams(viewer, self.player, self.renderer)
        self._labels = QTimer(self, interval=1500)  # another window may be labelling the same recording
        self._labels.timeout.connect(lambda: refresh_labels(viewer))
        self._labels.start()
        self.watcher = ModelWatcher(viewer, self.renderer)
        self.closed = False

    @property
    def idle(self) -> bool:
        """Nothing is being read, worked out or drawn."""
        return self.viewer.idle and self.renderer.idle

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._labels.stop()
            self.player.play(0)
            self.streams.close()
            self.renderer.close()
            self.viewer.close()
            self.deleteLater()  # with every Qt object in it, which leaves none for a collection on another thread
