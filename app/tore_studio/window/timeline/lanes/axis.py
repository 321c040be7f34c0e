"""The time axis under the lanes, with a flag for each mark."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QColor, QPainter

from tore_core.units import format_clock
from tore_studio.window.controls.plots import round_up, time_labels
from tore_studio.window.timeline.lanes.lane import LABEL_WIDTH, LINE, MIDDLE, Lane

_LEAST_SPACING = 100  # pixels


class Axis(Lane):
    title, help, resizable = "Time", "The time since the first event.", False
    _labels: Sequence[QRect] = ()

    def usual_height(self) -> int:
        return 18

    def draw_label(self, painter: QPainter) -> None:
        pass

    def draw(self, painter: QPainter) -> None:
        first, last = self.range.visible
        spacing = round_up((last - first) * _LEAST_SPACING / self.plot.width())
        times, labels = range(first + -first % spacing, last + 1, spacing), list[QRect]()
        painter.setPen(QColor(self.viewer.theme.muted))
        for time, text in zip(times, time_labels(times, spacing, max(abs(first), abs(last))), strict=True):
            x, width = round(float(self.x_of(time))), self.fontMetrics().horizontalAdvance(text) + 1
            labels.append(QRect(self._within(x - width // 2, width), 4, width, LINE))
            painter.drawLine(x, 1, x, 3)
            painter.drawText(labels[-1], MIDDLE, text)
        self._labels = labels

    def paint_over(self, painter: QPainter) -> None:
        theme, flags = self.viewer.theme, self._flags()
        for label in self._labels:
            if any(area.adjusted(-4, 0, 4, 0).intersects(label) for area, *_ in flags):
                painter.fillRect(label, QColor(theme.panel))
        super().paint_over(painter)
        for area, text, ground, ink in flags:
            painter.fillRect(area, QColor(ground))
            self.write(painter, QPointF(area.left() + 4, area.top()), [(ink, text)], False)

    def _flags(self) -> list[tuple[QRect, str, str, str]]:
        """Those of the marks, and the pointer's time. Each has an area, a text and two colours."""
        theme, workspace, (first, last), flags = self.viewer.theme, self.viewer.workspace, self.range.visible, []

        def add(x: float, text: str, share_left: float, ground: str, ink: str) -> None:
            width = self.fontMetrics().horizontalAdvance(text) + 9
            flags.append(
                (QRect(self._within(round(x - share_left * width), width), 3, width, LINE + 1), text, ground, ink)
            )

        for mark, text, share_left in ((workspace.mark_in, "In", 1), (workspace.mark_out, "Out", 0)):
            if mark is not None and first <= mark <= last:
                add(float(self.x_of(mark)), text, share_left, theme.muted, theme.panel)
        if (pointer := self.range.pointer) is not None:
            add(pointer, format_clock(round(self.time_at(pointer))), 0.5, theme.field, theme.text)
        return flags

    def _within(self, left: int, width: int) -> int:
        return min(max(left, LABEL_WIDTH), self.width() - width - 1)
