"""A picture on which numbered points are clicked."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QTransform, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from tore_studio.document.workspace import Zoom
from tore_studio.drawing.paint import font
from tore_studio.drawing.theme import Theme

_GRIP = 9  # pixels of the screen
_NUDGES = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class PointPicker(QWidget):
    """Points are in the picture's pixels, whose centres have whole coordinates. The wheel zooms."""

    moved = Signal()  # a point was added or moved
    removed = Signal(int)  # asked for; the owner does it

    def __init__(self, name: str, theme: Theme, editable: bool = True) -> None:
        super().__init__()
        self.points: list[tuple[float, float]] = []
        self._theme, self._editable, self._image, self._zoom, self._held = theme, editable, QImage(), Zoom(), -1
        self.setAccessibleName(name)
        self.setMinimumSize(240, 180)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        if editable:
            self.setCursor(Qt.CursorShape.CrossCursor)
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_picture(self, levels: np.ndarray | None) -> None:
        """Grey or RGB, from 0 to 1."""
        self._image = QImage()
        if levels is not None:
            pixels = np.ascontiguousarray(levels.clip(0, 1) * 255 + 0.5, np.uint8)
            kind = QImage.Format.Format_RGB888 if pixels.ndim == 3 else QImage.Format.Format_Grayscale8
            self._image = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], kind).copy()
        self.update()

    def on_screen(self, x: float, y: float) -> QPointF:
        return self._placing().map(QPointF(x + 0.5, y + 0.5))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self._theme.window))
            if self._image.isNull():
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self._placing().m11() < 1.5)
            painter.drawImage(self._placing().mapRect(QRectF(self._image.rect())), self._image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font(12))
            for number, point in enumerate(self.points, 1):
                centre = self.on_screen(*point)
                for colour, width in (("black", 3.5), ("white", 1.5)):  # to show on any picture
                    painter.setPen(QPen(QColor(colour), width))
                    painter.drawEllipse(centre, 6, 6)
                    painter.drawPoint(centre)
                painter.fillRect(box := QRectF(centre.x() + 8, centre.y() - 20, 16, 15), QColor("black"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(number))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._editable or self._image.isNull():
            return
        gaps = [(self.on_screen(*point) - event.position()).manhattanLength() for point in self.points]
        self._held = int(np.argmin(gaps)) if gaps and min(gaps) <= _GRIP else -1
        x, y = self._in_picture(event.position())
        if event.button() == Qt.MouseButton.RightButton and self._held >= 0:
            self.removed.emit(self._held)
        elif event.button() == Qt.MouseButton.LeftButton and self._held < 0 and self._within(x, y) == (x, y):
            self._held = len(self.points)
            self.points.append((x, y))
            self._put(x, y)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._put(*self._in_picture(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """For the point that was touched last."""
        key = Qt.Key(event.key())
        if not 0 <= self._held < len(self.points):
            event.ignore()
        elif key in _NUDGES:
            self._put(*np.add(self.points[self._held], np.divide(_NUDGES[key], self._placing().m11())).tolist())
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.removed.emit(self._held)
            self._held = len(self.points) - 1
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self._image.isNull():
            x, y = self._in_picture(event.position())
            shares = (x + 0.5) / self._image.width(), (y + 0.5) / self._image.height()
            self._zoom = self._zoom.about(*shares, 1.25 ** (event.angleDelta().y() / 120))
            self.update()

    def _put(self, x: float, y: float) -> None:
        if 0 <= self._held < len(self.points):
            x, y = self._within(x, y)
            self.points[self._held] = round(x, 2), round(y, 2)
            self.update()
            self.moved.emit()

    def _within(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, -0.5), self._image.width() - 0.5), min(max(y, -0.5), self._image.height() - 0.5)

    def _in_picture(self, place: QPointF) -> tuple[float, float]:
        point = self._placing().inverted()[0].map(place)
        return point.x() - 0.5, point.y() - 0.5

    def _placing(self) -> QTransform:
        width, height, zoom = max(self._image.width(), 1), max(self._image.height(), 1), self._zoom
        scale = min(self.width() / width, self.height() / height) * zoom.factor
        left, top = self.width() / 2 - zoom.x * width * scale, self.height() / 2 - zoom.y * height * scale
        return QTransform(scale, 0, 0, scale, left, top)
