"""One panel: its title bar and its canvas. Dragging the title onto another panel moves it there."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QMimeData, QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QContextMenuEvent,
    QDrag,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QMouseEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QFrame, QRubberBand, QToolButton, QWidget

from tore_studio.document import arrange
from tore_studio.document.workspace import VIEWS, Panel, Workspace
from tore_studio.panels import editing
from tore_studio.panels.table import kind_named
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.board.canvas import Canvas
from tore_studio.window.controls.widgets import (
    ElidedLabel,
    column,
    restyle,
    row,
    tint_icons,
    tip,
    tool,
    with_properties,
)

_DRAGGED = "application/x-tore-panel"


class PanelFrame(QFrame):
    menu_wanted = Signal(int, QPoint)
    dropped = Signal(int, int, str)  # the id of a dragged panel, this one's, and the side of it

    def __init__(self, viewer: ViewerModel, panel: Panel) -> None:
        super().__init__()
        with_properties(self, objectName="panel", acceptDrops=True)
        self.viewer, self.panel, self.kind = viewer, panel, kind_named(panel.kind)
        self.canvas = Canvas(viewer, panel)
        self.title = ElidedLabel("heading")
        self.choices: dict[str, QToolButton] = {}
        self.views: dict[str, QToolButton] = {}
        self._press: QPointF | None = None
        self._target = QRubberBand(QRubberBand.Shape.Rectangle, self)
        kind, id = self.kind, panel.id
        if kind.quick is not None:
            for value, words in kind.quick.choices.items():
                self.choices[value] = tool(
                    kind.quick.help, partial(viewer.attempt, viewer.set_value, id, kind.quick.name, value), text=words
                )
        elif kind.spatial:
            for name in VIEWS:
                self.views[name] = tool(
                    f"Look from the {name.lower()}; again to go back.", partial(self._look, name), text=name
                )
        self._quick = QWidget()
        self._quick.setLayout(row(*self.choices.values(), *self.views.values(), spacing=0))
        for each in self._quick.findChildren(QToolButton):
            each.setCheckable(True)
        buttons = [
            tool(
                "More",
                lambda: self.menu_wanted.emit(id, self.mapToGlobal(QPoint(self.width() - 70, 26))),
                "dots-horizontal",
            ),
            tool("Maximise or restore (M)", self._maximise, "arrow-expand", size=13),
            tool("Close", partial(self._edit, lambda workspace, _: arrange.remove(workspace, id)), "close", size=14),
        ]
        if (twin := kind.twin) is not None:
            switch = partial(self._edit, lambda workspace, panel: editing.set_kind(workspace, panel, twin))
            buttons.insert(
                0, tool("Switch between the image and the mesh.", switch, text="2D" if kind.spatial else "3D")
            )
        self._buttons = buttons
        header = row(self.title, 1, self._quick, *buttons, spacing=0, margins=(8, 2, 2, 0))
        self.setLayout(column(header, self.canvas, 1, spacing=0, margins=(1, 1, 1, 3)))
        self.setMinimumWidth(130)
        tint_icons(self, viewer.theme)

    def follow(self, panel: Panel, selected: bool) -> None:
        self.panel = self.canvas.panel = panel
        title = editing.title(self.viewer.workspace, panel)
        self.title.setText(title)
        self.title.setToolTip(tip(f"{title}: {self.kind.help}"))
        self.setWindowTitle(title)
        for value, each in self.choices.items():
            each.setChecked(self.kind.quick is not None and panel.values[self.kind.quick.name] == value)
        for name, each in self.views.items():
            each.setChecked(panel.orbit == VIEWS[name])
        restyle(self, selected=selected)
        self.canvas.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The menu and the Panel tab offer what a narrow panel has no room for."""
        quick = self._quick.sizeHint().width()
        self._quick.setVisible(self.width() > quick + 125)
        for each in self._buttons:
            each.setVisible(self.width() > (quick + 190 if quick else 250) or each.accessibleName() == "More")

    def closeEvent(self, event: QCloseEvent) -> None:
        if event.spontaneous():  # a floating panel's own close button docks it again
            event.ignore()
            self._edit(arrange.dock)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu_wanted.emit(self.panel.id, event.globalPos())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.viewer.select(self.panel.id)
        self._press = event.position() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._maximise()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press is not None and (event.position() - self._press).manhattanLength() > 8:
            self._press, drag, data = None, QDrag(self.viewer), QMimeData()
            data.setData(_DRAGGED, str(self.panel.id).encode())
            drag.setMimeData(data)
            drag.setPixmap(self.grab().scaledToWidth(180, Qt.TransformationMode.SmoothTransformation))
            drag.exec(Qt.DropAction.MoveAction)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(_DRAGGED) and not self.panel.floating)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        width, height = self.width(), self.height()
        halves = {
            "left": QRect(0, 0, width // 2, height),
            "right": QRect(width // 2, 0, width // 2, height),
            "above": QRect(0, 0, width, height // 3),
            "below": QRect(0, height - height // 3, width, height // 3),
        }
        self._target.setGeometry(halves[self._side(event.position())])
        self._target.show()
        self._target.raise_()

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._target.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._target.hide()
        moved = int(bytes(event.mimeData().data(_DRAGGED).data()))
        self.dropped.emit(moved, self.panel.id, self._side(event.position()))

    def _side(self, point: QPointF) -> str:
        if not self.height() / 4 < point.y() < self.height() * 3 / 4:
            return "above" if point.y() < self.height() / 2 else "below"
        return "left" if point.x() < self.width() / 2 else "right"

    def _edit(self, change: Callable[[Workspace, Panel], Workspace]) -> None:
        self.viewer.attempt(self.viewer.edit, lambda workspace: change(workspace, self.panel))

    def _look(self, name: str) -> None:
        self.viewer.set_panel(self.panel.id, orbit=None if self.panel.orbit == VIEWS[name] else VIEWS[name])

    def _maximise(self) -> None:
        self.viewer.set(maximised=None if self.viewer.workspace.maximised else self.panel.id)
