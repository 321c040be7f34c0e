"""A row under the timeline for each of several recordings: its span, and how its clock is aligned and why."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from tore_core.analysis.overview import overview_rates
from tore_core.analysis.rates import Rates
from tore_core.recording.recording import Recording
from tore_core.recording.streams import full_name
from tore_studio.document.workspace import Input
from tore_studio.drawing.paint import font
from tore_studio.viewer.clocks import Aligner, alignment_of
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.plots import faded
from tore_studio.window.controls.widgets import tip
from tore_studio.window.timeline.timeline import AXIS_WIDTH, TRIGGER_COLOUR, Timeline

ROW_HEIGHT = 28
_WORDS_HEIGHT = 13  # over the bar
_DRAG_START = 3  # pixels, so that a click moves nothing
_HELP = "Drag it to move it in time, with Shift ten times more finely. Click its name for other ways to align it."
_MIDDLE = Qt.AlignmentFlag.AlignVCenter

Command = tuple[str, str, Callable[[], object]]  # words, keys and what it does


class ClockRows(QWidget):
    def __init__(self, viewer: ViewerModel, timeline: Timeline, offer: Callable[..., object]) -> None:
        super().__init__()
        self.viewer, self.timeline, self.aligner = viewer, timeline, Aligner(viewer)
        self.aligner.doubtful.connect(offer)
        self._rates: dict[int, Rates] = {}  # on each recording's own clock, so that they move with a drag
        self._counted: Any = None
        self._dragged: int | None = None
        self._last_x, self._moving, self._owed = 0.0, False, 0.0
        self.setMouseTracking(True)
        self.setFont(font(10))
        self.hide()
        for signal in (viewer.changed, viewer.sources_changed, timeline.panned):
            signal.connect(self._follow)
        for signal in (viewer.moved, viewer.themed, viewer.selected):
            signal.connect(self._repaint)

    def commands(self, id: int | None = None) -> list[Command]:
        """For one recording, or for all."""
        aligner = self.aligner
        ways: list[Command] = [
            ("By triggers, or else event rates", "A", partial(aligner.measure, "auto", id)),
            ("By &triggers", "", partial(aligner.measure, "triggers", id)),
            ("By the nearest trigger pulse", "", partial(aligner.measure, "triggers", id, True)),
            ("By event &rates", "", partial(aligner.measure, "rates", id)),
            ("&Start together", "", partial(aligner.start_together, id)),
            ("As when &opened", "", partial(aligner.reset, id)),
        ]
        return ways + [
            ("The selected recording a step earlier", "Alt+Left", partial(self._nudge, -1)),
            ("The selected recording a step later", "Alt+Right", partial(self._nudge, 1)),
        ] * (id is None)

    def words(self, input: Input) -> str:
        workspace, sources = self.viewer.workspace, self.viewer.sources
        name = full_name(sources[input.id].recording.source)
        if input.id == workspace.inputs[0].id:
            return f"The clock that the others follow · {name}"
        grounds = str(alignment_of(workspace, sources, input.id))
        return f"{grounds[0].upper()}{grounds[1:]} · {name}"

    def bar(self, input: Input) -> QRectF:
        source, top = self.viewer.sources[input.id], self._inputs().index(input) * ROW_HEIGHT + _WORDS_HEIGHT
        left, right = self._x(np.array([source.recording.start, source.recording.end]) - source.zero(input))
        return QRectF(left, top, max(right - left, 2), ROW_HEIGHT - _WORDS_HEIGHT - 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        viewer, theme = self.viewer, self.viewer.theme
        with QPainter(self) as painter:
            for number, input in enumerate(self._inputs()):
                top, name = number * ROW_HEIGHT, viewer.workspace.name_of(input)
                painter.setClipping(False)
                painter.setPen(QColor(theme.text if input.id == viewer.input.id else theme.muted))
                label = QRectF(0, top, AXIS_WIDTH - 4, ROW_HEIGHT)
                painter.drawText(
                    label, _MIDDLE | Qt.AlignmentFlag.AlignRight, f"{self._fitted(name, AXIS_WIDTH - 14)} ▾"
                )
                painter.setClipRect(AXIS_WIDTH, top, self.width() - AXIS_WIDTH, ROW_HEIGHT)
                self._paint_bar(painter, input)
                assumed = number and alignment_of(viewer.workspace, viewer.sources, input.id).assumed
                painter.setPen(QColor(theme.warning if assumed else theme.muted))
                line = QRectF(AXIS_WIDTH + 4, top, self.width() - AXIS_WIDTH - 4, _WORDS_HEIGHT)
                painter.drawText(line, _MIDDLE, self._fitted(self.words(input), int(line.width())))
                painter.setPen(QPen(QColor(theme.text), 2))
                x = float(self._x(np.array(viewer.workspace.time)))
                painter.drawLine(QLineF(x, top + _WORDS_HEIGHT, x, top + ROW_HEIGHT))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (input := self._input_at(event.position())) is None or event.button() != Qt.MouseButton.LeftButton:
            return
        if event.position().x() < AXIS_WIDTH:
            self._show_menu(input, event.globalPosition().toPoint())
        elif self._movable(event.position()):
            self._dragged, self._last_x, self._moving, self._owed = input.id, event.position().x(), False, 0.0

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, (first, last) = event.position().x() - self._last_x, self.timeline.visible
        if self._dragged not in self.viewer.sources:
            movable = self._movable(event.position())
            self.setCursor(Qt.CursorShape.SizeHorCursor if movable else Qt.CursorShape.ArrowCursor)
        elif self._moving or abs(moved) >= _DRAG_START:
            if not self._moving:
                self.timeline.hold(True)
            fine = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            wanted = self._owed + moved * (last - first) / self.timeline.view.width() / (10 if fine else 1)
            self._last_x, self._moving, self._owed = event.position().x(), True, wanted - round(wanted)
            self.viewer.attempt(self.aligner.move, self._dragged, round(wanted))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged = None
        if self._moving:
            self._moving = False
            self.timeline.hold(False)
            self.viewer.seek(self.viewer.workspace.time)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if input := self._input_at(QPointF(event.pos())):
            self._show_menu(input, event.globalPos())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.timeline.wheelEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (input := self._input_at(QPointF(event.pos()))):
            help = _HELP * (input != self._inputs()[0])
            QToolTip.showText(event.globalPos(), tip(f"{self.words(input)}. {help}"), self)
            return True
        return super().event(event)

    def _paint_bar(self, painter: QPainter, input: Input) -> None:
        source, theme, bar = self.viewer.sources[input.id], self.viewer.theme, self.bar(input)
        zero, (first, last) = source.zero(input), self.timeline.visible
        painter.fillRect(bar.intersected(QRectF(self.rect())), faded(theme.accent, 45))
        if (rates := self._rates.get(input.id)) is not None:
            edges, rate = self._x(rates.edges - zero), rates.per_second.sum(0)
            heights = bar.height() * rate / max(rate.max(), 1)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(theme.accent, 170))
            columns = zip(edges.tolist(), np.diff(edges).tolist(), heights.tolist(), strict=False)
            painter.drawRects([QRectF(x, bar.bottom() - height, width, height) for x, width, height in columns])
        pulses = source.recording.triggers.between(zero + first, zero + last).t
        places = np.unique(self._x(pulses[:: len(pulses) // 2000 + 1] - zero).round()).tolist()
        painter.setPen(QColor(TRIGGER_COLOUR))
        painter.drawLines([QLineF(x, bar.top(), x, bar.top() + 5) for x in places])

    def _show_menu(self, input: Input, where: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(
            "Align the others to this" if input == self._inputs()[0] else "Align this to the first"
        ).setEnabled(False)
        for words, _, act in self.commands(input.id):
            menu.addAction(words, partial(self.viewer.attempt, act))
        menu.popup(where)

    def _nudge(self, steps: int) -> None:
        if self.viewer.sources:
            self.aligner.move(self.viewer.input.id, steps * self.timeline.player.step_length)

    def _inputs(self) -> tuple[Input, ...]:
        return self.viewer.workspace.inputs if len(self.viewer.sources) > 1 else ()

    def _input_at(self, point: QPointF) -> Input | None:
        return dict(enumerate(self._inputs())).get(int(point.y() // ROW_HEIGHT))

    def _movable(self, point: QPointF) -> bool:
        return point.x() >= AXIS_WIDTH and self._input_at(point) in self._inputs()[1:]

    def _x(self, times: np.ndarray) -> np.ndarray:
        (first, last), plot = self.timeline.visible, self.timeline.view.sceneBoundingRect()
        return np.clip(plot.left() + (times - first) / max(last - first, 1) * plot.width(), -1e5, 1e5)

    def _fitted(self, text: str, width: int) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)

    def _repaint(self) -> None:
        self.update()

    def _follow(self) -> None:
        inputs, sources = self._inputs(), self.viewer.sources
        self.setFixedHeight(len(inputs) * ROW_HEIGHT)
        if self.parent() is not None:  # or it would come up as a window
            self.setVisible(bool(inputs))
        first, last = self.timeline.visible
        zeros = {each.id: sources[each.id].zero(each) for each in inputs}
        ranges = {id: (sources[id].recording, zero + first, zero + last) for id, zero in zeros.items()}
        if ranges != self._counted:
            self._counted = ranges
            self.viewer.analysis.submit("clock rows", partial(_count, ranges), self._show_rates)
        self.update()

    def _show_rates(self, rates: Any) -> None:
        self._rates = rates if isinstance(rates, dict) else {}
        self.update()


def _count(ranges: dict[int, tuple[Recording, int, int]]) -> dict[int, Rates]:
    return {id: overview_rates(*each, bins=400) for id, each in ranges.items()}
