"""A chain's filters, one to a row."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QCheckBox, QFrame

from tore_core.filters.table import find
from tore_core.pipeline.specs import FilterSpec
from tore_studio.drawing.theme import Theme
from tore_studio.viewer.chain_editor import Report
from tore_studio.viewer.describing import filter_title
from tore_studio.window.controls.widgets import (
    ElidedLabel,
    column,
    label,
    restyle,
    row,
    tint_icons,
    tip,
    tool,
    with_properties,
)
from tore_studio.wording import for_window

_KEY = Qt.Key
_SHARE = "The share that it keeps of the events that reach it. With ≈ it is from a sample, or from those judged so far."


class FilterRow(QFrame):
    def __init__(self, index: int, owner: "FilterList") -> None:
        super().__init__()
        self.setObjectName("filter")
        self.switch = with_properties(QCheckBox(), focusPolicy=Qt.FocusPolicy.NoFocus)
        self.switch.setToolTip(tip("Switch it on or off (Enter)"))
        self.switch.clicked.connect(lambda on: owner.switched.emit(index, on))
        self.title = ElidedLabel(mode=Qt.TextElideMode.ElideMiddle)
        self.share, self.problem = label(role="muted"), label(role="warning", wrap=True)
        self.share.setToolTip(tip(_SHARE))
        self.remove = tool("Remove it (Delete)", partial(owner.removed.emit, index), "close", size=12)
        self.remove.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        line = row(self.switch, self.title, 1, self.share, self.remove, spacing=4)
        self.setLayout(column(line, self.problem, spacing=0, margins=(5, 0, 1, 0)))

    def show_filter(self, spec: FilterSpec, report: Report, selected: bool) -> None:
        kind = find(spec.name)
        self.title.setText(filter_title(spec))
        self.title.setToolTip(tip(f"{kind.title}. Drag to reorder (Ctrl+↑ and Ctrl+↓)."))
        self.switch.setChecked(spec.enabled)
        self.switch.setAccessibleName(kind.title)
        self.share.setText(_share(report) if spec.enabled else "off")
        self.problem.setText(for_window(report.problem))
        self.problem.setVisible(bool(report.problem))
        restyle(self.title, role="" if spec.enabled else "muted")
        restyle(self, selected=selected)


class FilterList(QFrame):
    """It only reports edits: its owner decides, and shows what then holds."""

    chosen = Signal(int)
    switched = Signal(int, bool)
    removed = Signal(int)
    reordered = Signal(int, int)
    keys = (_KEY.Key_Up, _KEY.Key_Down, _KEY.Key_Delete, _KEY.Key_Backspace)  # time can still be stepped meanwhile

    def __init__(self) -> None:
        super().__init__()
        with_properties(self, objectName="filters", focusPolicy=Qt.FocusPolicy.StrongFocus, accessibleName="Filters")
        self.rows: list[FilterRow] = []
        self._selected = 0
        self._held: int | None = None
        self._column = column(spacing=0, margins=(1, 1, 1, 1))
        self.setLayout(self._column)
        self._gap = with_properties(QFrame(self), objectName="gap")  # where a dragged row will go
        self._gap.hide()

    def show_chain(self, chain: Sequence[FilterSpec], reports: Sequence[Report], selected: int, theme: Theme) -> None:
        self._selected = selected
        while len(self.rows) < len(chain):
            self.rows.append(added := FilterRow(len(self.rows), self))
            self._column.addWidget(added)
            tint_icons(added, theme)
        while len(self.rows) > len(chain):
            (gone := self.rows.pop()).hide()
            gone.deleteLater()
        for index, (each, spec, report) in enumerate(zip(self.rows, chain, reports, strict=True)):
            each.show_filter(spec, report, index == selected)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index, key = self._selected, _KEY(event.key())
        if not self.rows:
            event.ignore()
        elif key in (_KEY.Key_Up, _KEY.Key_Down):
            to = min(max(index + (1 if key == _KEY.Key_Down else -1), 0), len(self.rows) - 1)
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                self.reordered.emit(index, to)
            else:
                self.chosen.emit(to)
        elif key in (_KEY.Key_Return, _KEY.Key_Enter):
            self.switched.emit(index, not self.rows[index].switch.isChecked())
        elif key in (_KEY.Key_Delete, _KEY.Key_Backspace):
            self.removed.emit(index)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.rows and event.button() == Qt.MouseButton.LeftButton:
            self._held = self._row_at(event)
            self.chosen.emit(self._held)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None and self.rows:
            place = self.rows[to := self._row_at(event)].geometry()
            self._gap.setGeometry(3, place.bottom() if to > self._held else place.top() - 1, self.width() - 6, 2)
            self._gap.setVisible(to != self._held)
            self._gap.raise_()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held = self._held, None
        self._gap.hide()
        if held is not None and held < len(self.rows) and (to := self._row_at(event)) != held:
            self.reordered.emit(held, to)

    def _row_at(self, event: QMouseEvent) -> int:
        return sum(each.y() <= event.position().y() for each in self.rows[1:])


def _share(report: Report) -> str:
    if report.share is None or report.share.value is None:
        return "…" if report.share and not report.share.settled else ""
    return f"keeps {report.share}".replace("about", "≈")
