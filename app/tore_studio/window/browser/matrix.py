"""The confusion matrix: a row for each class, and a column for each answer. A click lists a cell's samples."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from tore_core.datasets.catalogue.predictions import Confusion
from tore_core.recording.notes import printable
from tore_core.units import format_count
from tore_studio.drawing.paint import font
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.window.browser import wording
from tore_studio.window.controls.widgets import tip

_LINE, _TALLEST, _WIDEST_NAME = 15, 180, 96
_KEY, _ALIGN = Qt.Key, Qt.AlignmentFlag


class Matrix(QWidget):
    """It counts the samples of the chosen split, whatever else is asked of the list."""

    keys = frozenset({_KEY.Key_Left, _KEY.Key_Right})

    def __init__(self, browser: Browser) -> None:
        super().__init__(focusPolicy=Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Confusion matrix")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._browser = browser
        self.confusion = Confusion((), (), np.zeros((0, 0), int))

    def count(self) -> None:
        predictions, split = self._browser.predictions, self._browser.query.split
        if predictions is not None:
            catalogue = predictions.catalogue
            self.confusion = predictions.confusion(
                catalogue.split_numbers == catalogue.splits.index(split) if split else slice(None)
            )
            self.setFixedHeight(min(len(self.confusion.classes) * 16, _TALLEST) + _LINE + 1)
            self.update()

    def cell(self, row: int, column: int) -> QRectF:
        classes, labels, _ = self.confusion
        left = self._margin()
        width, height = (self.width() - left) / max(len(labels), 1), (self.height() - _LINE) / max(len(classes), 1)
        return QRectF(left + column * width, _LINE + row * height, width, height)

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

    def _margin(self) -> int:
        if len(self.confusion.classes) * 10 > _TALLEST:  # too many to name
            return 0
        return min(max(map(self.fontMetrics().horizontalAdvance, self.confusion.classes), default=0), _WIDEST_NAME) + 6

    def _paint_names(self, painter: QPainter, first: QRectF) -> None:
        def write(rect: QRectF, name: str, alignment: Qt.AlignmentFlag) -> None:
            name, metrics = printable(name), painter.fontMetrics()
            while name and metrics.horizontalAdvance(name) > rect.width():  # an ellipsis would leave no room
                name = name[: min(len(name) - 1, 40)]
            painter.drawText(rect, alignment | _ALIGN.AlignVCenter, name)

        painter.setPen(QColor(self._browser.viewer.theme.muted))
        for row, name in enumerate(self.confusion.classes if first.left() else ()):
            write(
                QRectF(0, first.top() + row * first.height(), first.left() - 5, first.height()), name, _ALIGN.AlignRight
            )
        for at, name in enumerate(self.confusion.labels if first.width() > 12 else ()):
            write(QRectF(first.left() + at * first.width(), 0, first.width() - 3, _LINE), name, _ALIGN.AlignHCenter)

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
