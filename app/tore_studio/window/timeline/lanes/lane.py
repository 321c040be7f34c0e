"""What every lane of the timeline shares: its label, the playhead, the marks, the pointer's values and the mouse."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from tore_core.errors import ToreError
from tore_core.export.measurements import Rows
from tore_studio.drawing.paint import font
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job
from tore_studio.viewer.player import Player
from tore_studio.viewer.timeline.curves import Stretch
from tore_studio.viewer.timeline.sampler import Sampler, Steps
from tore_studio.viewer.worker import LatestWorker
from tore_studio.window.controls.plots import faded
from tore_studio.window.controls.widgets import tip
from tore_studio.window.timeline.time_range import TimeRange
from tore_studio.wording import for_window

LABEL_WIDTH = 92
LINE = 13  # the height of a line of text
DRAG_START = 3  # pixels, so that a click moves nothing
MIDDLE = Qt.AlignmentFlag.AlignVCenter
_EDGE = 3  # pixels at the top of a lane, by which it is resized
_REACH = 5  # pixels, within which a mark is picked up
_MARKS = {"mark_in": "in", "mark_out": "out"}
_MOUSE = "Drag to scrub, Shift+drag to mark a range, scroll to zoom, right-drag to pan and double-click to see it all."

Words = Sequence[tuple[str, str]]  # colours and texts


class Drag(NamedTuple):
    """What follows a press. Either may raise a ToreError, which the user is told."""

    move: Callable[[QMouseEvent], object]
    release: Callable[[QMouseEvent], object] = lambda _: None


class Lane(QWidget):
    """A kind of lane overrides what it needs of the first group of methods, and is listed in `table.py`.

    Times are the workspace's. `x_of` and `time_at` convert them, and `plot` is the area right of the label.
    """

    name: ClassVar[str] = ""  # in the workspace
    title: ClassVar[str] = ""
    help: ClassVar[str] = ""
    resizable: ClassVar[bool] = True
    follows_scores: ClassVar[bool] = False  # it measures again as a slow filter gets on

    menu_wanted = Signal(QPoint)  # in the lane's own pixels
    resized = Signal(int)

    def __init__(self, player: Player, range: TimeRange, worker: LatestWorker) -> None:
        super().__init__()
        self.viewer, self.player, self.range = player.viewer, player, range
        self._sampler = Sampler(player, worker)
        self._picture, self._drawn = QPixmap(), object()
        self._drag: Drag | None = None
        self._playhead = 0
        self._active = False
        self.setFont(font(10))
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)  # the right button pans too
        self.setAccessibleName(self.title)
        for signal in (self._sampler.changed, range.pointed, self.viewer.themed):
            signal.connect(self._repaint)
        self.viewer.moved.connect(self._move_playhead)

    def available(self, context: PanelContext) -> bool:
        """Whether it can be shown for the selected panel."""
        return True

    def usual(self, context: PanelContext) -> bool:
        """Whether it is shown until the user chooses."""
        return True

    def usual_height(self) -> int:
        return 36

    def measure(self, stretch: Stretch) -> "partial[Steps] | None":
        """A generator with its arguments, to run on a worker whenever those change. Its result is `found`."""
        return None

    def depends_on(self) -> object:
        """Whatever `draw` reads besides `found`, the range and the theme: it is drawn again when this differs."""
        return None

    def draw(self, painter: QPainter) -> None:
        """Its content, clipped to `plot`. The picture is kept, so playing draws nothing again."""

    def draw_label(self, painter: QPainter) -> None:
        lines = [[(self.viewer.theme.text, self.title)], *self.label_lines()][: max(self.height() // LINE, 1)]
        for number, words in enumerate(lines):
            self.write(painter, QPointF(7, (self.height() - len(lines) * LINE) // 2 + number * LINE), words, False)

    def label_lines(self) -> list[Words]:
        """Under the title, as far as there is room."""
        return []

    def values_at(self, time: float) -> Words:
        """Shown beside the pointer, in whichever lane that is."""
        return []

    def help_at(self, point: QPointF) -> str:
        """The tooltip of something in the lane."""
        return ""

    def cursor_at(self, point: QPointF) -> Qt.CursorShape | None:
        return None

    def press(self, event: QMouseEvent) -> Drag | None:
        """Of the left button in `plot`. None leaves it to scrub or to move a mark."""
        return None

    def double_click(self, event: QMouseEvent) -> bool:
        """False leaves it to show the whole recording."""
        return False

    def fill_menu(self, menu: QMenu, point: QPointF) -> None:
        """Its own entries, which come first."""

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows] | None:
        """For a CSV file of what lies between the marks. What it gives runs on a job's thread."""
        return None

    @property
    def found(self) -> Any:
        return None if isinstance(self._sampler.found, ToreError) else self._sampler.found

    @property
    def plot(self) -> QRectF:
        return QRectF(LABEL_WIDTH, 1, max(self.width() - LABEL_WIDTH - 1, 1), self.height() - 1)

    def x_of(self, time: Any) -> Any:
        """For a time or an array of them."""
        (first, last), plot = self.range.visible, self.plot
        return np.clip(plot.left() + (time - first) / max(last - first, 1) * plot.width(), -1e6, 1e6)

    def time_at(self, x: float) -> float:
        (first, last), plot = self.range.visible, self.plot
        return first + (x - plot.left()) / plot.width() * (last - first)

    def held_time(self, event: QMouseEvent) -> int:
        """The pointer's time, within the range."""
        return round(min(max(self.time_at(event.position().x()), self.range.visible[0]), self.range.visible[1]))

    def stretch(self, first: int, last: int) -> Stretch:
        return Stretch.of(self.viewer.context(), self.viewer.evaluator, first, last, int(self.plot.width()))

    def write(self, painter: QPainter, corner: QPointF, words: Words, backed: bool = True) -> None:
        """One line, from its top left corner."""
        if backed and words:
            ground = QRectF(corner.x() - 3, corner.y(), self._width_of(words) + 6, LINE)
            painter.fillRect(ground, faded(self.viewer.theme.panel, 225))
        x = corner.x()
        for colour, text in words:
            painter.setPen(QColor(colour))
            painter.drawText(QRectF(x, corner.y(), self.width(), LINE), MIDDLE, text)
            x += self._width_of([(colour, text)]) + 7

    def note(self, painter: QPainter, text: str) -> None:
        """In place of content."""
        corner = QPointF(LABEL_WIDTH + 6, (self.height() - LINE + 1) // 2)
        self.write(painter, corner, [(self.viewer.theme.muted, text)])

    def refresh(self, active: bool, again: bool = False) -> None:
        """Only an `active` lane measures anything."""
        self._active = active
        wanted = active and self.viewer.sources
        self._sampler.ask(self.measure(self.stretch(*self.range.visible)) if wanted else None, again)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, ratio = self.viewer.theme, self.devicePixelRatioF()
        state = self._sampler.found, self.range.visible, theme, self.size(), ratio, bool(self.viewer.sources)
        if (drawn := (*state, self.viewer.sources and self.depends_on())) != self._drawn:
            self._drawn, self._picture = drawn, self._draw_picture(ratio)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if self.viewer.sources:
                painter.setClipRect(QRectF(self.rect()).adjusted(LABEL_WIDTH - 1, 0, 0, 0))
                self.paint_over(painter)

    def paint_over(self, painter: QPainter) -> None:
        """What moves: the marks, the playhead and the pointer's values."""
        theme, workspace, height = self.viewer.theme, self.viewer.workspace, self.height()
        for name, end in zip(_MARKS, (0, self.width()), strict=True):
            if (mark := getattr(workspace, name)) is not None:
                x = round(float(self.x_of(mark)))
                painter.fillRect(QRect(min(x, end), 0, abs(x - end), height), faded(theme.panel, 150))
                painter.fillRect(x, 0, 1, height, QColor(theme.muted))
        self._playhead = round(float(self.x_of(workspace.time)))
        painter.fillRect(self._playhead - 1, 0, 2, height, QColor(theme.text))
        if (pointer := self.range.pointer) is not None:
            painter.fillRect(round(pointer), 0, 1, height, faded(theme.text, 90))
            words = self.values_at(self.time_at(pointer))
            width = self._width_of(words)
            left = pointer + 8 if pointer + width + 12 < self.width() else max(pointer - width - 8, LABEL_WIDTH + 3)
            self.write(painter, QPointF(round(left), min(2, height - LINE)), words)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._drag is None and self.viewer.sources:
            self.viewer.attempt(self._begin, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._drag is not None:
            self.viewer.attempt(self._drag.move, event)
        elif self.viewer.sources:
            self.setCursor(self._cursor(point))
        self.range.point_at(point.x() if LABEL_WIDTH <= point.x() < self.width() else None)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag is not None:
            self.viewer.attempt(drag.release, event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.viewer.sources and not self.double_click(event):
            self.range.show_all()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.range.zoom(1.5 ** (event.angleDelta().y() / 120), self.time_at(max(event.position().x(), LABEL_WIDTH)))

    def leaveEvent(self, event: QEvent) -> None:
        self.range.point_at(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh(self._active)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.viewer.sources:
            around = QRect(event.pos() - QPoint(4, 2), event.pos() + QPoint(4, 2))  # it goes when the pointer moves on
            QToolTip.showText(event.globalPos(), tip(self.explain(QPointF(event.pos()))), self, around)
            return True
        return super().event(event)

    def explain(self, point: QPointF) -> str:
        """What is at a point, for its tooltip."""
        if self._on_edge(point):
            return "Drag this edge to resize the lane."
        if point.x() < LABEL_WIDTH:
            return f"{self.help} Click for its menu."
        if mark := self._mark_at(point):
            return f"The {_MARKS[mark]} mark. Playback and exports keep between the marks. Drag it to move it."
        first, last = self.viewer.marked
        outside = not first <= self.time_at(point.x()) <= last and (first, last) != self.viewer.span
        dimmed = "This is dimmed because it lies outside the marks, which bound playback and exports. " * outside
        return dimmed + (self.help_at(point) or f"{self.help} {_MOUSE}")

    def _draw_picture(self, ratio: float) -> QPixmap:
        theme, picture = self.viewer.theme, QPixmap(self.size() * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(QColor(theme.panel))
        with QPainter(picture) as painter:
            painter.setFont(self.font())
            painter.fillRect(0, 0, self.width(), 1, faded(theme.border, 170))
            if self.viewer.sources:
                painter.setClipRect(0, 0, LABEL_WIDTH - 2, self.height())
                self.draw_label(painter)
                painter.setClipRect(self.plot)
                error = self._sampler.found
                self.note(painter, for_window(str(error))) if isinstance(error, ToreError) else self.draw(painter)
        return picture

    def _width_of(self, words: Words) -> int:
        return sum(self.fontMetrics().horizontalAdvance(text) + 7 for _, text in words) - 7

    def _repaint(self) -> None:
        self.update()

    def _move_playhead(self) -> None:
        if self._active and (x := round(float(self.x_of(self.viewer.workspace.time)))) != self._playhead:
            for each in (x, self._playhead):
                self.update(each - 2, 0, 4, self.height())

    def _on_edge(self, point: QPointF) -> bool:
        return self.resizable and point.y() < _EDGE

    def _mark_at(self, point: QPointF) -> str | None:
        """Where a mark is at the playhead, a drag scrubs."""
        workspace = self.viewer.workspace
        marks = {name: mark for name in _MARKS if (mark := getattr(workspace, name)) not in (None, workspace.time)}
        return next((name for name, mark in marks.items() if abs(self.x_of(mark) - point.x()) < _REACH), None)

    def _cursor(self, point: QPointF) -> Qt.CursorShape:
        if self._on_edge(point):
            return Qt.CursorShape.SplitVCursor
        if point.x() < LABEL_WIDTH:
            return Qt.CursorShape.PointingHandCursor
        usual = Qt.CursorShape.SplitHCursor if self._mark_at(point) else Qt.CursorShape.ArrowCursor
        return self.cursor_at(point) or usual

    def _begin(self, event: QMouseEvent) -> None:
        point = event.position()
        if event.button() != Qt.MouseButton.LeftButton:
            self._drag = self._pan(event)
        elif self._on_edge(point):
            foot = event.globalPosition().y() + self.height()  # the timeline grows upwards
            self._drag = Drag(lambda event: self.resized.emit(round(foot - event.globalPosition().y())))
        elif point.x() < LABEL_WIDTH:
            self.menu_wanted.emit(point.toPoint())
        else:
            self._drag = self.press(event) or self._scrub(event)

    def _pan(self, pressed: QMouseEvent) -> Drag:
        point, anchor, moved = pressed.position(), self.time_at(pressed.position().x()), False

        def move(event: QMouseEvent) -> None:
            nonlocal moved
            if moved := moved or abs(event.position().x() - point.x()) >= DRAG_START:
                by, (first, last) = anchor - self.time_at(event.position().x()), self.range.visible
                self.range.show(first + by, last + by)

        def release(event: QMouseEvent) -> None:
            if not moved and event.button() == Qt.MouseButton.RightButton:
                self.menu_wanted.emit(point.toPoint())

        return Drag(move, release)

    def _scrub(self, pressed: QMouseEvent) -> Drag:
        if pressed.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            anchor = self.held_time(pressed)
            return Drag(lambda event: self.player.mark_range(anchor, self.held_time(event)))
        if mark := self._mark_at(pressed.position()):
            return Drag(lambda event: self.player.mark(mark, self.held_time(event)))
        self.player.go(self.held_time(pressed))
        return Drag(lambda event: self.viewer.seek(self.held_time(event)))
