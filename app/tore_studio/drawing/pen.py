"""Small drawing steps that the painters share."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from tore_studio.drawing.colours import colour
from tore_studio.drawing.theme import Theme
from tore_studio.panels.content import Stroke

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_UNCLIPPED = int(Qt.TextFlag.TextDontClip)  # Python's flags are slow to combine


def write(painter: QPainter, rect: QRectF, text: str, ink: str | QColor, align: Qt.AlignmentFlag = LEFT) -> float:
    """One line, shortened to fit. Returns its width."""
    metrics, room = painter.fontMetrics(), int(rect.width()) + 1
    if (width := metrics.horizontalAdvance(text)) >= room:
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, room)
        width = metrics.horizontalAdvance(text)
    painter.setPen(QColor(ink))
    painter.drawText(rect, int(align) | _UNCLIPPED, text)
    return width


def chip(painter: QPainter, corner: QPointF, text: str, within: QRectF, ink: str = "#f2f4f8") -> float:
    """Words on a dark ground, readable over any image. They are moved to stay `within`. Returns the width."""
    width = min(painter.fontMetrics().horizontalAdvance(text) + 12, within.width())
    height = painter.fontMetrics().height() + 4
    left = max(within.left(), min(corner.x(), within.right() - width))
    rect = QRectF(left, max(within.top(), min(corner.y(), within.bottom() - height)), width, height)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(12, 14, 18, 215))
    painter.drawRoundedRect(rect, 4, 4)
    write(painter, rect.adjusted(6, 0, -6, 0), text, ink)
    return width


def image_of(pixels: np.ndarray, format: QImage.Format = QImage.Format.Format_RGB32) -> QImage:
    """A view of contiguous ARGB pixels, which must outlive it."""
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], format)


def strokes(
    painter: QPainter,
    all: Iterable[Stroke],
    project: Callable[[np.ndarray], np.ndarray],
    theme: Theme,
    size: float = 1.0,
) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for stroke in all:
        ink = colour(stroke.colour, theme)
        painter.setOpacity(stroke.opacity)
        points = [None if math.isnan(x + y) else QPointF(x, y) for x, y in project(stroke.points).tolist()]
        painter.setPen(QPen(ink, stroke.width * size, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        for start, end in pairwise(points):
            if stroke.width and start is not None and end is not None:
                painter.drawLine(start, end)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink)
        for point in points:
            if stroke.dot and point is not None:
                painter.drawEllipse(point, stroke.dot * size, stroke.dot * size)
    painter.restore()
