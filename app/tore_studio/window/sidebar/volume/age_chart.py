"""The distribution of ages in each layer, with τ′ and τ as handles, and what each layer adds and costs."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from tore_core.analysis.tuning.ages import Ages
from tore_core.representations.history.fifo import SHORT_HISTORY
from tore_core.representations.tore import TAU, TAU_PRIME, K
from tore_core.units import format_bytes, format_duration, format_share
from tore_studio.drawing.paint import font
from tore_studio.drawing.theme import Theme
from tore_studio.window.controls.plots import faded
from tore_studio.window.controls.widgets import tip

COLOUR = "#9d7bea"
_HELP = (
    "How many cells of each layer have each age; heights are square roots. Drag τ′ and τ: the grey ages outside them "
    "are clipped. “Adds” is how many more ages the volume holds with that layer, and “size” is the volume up to it. "
    "Point at a layer for its own shares, and click its number to make that K."
)
_LEFT, _ADDS, _SIZE = 15, 38, 46  # the columns' widths
_TOP, _ROWS, _LINE = 16, 60, 13  # heights
_FEWEST_ROWS = 5
_RIGHT, _CENTRE = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, Qt.AlignmentFlag.AlignCenter


class AgeChart(QWidget):
    """It only reports edits, like a `Form`."""

    edited = Signal(str, object)

    def __init__(self, theme: Theme) -> None:
        super().__init__(mouseTracking=True, toolTip=tip(_HELP), accessibleName="Ages in each layer")
        self.setFixedHeight(_TOP + _ROWS + 2 * _LINE + 3)
        self.theme = theme
        self.ages: Ages | None = None
        self.partial = False
        self.dragged: str | None = None
        self._handles = {"tau_prime": TAU_PRIME.default, "tau": TAU.default}
        self._length = 0
        self._decades = 1, 7
        self._hovered: int | None = None

    def show_values(self, tau: int, tau_prime: int, length: int) -> None:
        """The axis covers the recording's `length` too. It holds still under a dragged handle."""
        self._handles, self._length = {"tau_prime": tau_prime, "tau": tau}, min(length, SHORT_HISTORY // 2)
        if self.dragged is None:
            low, high = max(tau_prime / 3, 1), max(1.5 * tau, self._length)
            self._decades = math.floor(math.log10(low)), math.ceil(math.log10(high))
        self.update()

    def show_ages(self, ages: Ages | None, partial: bool) -> None:
        self.ages, self.partial = ages, partial
        self.update()

    @property
    def plot(self) -> QRectF:
        return QRectF(_LEFT, _TOP, self.width() - _LEFT - _ADDS - _SIZE, _ROWS)

    @property
    def rows(self) -> int:
        """With at least one layer after the K-th."""
        return min(max(self.ages.k + 1 if self.ages else 0, _FEWEST_ROWS), int(K.high))

    @property
    def words(self) -> str:
        if (ages := self.ages) is None:
            return ""
        layer = self._hovered
        if layer is not None and layer >= ages.k:
            if layer >= len(ages.filled):
                return f"Layer {layer + 1} is counted when the time rests."
            return f"Layer {layer + 1}: {format_share(ages.filled[layer])} filled, for {format_bytes(ages.layer_bytes)}"
        shares = ages.shares(layer)
        old = {"empty": shares["empty"], "at τ": shares["at_tau"]}
        if not ages.tells_empty:
            old = {"empty or at τ": sum(old.values())}
        parts = [f"{format_share(share)} {name}" for name, share in (old | {"at τ′": shares["at_tau_prime"]}).items()]
        return ("" if layer is None else f"Layer {layer + 1}: ") + " · ".join(parts + ["partial"] * self.partial)

    def x_of(self, age: float | np.ndarray) -> np.ndarray:
        return np.interp(np.log10(np.maximum(age, 1)), self._decades, (self.plot.left(), self.plot.right()))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(font(10))
            painter.fillRect(self.plot, QColor(self.theme.field))
            self._paint_axis(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.ages is not None:
                self._paint_layers(painter, self.ages)
                self._paint_columns(painter, self.ages)
            painter.setFont(font(11))
            self._paint_handles(painter)
            painter.setPen(self.theme.text)
            words = painter.fontMetrics().elidedText(self.words, Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(QRectF(0, self.height() - _LINE - 2, self.width(), _LINE + 2), words)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if self._on_plot(event):
            x = event.position().x()
            self.dragged = min(self._handles, key=lambda name: abs(self.x_of(self._handles[name]) - x))
            self.mouseMoveEvent(event)
        elif (layer := self._layer_at(event)) is not None:
            self.edited.emit("k", layer + 1)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.dragged:
            power = np.interp(event.position().x(), (self.plot.left(), self.plot.right()), self._decades)
            self.edited.emit(self.dragged, round(min(float(f"{10**power:.2g}"), TAU.high)))
        self._hovered = None if self.dragged else self._layer_at(event)
        other = Qt.CursorShape.ArrowCursor if self._hovered is None else Qt.CursorShape.PointingHandCursor
        self.setCursor(Qt.CursorShape.SizeHorCursor if self.dragged or self._on_plot(event) else other)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.dragged = None
        self.show_values(**self._handles, length=self._length)

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def _on_plot(self, event: QMouseEvent) -> bool:
        return self.plot.adjusted(-2, -_TOP, 4, _LINE).contains(event.position())

    def _layer_at(self, event: QMouseEvent) -> int | None:
        layer = math.floor((event.position().y() - _TOP) / _ROWS * self.rows)
        return layer if 0 <= layer < self.rows else None

    def _paint_axis(self, painter: QPainter) -> None:
        low, high = self._decades
        step = math.ceil(36 * (high - low) / self.plot.width())
        for power in range(low, high + 1):
            x = round(float(self.x_of(10.0**power)))
            painter.setPen(self.theme.border)
            painter.drawLine(x, _TOP, x, _TOP + _ROWS + 1)
            if (power - 6) % step == 0:
                painter.setPen(self.theme.muted)
                painter.drawText(QRectF(x - 30, _TOP + _ROWS + 1, 60, _LINE), _CENTRE, format_duration(10**power))

    def _paint_layers(self, painter: QPainter, ages: Ages) -> None:
        plot, height = self.plot, _ROWS / self.rows
        shown = np.flatnonzero((ages.edges[1:] > 10 ** self._decades[0]) & (ages.edges[:-1] < 10 ** self._decades[1]))
        levels = np.sqrt(ages.counts / np.diff(np.log(ages.edges + 1)))[:, shown]
        levels *= (height - 0.5) / (levels.max() or 1)
        xs = self.x_of(np.column_stack([ages.edges[shown], ages.edges[shown + 1]])).ravel().tolist()
        outlines = []
        for layer, row in enumerate(levels):
            floor = _TOP + (layer + 1) * height
            ys = [floor, *(floor - np.repeat(row, 2)).tolist(), floor]
            outlines.append(QPolygonF(list(map(QPointF, [xs[0], *xs, xs[-1]], ys))))
        left, right = (float(self.x_of(age)) for age in self._handles.values())
        painter.setPen(Qt.PenStyle.NoPen)
        for area, colour in (plot, faded(self.theme.muted, 140)), (QRectF(left, _TOP, right - left, _ROWS), COLOUR):
            painter.setClipRect(area)
            painter.setBrush(QColor(colour))
            for outline in outlines:
                painter.drawPolygon(outline)
        painter.setClipping(False)
        painter.fillRect(plot.adjusted(0, ages.k * height, 0, 0), faded(self.theme.panel, 170))
        if self._hovered is not None:
            painter.fillRect(QRectF(0, _TOP + self._hovered * height, self.width(), height), faded(COLOUR, 36))

    def _paint_columns(self, painter: QPainter, ages: Ages) -> None:
        """As many rows as have room, with the K-th among them."""
        height, layers, right = _ROWS / self.rows, ages.layers(), self.plot.right()

        def write(y: float, *texts: str) -> None:
            for left, width, text in zip((0, right, right + _ADDS), (_LEFT - 3, _ADDS, _SIZE), texts, strict=True):
                painter.drawText(QRectF(left, y - _LINE / 2, width, _LINE), _RIGHT | Qt.TextFlag.TextDontClip, text)

        painter.setPen(self.theme.muted)
        write(_TOP / 2 + 1, "k", "adds", "size")
        step = math.ceil(10 / height)
        for layer in range((ages.k - 1) % step, self.rows, step):
            adds = layers[layer]["adds"] if layer < len(layers) else None
            words = "" if adds is None else "<0.1%" if 0 < adds < 1e-3 else "+" + format_share(adds).lstrip(">")
            painter.setPen(self.theme.text if layer < ages.k else self.theme.muted)
            y = max(_TOP + (layer + 0.5) * height, _TOP + 4)
            write(y, str(layer + 1), words, format_bytes((layer + 1) * ages.layer_bytes))

    def _paint_handles(self, painter: QPainter) -> None:
        for parameter in (TAU_PRIME, TAU):
            x = float(self.x_of(self._handles[parameter.name]))
            painter.setPen(QPen(QColor(self.theme.text), 1.2))
            painter.drawLine(QPointF(x, _TOP - 1), QPointF(x, _TOP + _ROWS))
            painter.setBrush(QColor(self.theme.text))
            painter.drawRoundedRect(flag := QRectF(x - 15 * (parameter is TAU), 2, 15, _TOP - 3), 2, 2)
            painter.setPen(self.theme.panel)
            painter.drawText(flag, _CENTRE, parameter.label)
