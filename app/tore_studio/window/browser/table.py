"""The samples as a table. Its model holds nothing: each cell is worded as it is painted."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QToolTip

from tore_core.datasets.catalogue.listing import Entry
from tore_core.recording.notes import printable
from tore_core.units import format_count, format_duration
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.window.browser import wording
from tore_studio.wording import for_window

# By the name of the order that each sorts in: its heading and its width.
COLUMNS = {
    "name": ("Name", 132),
    "health": ("Health", 102),
    "label": ("Class", 52),
    "answer": ("Predicted", 76),
    "odds": ("Confidence", 50),
    "labels": ("Labels", 92),
    "split": ("Split", 50),
    "duration": ("Duration", 72),
    "events": ("Events", 66),
    "rate": ("Events/s", 70),
    "size": ("Sensor", 72),
    "notes": ("Notes", 260),
}
_ORDERS = list(COLUMNS)
_NUMBERS = ("odds", "duration", "events", "rate", "size")
_ROW_HEIGHT, _PADDING = 22, 6
_KEY, _ALIGN = Qt.Key, Qt.AlignmentFlag
Index = QModelIndex | QPersistentModelIndex


def cell(browser: Browser, row: int, column: str) -> tuple[str, QColor]:
    catalogue, theme = browser.catalogue, browser.viewer.theme
    assert catalogue is not None
    entry, facts, text = catalogue.entries[row], catalogue.facts[row], ""
    match column:
        case "name":
            text = _name(entry)
        case "label" | "split":
            text = getattr(entry, column)
        case "answer":
            return wording.answer(browser, row)
        case "odds" if browser.predictions and browser.predictions.answer(row):
            text = f"{browser.predictions.odds[row]:.0%}"
        case "health" if facts:
            return wording.health(int(catalogue.review.flags[row] | catalogue.measures["flags"][row]), theme)
        case "labels" if facts:
            text = facts.labels[1]
        case "notes" if facts:
            return printable(for_window(facts.error or " ".join(facts.notes))), QColor(theme.muted)
        case "duration" if facts and facts.width:
            text = format_duration(facts.end - facts.start, 3)
        case "events" if facts and facts.width:
            text = f"{facts.events:,}" if facts.events < 1e6 else format_count(facts.events)
        case "rate" if facts and facts.width:
            text = format_count(facts.events * 1e6 / max(facts.end - facts.start, 1))
        case "size" if facts and facts.width:
            text = f"{facts.width}×{facts.height}"
    return printable(text), QColor(theme.text)


def _name(entry: Entry) -> str:
    """Without folders that are its class and split."""
    folders, _, file = entry.name.rpartition("/")
    return file if entry.label and (entry.span or entry.label in folders.split("/")) else entry.name


def _alignment(column: str) -> Qt.AlignmentFlag:
    return _ALIGN.AlignVCenter | (_ALIGN.AlignRight if column in _NUMBERS else _ALIGN.AlignLeft)


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView, browser: Browser) -> None:
        super().__init__(parent)
        self._browser, self.count = browser, 0

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return self.count

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(COLUMNS)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return cell(self._browser, int(self._browser.rows[index.row()]), _ORDERS[index.column()])[0]
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        query, column = self._browser.query, _ORDERS[section]
        if role == Qt.ItemDataRole.DisplayRole:
            return COLUMNS[column][0] + (" ▾" if query.descending else " ▴") * (query.order == column)
        return _alignment(column) if role == Qt.ItemDataRole.TextAlignmentRole else None


class _Painter(QStyledItemDelegate):
    """One call for each cell, where the usual delegate asks the model seven times."""

    def __init__(self, parent: QTableView, browser: Browser) -> None:
        super().__init__(parent)
        self._browser = browser

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        browser, column, theme = self._browser, _ORDERS[index.column()], self._browser.viewer.theme
        row, rect = int(browser.rows[index.row()]), option.rect
        ground = theme.border if row == browser.current else theme.field if index.row() % 2 else theme.panel
        painter.fillRect(rect, QColor(ground))
        text, colour = cell(browser, row, column)
        rect = rect.adjusted(_PADDING, 0, -_PADDING, 0)
        cut = Qt.TextElideMode.ElideMiddle if column == "name" else Qt.TextElideMode.ElideRight
        painter.setPen(colour)
        painter.drawText(rect, _alignment(column), painter.fontMetrics().elidedText(text, cut, rect.width()))


class Table(QTableView):
    keys = frozenset({_KEY.Key_Home, _KEY.Key_End, _KEY.Key_PageUp, _KEY.Key_PageDown})

    def __init__(self, browser: Browser) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self._browser, self._model = browser, _Model(self, browser)
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self, browser))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Samples")
        self.setTabKeyNavigation(False)
        self.setAutoScroll(False)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().sectionClicked.connect(self._sort)
        self.pressed.connect(lambda index: browser.viewer.attempt(browser.go, int(browser.rows[index.row()])))
        browser.opened.connect(self._begin)
        browser.listed.connect(self._relist)
        browser.moved.connect(self.show_current)
        for signal in (browser.updated, browser.viewer.themed):
            signal.connect(self._refresh)

    def show_current(self) -> None:
        if (place := self._browser.place) is not None and self.isVisible():
            across = self.horizontalScrollBar().value()
            self.scrollTo(self._model.index(place, 0))
            self.horizontalScrollBar().setValue(across)
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if survey := self._browser.survey:
            first = max(self.rowAt(0), 0)
            survey.in_sight = self._browser.rows[first : first + self.viewport().height() // _ROW_HEIGHT + 2].tolist()
        super().paintEvent(event)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._browser.survey:
            self._browser.survey.hold()
        super().scrollContentsBy(dx, dy)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            if (index := self.indexAt(event.pos())).isValid():
                words = wording.tooltip(self._browser, int(self._browser.rows[index.row()]))
                QToolTip.showText(event.globalPos(), words, self.viewport(), self.visualRect(index))
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page = self.viewport().height() // _ROW_HEIGHT
        steps = {_KEY.Key_Down: 1, _KEY.Key_PageDown: page, _KEY.Key_End: 1 << 40}
        steps |= {_KEY.Key_Up: -1, _KEY.Key_PageUp: -page, _KEY.Key_Home: -1 << 40}
        if step := steps.get(_KEY(event.key())):
            self._browser.viewer.attempt(self._browser.step, step)
        else:
            event.ignore()

    def _sort(self, section: int) -> None:
        query = self._browser.query
        self._browser.ask(order=_ORDERS[section], descending=query.order == _ORDERS[section] and not query.descending)

    def _begin(self) -> None:
        for section, (_, width) in enumerate(COLUMNS.values()):
            self.setColumnWidth(section, width)
        if catalogue := self._browser.catalogue:
            names = [printable(max(map(_name, catalogue.entries), key=len)) + "0"]  # letters differ in width
            for column, texts, most in (("name", names, 170), ("label", catalogue.classes[:100], 150)):
                widest = max(map(self.fontMetrics().horizontalAdvance, texts), default=0) + 2 * _PADDING + 2
                self.setColumnWidth(_ORDERS.index(column), min(max(widest, COLUMNS["label"][1]), most))
        self._relist(True)

    def _refresh(self) -> None:
        if catalogue := self._browser.catalogue:
            wanted = {
                "label": catalogue.classes,
                "split": catalogue.splits,
                "labels": catalogue.measures["labels"].any(),
            }
            for column, shown in (wanted | dict.fromkeys(("answer", "odds"), self._browser.predicting)).items():
                self.setColumnHidden(_ORDERS.index(column), not shown)
        self.viewport().update()

    def _relist(self, from_top: bool) -> None:
        """The rows are added or removed at the end, so that the view stays where it is."""
        model, count, top = self._model, len(self._browser.rows), QModelIndex()
        if count > model.count:
            model.beginInsertRows(top, model.count, count - 1)
            model.count = count
            model.endInsertRows()
        elif count < model.count:
            model.beginResetModel()
            model.count = count
            model.endResetModel()
        self.horizontalHeader().viewport().update()
        if from_top:
            self.scrollToTop()
        self._refresh()
