"""The event rate with the frames' change over it, which is dragged until the two agree."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from tore_studio.drawing.theme import Theme
from tore_studio.viewer.attaching import Motion
from tore_studio.window.controls.plots import Plot, TimeAxis, show_steps, show_ticks

_NUDGE = 1000  # µs
_FINE = 0.1  # with Shift


class MotionStrip(Plot):
    dragged = Signal(object)  # the new offset, which may be too large for a C int

    def __init__(self, theme: Theme) -> None:
        super().__init__(84, bottom=TimeAxis, left=None)
        self.apply_theme(theme)
        self.setAccessibleName("The frames' offset")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setCursor(Qt.CursorShape.SizeHorCursor)
        self._theme, self._offset, self._grip = theme, 0, (0.0, 0)
        self._rate, self._change, self._mark = (self.add(pg.PlotCurveItem()) for _ in range(3))
        self._motion, self.dragging = Motion(), False

    def show_motion(self, motion: Motion) -> None:
        self._motion = motion
        for curve, edges, heights, colour, alpha in (
            (self._rate, motion.event_edges, motion.rate, self._theme.muted, 110),
            (self._change, motion.frame_edges, motion.change, self._theme.accent, 0),
        ):
            top = np.percentile(heights[heights > 0], 99) if heights.any() else 1
            show_steps(curve, edges, heights / top, colour, alpha)
        first, last = motion.frame_edges[[0, -1]] + self._offset
        margin = max(last - first, 1) / 8
        self.view.setRange(xRange=(first - margin, last + margin), yRange=(0, 1.1), padding=0)

    def show_offset(self, offset: int) -> None:
        self._offset = offset
        self._change.setPos(offset, 0)

    def show_time(self, t: int | None) -> None:
        show_ticks(self._mark, np.array([] if t is None else [t]), 0, 1.1, self._theme.text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip, self.dragging = (event.position().x(), self._offset), True

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and len(self._motion.change):
            x, offset = self._grip
            step = self.view.viewPixelSize()[0] * _speed(event)
            self._grip = event.position().x(), offset + round((event.position().x() - x) * step)
            self.dragged.emit(round(self._grip[1], -1))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.dragging = False
        self.dragged.emit(self._offset)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key())):
            self.dragged.emit(self._offset + round(direction * _NUDGE * _speed(event)))
        else:
            event.ignore()


def _speed(event: QMouseEvent | QKeyEvent) -> float:
    return _FINE if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1
