"""A recording's labels, one to a row. A data set may bring a hundred thousand, so rows are made as they are painted."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate

from tore_core.labels.collection import Collection
from tore_core.labels.items import Bookmark, Label, Segment, Track
from tore_studio.drawing import pen
from tore_studio.panels.labels.marks import NO_CLASS, class_colours, title
from tore_studio.viewer.labelling.editor import LabelEditor
from tore_studio.window.controls import icons
from tore_studio.window.controls.widgets import with_properties

_ICONS: dict[Any, str] = {Segment: "arrow-expand-horizontal", Track: "vector-rectangle", Bookmark: "bookmark-outline"}


def words(label: Label) -> str:
    if isinstance(label, Segment | Bookmark):
        return label.name or (NO_CLASS if isinstance(label, Segment) else "bookmark")
    if isinstance(label, Track):
        return title(label)
    return f"{len(label.corrected)} joint{'s' * (len(label.corrected) != 1)} corrected"


class _Model(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.labels = Collection()
        self.ids: list[str] = []

    def rowCount(self, parent: Any = None) -> int:
        return len(self.ids)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return words(self.labels.items[self.ids[index.row()]]) if role == Qt.ItemDataRole.DisplayRole else None


class _Row(QStyledItemDelegate):
    def sizeHint(self, option: Any, index: Any) -> QSize:
        return QSize(100, 21)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        owner: Any = self.parent()
        viewer, labels, rect = owner.editor.viewer, owner.rows.labels, QRectF(option.rect)
        label, theme = labels.items[owner.rows.ids[index.row()]], viewer.theme
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, QColor(theme.border))
        colour = QColor(class_colours(labels)[label.name] if isinstance(label, Segment | Track) else theme.muted)
        colour = colour.darker(150 if QColor(theme.panel).lightness() > 128 else 100)
        icon = icons.icon(_ICONS.get(type(label), "human"), color=colour)
        icon.paint(painter, QRectF(rect.left() + 4, rect.top() + 3, 15, 15).toRect())
        zero, (first, last) = viewer.context().zero, viewer.span
        digits = 2 if last - first > 10_000_000 else 3 if last - first > 100_000 else 4
        times = " – ".join(dict.fromkeys(f"{(t - zero) / 1e6:.{digits}f}" for t in label.span)) + " s"
        room = rect.adjusted(24, 0, -6, 0)
        taken = pen.write(
            painter, room, "throughout" if getattr(label, "held", False) else times, theme.muted, pen.RIGHT
        )
        pen.write(painter, room.adjusted(0, 0, -taken - 8, 0), words(label), theme.text)


class LabelList(QListView):
    chosen = Signal(str)
    keys = (Qt.Key.Key_Up, Qt.Key.Key_Down)  # the others stay with the window, so time can be stepped

    def __init__(self, editor: LabelEditor) -> None:
        super().__init__(uniformItemSizes=True)
        with_properties(self, objectName="filters", accessibleName="Labels", minimumHeight=66)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.editor, self.rows = editor, _Model(self)
        self._following = False
        self.setModel(self.rows)
        self.setItemDelegate(_Row(self))
        self.clicked.connect(self._choose)
        self.selectionModel().selectionChanged.connect(lambda new, _: self._choose(*new.indexes()))

    def sizeHint(self) -> QSize:
        return QSize(100, 66)

    def follow(self) -> None:
        rows, selected, place = self.rows, self.editor.selected, self.verticalScrollBar().value()
        self._following = True
        if self.editor.all is not rows.labels:
            rows.beginResetModel()
            rows.labels, rows.ids = self.editor.all, self.editor.in_order()
            rows.endResetModel()
            self.verticalScrollBar().setValue(place)
        self.setCurrentIndex(rows.index(rows.ids.index(selected)) if selected else QModelIndex())
        self._following = False
        self.viewport().update()

    def _choose(self, index: QModelIndex | None = None) -> None:
        if index is not None and not self._following:
            self.chosen.emit(self.rows.ids[index.row()])
