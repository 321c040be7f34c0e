"""Beside a recording's export settings: a picture of the range, on which the region is shown and can be dragged."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QRegion
from PySide6.QtWidgets import QWidget

from tore_core.errors import ToreError
from tore_studio.document.workspace import Box
from tore_studio.viewer.cutting import Cutting
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.widgets import button, column, label, row

_ROOM = 340, 255
_SHADE = QColor(0, 0, 0, 150)
_LEAST_DRAG = 4


class CutPicker(QWidget):
    def __init__(self, cutting: Cutting, form: Settings) -> None:
        super().__init__()
        self._cutting, self._form, self._pictured = cutting, form, (0, 0)
        self.picture = _Picture(cutting.size)
        self.picture.dragged.connect(lambda box: self._fill_in(cutting.region_values(box)))
        self.whole_range = button("Whole length", lambda: self._fill_in(cutting.range_values()))
        self.whole_region = button("Whole picture", lambda: self._fill_in(cutting.region_values()))
        hint = label("Drag across the picture, or type the region.", "muted")
        self.setLayout(column(row(0, self.picture, 0), hint, row(self.whole_range, self.whole_region), 0))
        form.edited.connect(self._follow)
        self._follow()

    def _fill_in(self, values: Mapping[str, int]) -> None:
        for name, value in values.items():
            self._form.controls[name].setModified(False)
            self._form.edited.emit(name, value)

    def _follow(self) -> None:
        values, picture = self._form.values, self.picture
        with suppress(ToreError):  # the dialog's summary says what is wrong
            picture.box = self._cutting.region(values)
            if self._pictured != (span := (values["start"], values["end"])):
                self._pictured = span
                picture.show_levels(self._cutting.picture(values))
        picture.update()


class _Picture(QWidget):
    dragged = Signal(object)

    def __init__(self, pixels: tuple[int, int]) -> None:
        super().__init__()
        self.box: Box | None = None
        self._pixels, self._image, self._pressed = pixels, QImage(), QPointF()
        self._scale = min(room / side for room, side in zip(_ROOM, pixels, strict=True))
        self.setFixedSize(*(max(round(side * self._scale), 1) for side in pixels))
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_levels(self, levels: np.ndarray) -> None:
        grey = np.rint(48 + 207 * levels).astype(np.uint8)  # never black, so that the shade shows on it
        image = QImage(grey.data, *self._pixels, grey.strides[0], QImage.Format.Format_Grayscale8)
        modes = Qt.TransformationMode
        mode = modes.SmoothTransformation if self._scale < 2 else modes.FastTransformation
        size = self.size() * self.devicePixelRatioF()
        self._image = image.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, mode).copy()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), self._image)
            if self.box:
                kept = QRectF(*(side * self._scale for side in self.box)).toAlignedRect()
                painter.setClipRegion(QRegion(self.rect()).subtracted(QRegion(kept)))
                painter.fillRect(self.rect(), _SHADE)
                painter.setClipping(False)
                painter.setPen(QPen(Qt.GlobalColor.white, 1, Qt.PenStyle.DashLine))
                painter.drawRect(kept.adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (event.position() - self._pressed).manhattanLength() >= _LEAST_DRAG:
            corners = np.array([each.toTuple() for each in (self._pressed, event.position())]) // self._scale
            inside = corners.clip(0, np.subtract(self._pixels, 1)).astype(int)
            (left, top), (right, bottom) = np.sort(inside, 0).tolist()
            self.dragged.emit((left, top, right - left + 1, bottom - top + 1))
