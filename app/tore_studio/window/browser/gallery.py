"""The samples as thumbnails. It paints only those in sight, so its cost does not grow with the data set."""

from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QHelpEvent, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from tore_core.datasets.catalogue.problems import IS_BAD, IS_ODD
from tore_core.recording.notes import printable
from tore_studio.drawing.paint import font
from tore_studio.drawing.theme import THEMES
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.window.browser import wording
from tore_studio.window.controls.icons import icon

_NARROWEST, _GAP, _LINE = 78, 3, 14
_FRAME_MILLISECONDS = 40
_KEY, _ALIGN = Qt.Key, Qt.AlignmentFlag


class Gallery(QAbstractScrollArea):
    def __init__(self, browser: Browser) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setAccessibleName("Samples")
        self.viewport().setMouseTracking(True)
        self._browser = browser
        self._shape = 1.0  # a picture's height over its width
        self._hovered: int | None = None  # a place
        self._tag = icon("tag", color=wording.right_colour(THEMES["dark"]))  # on a black picture
        self._frame = 0
        self._playing = QTimer(self, interval=_FRAME_MILLISECONDS)
        self._playing.timeout.connect(self._advance)
        browser.opened.connect(self._begin)
        browser.listed.connect(self._relist)
        browser.moved.connect(self.show_current)
        for signal in (browser.updated, browser.viewer.themed):
            signal.connect(self._refresh)

    @property
    def columns(self) -> int:
        return max(
            self.viewport().width() // (_NARROWEST if self._shape > 0.9 and not self._wordy else _NARROWEST * 4 // 3), 1
        )

    def tile(self, place: int) -> QRect:
        size, (line, column) = self._size(), divmod(place, self.columns)
        return QRect(QPoint(column * size.width(), line * size.height() - self.verticalScrollBar().value()), size)

    def show_current(self) -> None:
        if (place := self._browser.place) is not None:
            tile, bar = self.tile(place), self.verticalScrollBar()
            bar.setValue(bar.value() + min(tile.top(), max(tile.bottom() + 1 - self.viewport().height(), 0)))
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        browser, theme, height = self._browser, self._browser.viewer.theme, self._size().height()
        top = self.verticalScrollBar().value()
        first, last = top // height * self.columns, ((top + self.viewport().height()) // height + 1) * self.columns
        rows = browser.rows[first:last].tolist()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.panel))
            if browser.survey is None or browser.thumbnails is None:
                return
            browser.survey.in_sight = rows
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font(11))
            for place, (row, picture) in enumerate(zip(rows, browser.thumbnails.stills(rows), strict=True), first):
                if (tile := self.tile(place)).intersects(event.rect()):
                    film = browser.thumbnails.film(row) if place == self._hovered else None
                    playing = film is not None and film.size
                    share = (self._frame % len(film) + 1) / len(film) if film is not None and playing else 0
                    shown = film[self._frame % len(film)] if film is not None and playing else picture
                    self._paint_tile(painter, tile, row, shown, share)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._relist(False)
        self.show_current()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._browser.survey:
            self._browser.survey.hold()
        self._hover(None)
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (place := self._at(event.position().toPoint())) is not None:
            self._browser.viewer.attempt(self._browser.go, int(self._browser.rows[place]))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover(self._at(event.position().toPoint()))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Leave, QEvent.Type.Hide):
            self._hover(None)
        elif event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            if (place := self._at(event.pos())) is not None:
                tile, words = self.tile(place), wording.tooltip(self._browser, int(self._browser.rows[place]))
                QToolTip.showText(self.viewport().mapToGlobal(tile.bottomLeft()), words, self.viewport(), tile)
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page = max(self.viewport().height() // self._size().height(), 1) * self.columns
        steps = {_KEY.Key_Right: 1, _KEY.Key_Down: self.columns, _KEY.Key_PageDown: page, _KEY.Key_End: 1 << 40}
        steps |= {_KEY.Key_Left: -1, _KEY.Key_Up: -self.columns, _KEY.Key_PageUp: -page, _KEY.Key_Home: -1 << 40}
        if step := steps.get(_KEY(event.key())):
            self._browser.viewer.attempt(self._browser.step, step)
        else:
            event.ignore()

    def _size(self) -> QSize:
        width = self.viewport().width() // self.columns
        return QSize(width, round((width - 2 * _GAP) * self._shape) + 2 * _GAP + self._lines() * _LINE + 2)

    @property
    def _wordy(self) -> bool:
        """Whether its classes have long names. Labelling adds to them."""
        catalogue = self._browser.catalogue
        return catalogue is not None and _longest(catalogue.classes) > (3 if self._browser.predicting else 6)

    def _lines(self) -> int:
        catalogue = self._browser.catalogue
        predicting = self._browser.predicting
        return 1 + bool(catalogue and (catalogue.classes or predicting)) + (self._wordy and predicting)

    def _at(self, point: QPoint) -> int | None:
        size = self._size()
        column, line = (
            point.x() // max(size.width(), 1),
            (point.y() + self.verticalScrollBar().value()) // size.height(),
        )
        place = line * self.columns + column
        return place if 0 <= column < self.columns and 0 <= place < len(self._browser.rows) else None

    def _begin(self) -> None:
        self._shape = 1.0
        if self._browser.thumbnails:
            self._browser.thumbnails.made.connect(self.viewport().update)
        self._relist(True)

    def _refresh(self) -> None:
        """The tiles take the shape of the first sample's sensor."""
        catalogue = self._browser.catalogue
        first = next((each for each in catalogue.facts[:20] if each and each.width), None) if catalogue else None
        self._shape = min(max(first.height / first.width, 0.56), 1.0) if first else self._shape
        self._relist(False)

    def _relist(self, from_top: bool) -> None:
        bar, height, room = self.verticalScrollBar(), self._size().height(), self.viewport().height()
        bar.setRange(0, max(-(-len(self._browser.rows) // self.columns) * height - room, 0))
        bar.setPageStep(room)
        bar.setSingleStep(height // 3)
        if from_top:
            self._hover(None)
            bar.setValue(0)
        self.viewport().update()

    def _hover(self, place: int | None) -> None:
        if place != self._hovered:
            self._hovered, self._frame = place, 0
            self._playing.stop() if place is None else self._playing.start()
            self.viewport().update()

    def _advance(self) -> None:
        self._frame += 1
        self.viewport().update(self.tile(self._hovered or 0))

    def _paint_tile(self, painter: QPainter, tile: QRect, row: int, picture: np.ndarray | None, played: float) -> None:
        browser, theme = self._browser, self._browser.viewer.theme
        assert browser.catalogue is not None
        entry, flags = browser.catalogue.entries[row], int(browser.catalogue.review.flags[row])
        frame = QRectF(tile.adjusted(_GAP, _GAP, -_GAP, -_GAP - self._lines() * _LINE - 2))
        if current := row == browser.current:
            painter.setPen(QPen(QColor(theme.text), 1.5))
            painter.setBrush(QColor(theme.field))
            painter.drawRoundedRect(QRectF(tile).adjusted(0.75, 0.75, -0.75, -0.75), 5, 5)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor("black" if picture is not None and picture.size else theme.field))
        painter.drawRoundedRect(frame, 3, 3)
        if picture is not None and picture.size:
            _paint_picture(painter, frame.adjusted(1, 1, -1, -1), picture)
        if played:
            painter.fillRect(QRectF(frame.left(), frame.bottom() - 2, frame.width() * played, 2), QColor("#e4e7ec"))
        if browser.catalogue.left_out[row]:
            painter.fillRect(frame, QColor(0, 0, 0, 150))
            self._paint_badge(painter, frame.adjusted(0, frame.height() - _LINE, 0, 0), "Left out", QColor(theme.muted))
        elif browser.catalogue.measures["labels"][row]:
            corner = frame.bottomRight().toPoint()
            self._tag.paint(painter, QRect(corner.x() - 17, corner.y() - 17, 15, 15))
        if flags & (IS_BAD | IS_ODD):
            self._paint_badge(painter, frame, *wording.health(flags & (IS_BAD | IS_ODD), theme))
        line, metrics = QRectF(frame.left() + 1, frame.bottom() + 2, frame.width() - 2, _LINE), painter.fontMetrics()

        def write(text: str, colour: QColor, side: Qt.AlignmentFlag, room: float) -> int:
            painter.setPen(colour)
            painter.drawText(
                line,
                side | _ALIGN.AlignVCenter,
                text := metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(room)),
            )
            return metrics.horizontalAdvance(text)

        said, colour = wording.answer(browser, row)
        said = said and ("✓" if said == entry.label else f"→ {said}")
        if self._lines() == 2:
            used = write(said, colour, _ALIGN.AlignRight, line.width() * (0.6 if entry.label else 1))
            write(printable(entry.label), QColor(theme.text), _ALIGN.AlignLeft, line.width() - used - 3 * bool(used))
            line.translate(0, _LINE)
        elif self._lines() == 3:
            for text, ink in (printable(entry.label), QColor(theme.text)), (said, colour):
                write(text, ink, _ALIGN.AlignLeft, line.width())
                line.translate(0, _LINE)
        name, colour = printable(PurePosixPath(entry.name).stem), QColor(theme.text if current else theme.muted)
        write(name, colour, _ALIGN.AlignLeft, line.width())

    def _paint_badge(self, painter: QPainter, frame: QRectF, words: str, colour: QColor) -> None:
        painter.setFont(font(10))
        words = (
            words if painter.fontMetrics().horizontalAdvance(words) < frame.width() - 4 else words.partition(" +")[0]
        )
        badge = QRectF(frame.left(), frame.top(), frame.width(), _LINE)
        painter.setBrush(colour)
        painter.drawRoundedRect(badge, 3, 3)
        painter.setPen(QColor(self._browser.viewer.theme.panel))
        painter.drawText(badge, _ALIGN.AlignCenter, words)
        painter.setFont(font(11))


def _paint_picture(painter: QPainter, frame: QRectF, picture: np.ndarray) -> None:
    height, width, _ = picture.shape
    scale = min(frame.width() / width, frame.height() / height)
    target = QRectF(0, 0, width * scale, height * scale)
    target.moveCenter(frame.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, scale < 2)
    painter.drawImage(target, QImage(picture.data, width, height, 3 * width, QImage.Format.Format_RGB888))


@lru_cache(1)
def _longest(names: tuple[str, ...]) -> int:
    return max(map(len, names), default=0)
