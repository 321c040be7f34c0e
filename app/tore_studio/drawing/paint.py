"""Paints one panel. The window and every export go through here."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter

from tore_studio.drawing import colours, pen, tiling
from tore_studio.drawing.paint_layers import Marks, paint_layers
from tore_studio.drawing.paint_scene import paint_scene
from tore_studio.drawing.picture import Picture, body, has_bar, legend_has_own_line, one_line
from tore_studio.drawing.theme import THEMES, Theme
from tore_studio.panels.content import Content, Layers, Message


def paint(painter: QPainter, rect: QRectF, picture: Picture, marks: Marks, theme: Theme) -> None:
    content = picture.content
    painter.setFont(font(11))
    if isinstance(content, Message):
        painter.setFont(font(13))
        painter.setPen(QColor(theme.muted))
        painter.drawText(rect.adjusted(18, 8, -18, -8), pen.CENTRE | Qt.TextFlag.TextWordWrap, content.text)
        return
    if isinstance(content, Layers):
        around = paint_layers(painter, rect, picture, marks, theme)
    else:
        around = paint_scene(painter, rect, picture, theme)
    if has_bar(rect, content):
        _colour_bar(painter, rect, around, content, theme)
    _footer(painter, rect, picture, theme)
    if picture.caveats:
        area = body(rect, content).adjusted(2, 2, -2, -2)
        area.setRight(min(area.right(), around.right() - 4))
        pen.chip(painter, QPointF(area.right(), around.top() + 4), picture.caveats, area, THEMES["dark"].warning)


def font(pixels: int, bold: bool = False) -> QFont:
    sized = QFont()
    sized.setPixelSize(pixels)
    sized.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return sized


def _colour_bar(painter: QPainter, rect: QRectF, beside: QRectF, content: Content, theme: Theme) -> None:
    top = max(beside.top(), rect.top() + 2 + tiling.LABEL_HEIGHT)
    bar = QRectF(beside.right() + 8, top, 9, max(beside.bottom() - top, 10))
    pixels = np.ascontiguousarray(colours.table(content.colours)[::-1, None])
    painter.drawImage(bar, pen.image_of(pixels))
    title = QRectF(bar.left(), top - tiling.LABEL_HEIGHT - 1, rect.right() - bar.left(), tiling.LABEL_HEIGHT)
    if painter.fontMetrics().horizontalAdvance(content.bar_title) <= title.width():
        pen.write(painter, title, content.bar_title, theme.muted)
    taken: list[float] = []
    for place, text in content.ticks:
        y = bar.bottom() - place * bar.height()
        middle = min(max(y, bar.top() + 5), bar.bottom() - 5)
        if all(abs(middle - other) > 13 for other in taken):
            taken.append(middle)
            pen.write(painter, QRectF(bar.right() + 5, middle - 8, 60, 16), text, theme.muted)
            painter.drawLine(QLineF(bar.right(), y, bar.right() + 3, y))


def _footer(painter: QPainter, rect: QRectF, picture: Picture, theme: Theme) -> None:
    content = picture.content
    line = QRectF(rect.left() + 8, rect.bottom() - tiling.FOOTER_HEIGHT, rect.width() - 16, tiling.FOOTER_HEIGHT)
    legend = line.translated(0, 3 - tiling.FOOTER_HEIGHT) if legend_has_own_line(rect, content) else line
    for name, words in content.legend if legend is not line or one_line(rect, content) or not content.caption else ():
        swatch, ink = QRectF(legend.left(), legend.center().y() - 4, 8, 8), colours.colour(name, theme)
        if abs(ink.lightness() - QColor(theme.panel).lightness()) < 40:  # another program's black or white
            painter.fillRect(swatch.adjusted(-1, -1, 1, 1), QColor(theme.muted))
        painter.fillRect(swatch, ink)
        legend.setLeft(legend.left() + 22 + pen.write(painter, legend.adjusted(12, 0, 0, 0), words, theme.muted))
    pen.write(painter, line, _fitting(painter, content.caption, line), theme.text)


def _fitting(painter: QPainter, caption: str, room: QRectF) -> str:
    """A caption's parts come in order of importance, and those that do not fit are left out whole."""
    parts = caption.split(" · ")
    while parts and painter.fontMetrics().horizontalAdvance(" · ".join(parts)) > room.width():
        parts.pop()
    return " · ".join(parts)
