"""The time axis under the lanes, with a flag for each mark."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from tore_core.units import format_clock
from tore_studio.window.controls.plots import time_labels
from tore_studio.window.timeline.lanes.lane import LABEL_WIDTH, LINE, Lane, Words

_LEAST_SPACING = 100  # pixels


class Axis(Lane):
    title, help, resizable = "Time", "The time since the first event.", False

    def usual_height(self) -> int:
        return 18

    def draw_label(self, painter: QPainter) -> None:
        pass

    def draw(self, painter: QPainter) -> None:
        first, last = self.range.visible
        least = max((last - first) * _LEAST_SPACING / self.plot.width(), 1)
        power = 10 ** math.floor(math.log10(least))
        spacing = next(power * each for each in (1, 2, 5, 10) if power * each >= least)
        times = range(first + -first % spacing, last + 1, spacing)
        painter.setPen(QColor(self.viewer.theme.muted))
        for time, text in zip(times, time_labels(times, spacing, max(abs(first), abs(last))), strict=True):
            x, width = round(float(self.x_of(time))), self.fontMetrics().horizontalAdvance(text)
            painter.drawLine(x, 1, x, 3)
            left = min(max(x - width / 2, LABEL_WIDTH), self.plot.right() - width)
            painter.drawText(QRectF(left, 4, width + 1, LINE), Qt.AlignmentFlag.AlignVCenter, text)

    def values_at(self, time: float) -> Words:
        return [(self.viewer.theme.text, format_clock(round(time)))]

    def paint_over(self, painter: QPainter) -> None:
        super().paint_over(painter)
        theme, workspace = self.viewer.theme, self.viewer.workspace
        for mark, text in ((workspace.mark_in, "In"), (workspace.mark_out, "Out")):
            if mark is not None:
                x, width = round(float(self.x_of(mark))), self.fontMetrics().horizontalAdvance(text) + 8
                outwards = x - width >= LABEL_WIDTH if text == "In" else x + width <= self.width()
                left = x - width if (text == "In") == outwards else x
                painter.fillRect(left, 2, width + 1, LINE + 1, QColor(theme.muted))
                self.write(painter, QPointF(left + 4, 2), [(theme.panel, text)], False)
