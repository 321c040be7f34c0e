"""The confusion matrix: a row for each class, and a column for each answer. A click lists a cell's samples."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from tore_core.datasets.catalogue.predictions import Confusion
from tore_core.recording.notes import printable
from tore_core.units import format_count
from tore_studio.drawing.paint import font
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.window.browser import wording
from tore_studio.window.controls.widgets import tip

_LINE, _LEAST_LINE, _TALLEST, _WIDEST_NAME = 15, 9, 180, 116
_KEY, _ALIGN = Qt.Key, Qt.AlignmentFlag


class Matrix(QWidget):
    """It counts the samples of the chosen split, whatever else is asked of the list. A `large` one fills its room."""

    keys = frozenset({_KEY.Key_Left, _KEY.Key_Right})

    def __init__(self, browser: Browser, large: bool = False) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.StrongFocus if large else Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Confusion matrix")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._browser, self._large = browser, large
        self._left = self._top = 0  # the room for the names
        self.confusion = Confusion((), (), np.zeros((0, 0), int))

    def count(self) -> None:
        predictions, split = self._browser.predictions, self._browser.query.split
        if predictions is not None:
            catalogue = predictions.catalogue
            self.confusion = predictions.confusion(
                catalogue.split_numbers == catalogue.splits.index(split) if split else slice(None)
            )
            if not self._large:
                self.setFixedHeight(min(len(self.confusion.classes) * 16, _TALLEST) + _LINE + 1)
            self._make_room()
            self.update()

    def cell(self, row: int, column: int) -> QRectF:
        classes, labels, _ = self.confusion
        left, top = self._left, self._top
        width, height = (self.width() - left) / max(len(labels), 1), (self.height() - top) / max(len(classes), 1)
        return QRectF(left + column * width, top + row * height, width, height)

    def paintEvent(self, event: QPaintEvent) -> None:
        (classes, labels, counts), theme, query = self.confusion, self._browser.viewer.theme, self._browser.query
        first, totals = self.cell(0, 0), np.maximum(counts.sum(1), 1)
        gap = 1 if min(first.width(), first.height()) > 6 else 0

        def cell(row: int, column: int) -> QRectF:
            return first.translated(column * first.width(), row * first.height()).adjusted(0, 0, -gap, -gap)

        with QPainter(self) as painter:
            painter.setFont(font(10))
            self._paint_names(painter, first)
            if gap:
                for row, column in np.ndindex(counts.shape):
                    painter.fillRect(cell(row, column), QColor(theme.field))
            else:
                painter.fillRect(cell(0, 0) | cell(len(classes) - 1, len(labels) - 1), QColor(theme.field))
            for row, column in np.argwhere(counts).tolist():
                colour = wording.right_colour(theme) if classes[row] == labels[column] else wording.wrong_colour(theme)
                colour = colour if classes[row] in labels else QColor(theme.muted)
                colour.setAlphaF(strength := 0.25 + 0.6 * math.sqrt(counts[row, column] / totals[row]))
                painter.fillRect(rect := cell(row, column), colour)
                text = format_count(counts[row, column]).replace(" ", "")
                if rect.height() >= 10 and painter.fontMetrics().horizontalAdvance(text) <= rect.width():
                    painter.setPen(QColor(theme.panel if strength > 0.65 else theme.text))
                    painter.drawText(rect, _ALIGN.AlignCenter, text)
            if query.label in classes and query.answer in labels:
                painter.setPen(QPen(QColor(theme.text), 2, j=Qt.PenJoinStyle.MiterJoin))
                painter.drawRect(cell(classes.index(query.label), labels.index(query.answer)).adjusted(1, 1, -1, -1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._make_room()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choose(*self._at(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Left and Right go through the cells that hold mistakes."""
        (classes, labels, counts), query = self.confusion, self._browser.query
        cells = [(classes[row], labels[at]) for row, at in np.argwhere(counts).tolist() if classes[row] != labels[at]]
        if event.key() in self.keys and cells:
            step, chosen = 1 if event.key() == _KEY.Key_Right else -1, (query.label, query.answer)
            self._choose(*cells[(cells.index(chosen) + step) % len(cells) if chosen in cells else min(step, 0)])
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            (classes, labels, counts), (label, answer) = self.confusion, self._at(QPointF(event.pos()))
            part = counts[
                classes.index(label) if label else slice(None), labels.index(answer) if answer else slice(None)
            ]
            words = [f"{part.sum():,}", label and f"of class {label}", answer and f"predicted as {answer}"]
            QToolTip.showText(event.globalPos(), tip(printable(" ".join(filter(None, words)))), self)
            return True
        return super().event(event)

    def _make_room(self) -> None:
        """Names that would overlap are left to the tooltip. In a large one, long answers are written upwards."""
        (classes, labels, _), metrics = self.confusion, QFontMetrics(font(10))
        left, top = (
            min(max(map(metrics.horizontalAdvance, names), default=0), _WIDEST_NAME * (1 + self._large)) + 7
            for names in (classes, labels)
        )
        room = (self.width() - left) / max(len(labels), 1)
        self._top = top if self._large and _LEAST_LINE <= room < top else _LINE
        self._left = left * (len(classes) * _LEAST_LINE <= self.height() - self._top)

    def _paint_names(self, painter: QPainter, first: QRectF) -> None:
        """Answers that are too long for their columns go by number, as then do the classes."""
        (classes, labels, _), metrics, upright = self.confusion, painter.fontMetrics(), self._top == _LINE
        numbered = upright and max(map(metrics.horizontalAdvance, labels), default=0) > first.width() - 2
        numbers = {name: str(number) for number, name in enumerate(labels, 1)} if numbered else {}

        def write(rect: QRectF, name: str, alignment: Qt.AlignmentFlag) -> None:
            name = metrics.elidedText(printable(name), Qt.TextElideMode.ElideMiddle, math.ceil(rect.width()))
            painter.drawText(rect, alignment | _ALIGN.AlignVCenter, name)

        painter.setPen(QColor(self._browser.viewer.theme.muted))
        for row, name in enumerate(classes if first.left() else ()):
            rect = QRectF(0, first.top() + row * first.height(), first.left() - 5, first.height())
            write(rect, f"{name} {numbers.get(name, '')}".rstrip(), _ALIGN.AlignRight)
        painter.save()
        painter.rotate(0 if upright else -90)
        for at, name in enumerate(labels if first.width() > 12 or not upright else ()):
            left = first.left() + at * first.width()
            if upright:
                write(QRectF(left, 0, first.width(), _LINE), numbers.get(name, name), _ALIGN.AlignHCenter)
            else:
                write(QRectF(4 - self._top, left, self._top - 4, first.width()), name, _ALIGN.AlignLeft)
        painter.restore()

    def _at(self, point: QPointF) -> tuple[str, str]:
        """The class and the answer. On a heading, the other is empty."""
        (classes, labels, _), first = self.confusion, self.cell(0, 0)
        row, at = (point.y() - first.top()) // first.height(), (point.x() - first.left()) // first.width()
        return classes[int(row)] if 0 <= row < len(classes) else "", labels[int(at)] if 0 <= at < len(labels) else ""

    def _choose(self, label: str, answer: str) -> None:
        """Choosing the same again lists them all."""
        browser = self._browser
        if (label, answer) == (browser.query.label, browser.query.answer):
            browser.ask(label="", answer="")
        else:
            browser.ask(label=label, answer=answer, only="", text="")
            browser.viewer.attempt(browser.go_to, 0)
