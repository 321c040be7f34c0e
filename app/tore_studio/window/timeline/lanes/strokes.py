"""Arrays as lines and bars, in a lane's pixels."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from tore_studio.drawing.theme import Theme

TICK_SPACING = 6  # pixels, at least

# No orange and no blue, which are ON and OFF.
_INKS = ("#ff5ca8", "#2fc9b0", "#b48cff", "#a9c93f", "#9aa3b2", "#f0605a")


def inks(theme: Theme) -> list[str]:
    light = QColor(theme.panel).lightness() > 128
    return [QColor(each).darker(145).name() if light else each for each in _INKS]


def line(painter: QPainter, x: np.ndarray, y: np.ndarray, colour: str | QColor) -> None:
    """It breaks at a NaN. One pixel wide, as Qt draws any wider line many times more slowly."""
    if np.isfinite(y).any():
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colour), 0))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPath(pg.arrayToQPath(np.asarray(x, float), np.asarray(y, float), "finite"))
        painter.restore()


def steps(painter: QPainter, edges: np.ndarray, y: np.ndarray, colour: str | QColor) -> None:
    line(painter, np.repeat(edges, 2)[1:-1], np.repeat(y, 2), colour)


def bars(painter: QPainter, left: np.ndarray, right: np.ndarray, base: float, y: object, colour: QColor) -> None:
    """From `base` to `y`, each at least a pixel wide."""
    left, right, y = np.broadcast_arrays(np.round(left), np.round(right), np.asarray(y))
    columns = zip(left.tolist(), np.maximum(right - left, 1).tolist(), y.tolist(), strict=True)
    for x, width, top in columns:
        painter.fillRect(QRectF(x, min(top, base), width, abs(top - base)), colour)
