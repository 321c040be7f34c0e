"""Lays the panels out, fitted to the sensor unless the user has sized them, and floats the others."""

from dataclasses import replace

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from tore_studio.document import arrange
from tore_studio.document.workspace import Fit, Panel, Workspace
from tore_studio.panels.layouts import fitting
from tore_studio.panels.layouts.shapes import shape_of
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.renderer import Renderer, Sizes
from tore_studio.window.board.panel_frame import PanelFrame
from tore_studio.window.controls.widgets import column, label

_GAP = 5
_NOTICED = 24  # points by which the board's size changes before it is fitted again
_USUAL_SENSOR = 346, 260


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
        self.rows: list[list[Panel]] = []  # as they are on screen
        self._fitted_for: tuple = (None, None)
        self._arrangement: object = None
        self.setLayout(column(self._rows, self._empty))
        renderer.sizes = self._sizes
        renderer.delivered.connect(self._show_pictures)
        for signal in (viewer.changed, viewer.selected, viewer.themed, viewer.job_started, viewer.sources_changed):
            signal.connect(self._follow)
        self._follow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow()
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
        workspace, before = self.viewer.workspace, self.rows
        self._fit(workspace)
        floating = [panel for panel in workspace.panels if panel.floating]
        arrangement = [[(panel.id, panel.kind, panel.under) for panel in row] for row in (*self.rows, floating)]
        if rebuilt := arrangement != self._arrangement:
            self._arrangement = arrangement
            self._rebuild(workspace)
        if rebuilt or self.rows is not before:
            _share(self._rows, [row[0].height for row in self.rows])
            for splitter, row in zip(_parts(self._rows), map(arrange.columns, self.rows), strict=True):
                _share(splitter, [stack[0].width for stack in row])
                for inner, stack in zip(_parts(splitter), row, strict=True):
                    _share(inner, [panel.part for panel in stack])
        for panel in workspace.panels:
            frame = self.frames[panel.id]
            if panel.floating and frame.isMaximized() != (workspace.maximised == panel.id):
                frame.setWindowState(frame.windowState() ^ Qt.WindowState.WindowMaximized)
            frame.follow(panel, panel is self.viewer.selection and len(workspace.panels) > 1)

    def _fit(self, workspace: Workspace) -> None:
        """Not again for a new K or crop, so that no panel moves while a control is dragged."""
        viewer, rows = self.viewer, workspace.shown_rows
        fit = workspace.shown_tab.fit if sum(map(len, rows)) > 1 else "off"
        sensors = [(each.recording.width, each.recording.height) for each in viewer.sources.values()]
        places = [[(p.id, p.kind, p.input, p.width, p.height, p.under, p.part) for p in row] for row in rows]
        what, room = (places, fit, sensors), (self.width() // _NOTICED, self.height() // _NOTICED)
        if what == self._fitted_for[0] and (fit == "off" or room == self._fitted_for[1]):
            return
        if fit != "off":
            panels = [panel for row in rows for panel in row]
            sizes = (viewer.context(p).placement.size if p.input in viewer.sources else _USUAL_SENSOR for p in panels)
            present = fitting.plan_of(self.rows) if what == self._fitted_for[0] and self.isVisible() else None
            shapes, whole = list(map(shape_of, panels, sizes)), (max(self.width(), 300), max(self.height(), 200))
            free = fit == "free" and len({panel.input for panel in panels}) == 1  # recordings stay side by side
            rows = fitting.fit(rows, shapes, whole, free, present)
        self.rows, self._fitted_for = rows, (what, room)

    def refit(self) -> None:
        self._fitted_for = None, None
        self._follow()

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
                frame.dropped.connect(self._move, Qt.ConnectionType.QueuedConnection)
            frame = self.frames[panel.id]
            if not panel.floating:
                frame.setParent(self, Qt.WindowType.Widget)
            elif not frame.isWindow() or frame.parent() is None:
                frame.setParent(self, Qt.WindowType.Tool)
                frame.setGeometry(
                    QRect(self.mapToGlobal(QPoint(80, 80) + QPoint(24, 24) * (panel.id % 6)), QSize(640, 480))
                )
                frame.show()
        for splitter in _parts(self._rows):
            splitter.setParent(None)
            splitter.deleteLater()
        for row in self.rows:
            self._rows.addWidget(splitter := self._splitter(Qt.Orientation.Horizontal))
            for stack in arrange.columns(row):
                splitter.addWidget(inner := self._splitter(Qt.Orientation.Vertical))
                for panel in stack:
                    inner.addWidget(self.frames[panel.id])
                    self.frames[panel.id].show()
        self._rows.setVisible(bool(workspace.rows))
        self._empty.setVisible(not workspace.rows)

    def _as_shown(self, workspace: Workspace, fit: Fit) -> Workspace:
        """With the rows and sizes that are on screen."""

        def shares(splitter: QSplitter) -> list[float]:
            sizes = [max(size, 1) for size in splitter.sizes()]
            return [round(size * len(sizes) / sum(sizes), 3) for size in sizes]

        now, sized = {panel.id: panel for panel in workspace.panels}, []
        for row, splitter, height in zip(self.rows, _parts(self._rows), shares(self._rows), strict=True):
            sized.append(
                [
                    replace(now[panel.id], width=width, height=height, under=panel.under, part=part)
                    for stack, inner, width in zip(
                        arrange.columns(row), _parts(splitter), shares(splitter), strict=True
                    )
                    for panel, part in zip(stack, shares(inner), strict=True)
                ]
            )
        floating = [panel for panel in workspace.panels if panel.floating]
        return arrange.change_tab(arrange.with_rows(workspace, sized, floating), fit=fit)

    def _keep_sizes(self) -> None:
        self.viewer.edit(lambda workspace: self._as_shown(workspace, "off"), "sizes")

    def _move(self, id: int, beside: int, side: str) -> None:
        workspace = self.viewer.workspace
        if workspace.shown_tab.fit == "free" and workspace.maximised is None:
            workspace = self._as_shown(workspace, "rows")
        if id != beside and (moved := workspace.panel(id)) is not None:
            self.viewer.edit(lambda _: arrange.place(workspace, moved, beside, side))


def _parts(splitter: QSplitter) -> list[QSplitter]:
    return [each for index in range(splitter.count()) if isinstance(each := splitter.widget(index), QSplitter)]


def _share(splitter: QSplitter, weights: list[float]) -> None:
    splitter.setSizes([round(20_000 * weight / sum(weights)) for weight in weights])
