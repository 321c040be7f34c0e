"""Lays the workspace's panels out in rows, and floats the others."""

from dataclasses import replace

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from tore_studio.document import arrange
from tore_studio.document.workspace import Workspace
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.renderer import Renderer, Sizes
from tore_studio.window.board.panel_frame import PanelFrame
from tore_studio.window.controls.widgets import column, label

_GAP = 5


class Board(QWidget):
    menu_wanted = Signal(int, QPoint)
    resized = Signal()

    def __init__(self, viewer: ViewerModel, renderer: Renderer) -> None:
        super().__init__()
        self.viewer, self.renderer = viewer, renderer
        self.frames: dict[int, PanelFrame] = {}
        self._rows = self._splitter(Qt.Orientation.Vertical)
        self._empty = label("No panels: add one from the Panels menu, or undo with Ctrl+Z.", "muted")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._arrangement: list[list[tuple[int, str]]] = []
        self._weights: list[list[tuple[float, float]]] = []
        self.setLayout(column(self._rows, self._empty))
        renderer.sizes = self._sizes
        renderer.delivered.connect(self._show_pictures)
        for signal in (viewer.changed, viewer.selected, viewer.themed, viewer.job_started):
            signal.connect(self._follow)
        self._follow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.resized.emit()

    def _splitter(self, orientation: Qt.Orientation) -> QSplitter:
        splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=_GAP)
        splitter.splitterMoved.connect(self._keep_sizes)
        return splitter

    def _sizes(self) -> Sizes:
        canvases = {id: frame.canvas for id, frame in self.frames.items()}
        visible = {id: each for id, each in canvases.items() if each.isVisible() and not each.window().isMinimized()}
        return {id: (each.width(), each.height(), each.devicePixelRatioF()) for id, each in visible.items()}

    def _show_pictures(self) -> None:
        for id, frame in self.frames.items():
            frame.canvas.show_picture(self.renderer.pictures.get(id))

    def _follow(self) -> None:
        workspace = self.viewer.workspace
        floating = [panel for panel in workspace.panels if panel.floating]
        arrangement = [[(panel.id, panel.kind) for panel in row] for row in (*workspace.shown_rows, floating)]
        weights = [[(panel.width, panel.height) for panel in row] for row in workspace.shown_rows]
        if arrangement != self._arrangement:
            self._arrangement, self._weights = arrangement, []
            self._rebuild(workspace)
        if weights != self._weights:
            self._weights = weights
            _share(self._rows, [row[0][1] for row in weights])
            for splitter, row in zip(self._row_splitters(), weights, strict=True):
                _share(splitter, [width for width, _ in row])
        for panel in workspace.panels:
            frame = self.frames[panel.id]
            if panel.floating and frame.isMaximized() != (workspace.maximised == panel.id):
                frame.setWindowState(frame.windowState() ^ Qt.WindowState.WindowMaximized)
            frame.follow(panel, panel is self.viewer.selection and len(workspace.panels) > 1)

    def _rebuild(self, workspace: Workspace) -> None:
        kinds = {panel.id: panel.kind for panel in workspace.panels}
        for id, frame in list(self.frames.items()):
            if kinds.get(id) != frame.kind.name:
                frame.hide()
                self.frames.pop(id).deleteLater()
        for panel in workspace.panels:
            if panel.id not in self.frames:
                frame = self.frames[panel.id] = PanelFrame(self.viewer, panel)
                frame.canvas.reshaped.connect(self.renderer.request)
                frame.menu_wanted.connect(self.menu_wanted)
            frame = self.frames[panel.id]
            if not panel.floating:
                frame.setParent(self, Qt.WindowType.Widget)
            elif not frame.isWindow() or frame.parent() is None:
                frame.setParent(self, Qt.WindowType.Tool)
                frame.setGeometry(
                    QRect(self.mapToGlobal(QPoint(80, 80) + QPoint(24, 24) * (panel.id % 6)), QSize(640, 480))
                )
                frame.show()
        for splitter in self._row_splitters():
            splitter.setParent(None)
            splitter.deleteLater()
        for row in workspace.shown_rows:
            splitter = self._splitter(Qt.Orientation.Horizontal)
            self._rows.addWidget(splitter)
            for panel in row:
                splitter.addWidget(self.frames[panel.id])
                self.frames[panel.id].show()
        self._rows.setVisible(bool(workspace.rows))
        self._empty.setVisible(not workspace.rows)

    def _row_splitters(self) -> list[QSplitter]:
        return [each for index in range(self._rows.count()) if isinstance(each := self._rows.widget(index), QSplitter)]

    def _keep_sizes(self) -> None:
        def shares(sizes: list[int]) -> list[float]:
            return [round(size * len(sizes) / sum(sizes), 3) for size in sizes]

        workspace = self.viewer.workspace
        rows = zip(workspace.rows, shares(self._rows.sizes()), self._row_splitters(), strict=True)
        sized = [
            [
                replace(panel, width=width, height=height)
                for panel, width in zip(row, shares(splitter.sizes()), strict=True)
            ]
            for row, height, splitter in rows
        ]
        self._weights = [[(panel.width, panel.height) for panel in row] for row in sized]
        floating = [panel for panel in workspace.panels if panel.floating]
        self.viewer.edit(lambda current: arrange.with_rows(current, sized, floating), "sizes")


def _share(splitter: QSplitter, weights: list[float]) -> None:
    splitter.setSizes([round(20_000 * weight / sum(weights)) for weight in weights])
