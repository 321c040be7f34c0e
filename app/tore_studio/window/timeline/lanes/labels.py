"""The lane of labels: segments as bars, each box's keys on a line, and flags for bookmarks and corrected poses."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QMenu

from tore_core.labels.collection import Collection
from tore_core.labels.items import Bookmark, Segment, Track
from tore_core.units import format_clock, format_duration
from tore_studio.drawing import pen
from tore_studio.panels.context import PanelContext
from tore_studio.panels.labels.marks import NO_CLASS, class_colours, title
from tore_studio.viewer.labelling.editor import LabelEditor
from tore_studio.window.controls.plots import faded
from tore_studio.window.timeline.lanes import strokes
from tore_studio.window.timeline.lanes.lane import DRAG_START, MIDDLE, Drag, Lane

_SEGMENTS, _BOXES, _FLAGS = 21, 10, 14  # the heights of their rows
_MOST_ROWS = 3
_MOST_LINES = 40  # with more boxes than this, the lane shows only when there are any
_REACH = 5
_INK = "#14161c"  # on a class's colour


class _Rows(NamedTuple):
    of: dict[str, int]  # each label that is drawn
    heights: list[int]
    crowd: int | None  # the row of a crowd of boxes


@lru_cache(4)
def _rows(labels: Collection) -> _Rows:
    """Labels that overlap go under one another."""
    rows, heights, crowded = dict[str, int](), list[int](), len(labels.tracks) > _MOST_LINES
    kinds: list[tuple[dict[str, Any], int]] = [(labels.segments, _SEGMENTS), ({} if crowded else labels.tracks, _BOXES)]
    for kind, height in kinds:
        ends: list[float] = [-np.inf] * (height == _SEGMENTS)
        for id, each in kind.items():
            first, last = (-(2**62), 2**62) if getattr(each, "held", False) else each.span
            free = next((row for row, end in enumerate(ends) if end + (height == _BOXES) <= first), len(ends))
            row = free if free < _MOST_ROWS else int(np.argmin(ends))
            ends[row : row + 1] = [max([last, *ends[row : row + 1]])]
            rows[id] = len(heights) + row
        heights += [height] * len(ends)
    crowd = len(heights) if crowded else None
    heights += [_BOXES] * crowded
    if flags := [*labels.bookmarks, *labels.poses]:
        rows |= dict.fromkeys(flags, len(heights))
        heights.append(_FLAGS)
    return _Rows(rows, heights, crowd)


class LabelLane(Lane):
    name, title = "labels", "Labels"
    help = "Segments, the keyframes of boxes, and bookmarks. Drag along the top row to label a segment."

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.editor = LabelEditor(self.viewer)
        self._dragged: tuple[str | None, int, int] | None = None  # a label or a new one, and its span so far

    def available(self, context: PanelContext) -> bool:
        return not context.source.recording.live

    def usual(self, context: PanelContext) -> bool:
        return self.viewer.labelling.active or bool(context.source.labels.all.items)

    def usual_height(self) -> int:
        return max(sum(_rows(self.editor.all).heights), _SEGMENTS + _BOXES) + 4  # the first box moves no panel

    def depends_on(self) -> object:
        return self.editor.all, self.editor.selected, self.viewer.context().zero, self._dragged

    def draw(self, painter: QPainter) -> None:
        labels, rows, selected = self.editor.all, _rows(self.editor.all), self.editor.selected
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not labels.segments and self._dragged is None:
            corner = self._row(0).topLeft() + QPointF(6, 4)
            self.write(painter, corner, [(self.viewer.theme.muted, "Drag here to label a segment")])
        if rows.crowd is not None:
            row, x = self._row(rows.crowd), np.unique(self._x(labels.key_times).round())
            strokes.bars(painter, x, x, row.top() + 2, row.bottom() - 2, faded(self.viewer.theme.muted, 130))
        for id in [*(each for each in rows.of if each != selected), *filter(None, [selected])]:
            label, rect = labels.items[id], self._rect(id)
            if rect.right() < self.plot.left() - 100 or rect.left() > self.plot.right() + _REACH:
                continue
            if isinstance(label, Segment):
                self._draw_segment(painter, rect, label.name, id == selected)
            elif isinstance(label, Track):
                self._draw_track(painter, rect, label, id == selected)
            else:
                self._draw_flag(painter, rect, label.name if isinstance(label, Bookmark) else None, id == selected)
        if self._dragged and self._dragged[0] is None:
            self._draw_segment(painter, self._rect(None), self.viewer.labelling.current.get(Segment, ""), True)

    def help_at(self, point: QPointF) -> str:
        label = self.editor.all.items.get(self._at(point)[0] or "")
        if isinstance(label, Segment):
            start = format_clock(label.start - self.viewer.context().zero)
            facts = f"{label.name or NO_CLASS}: {format_duration(label.end - label.start, 4)} from {start}."
            return f"{facts} Drag it or one of its ends, or double-click it to change its class."
        if isinstance(label, Track):
            return f"The box {title(label)}. Click a diamond to go to that keyframe."
        if isinstance(label, Bookmark):
            return f"{label.name or 'A bookmark'}. Drag it, or double-click it to name it."
        return "Corrected joints." if label else ""

    def cursor_at(self, point: QPointF) -> Qt.CursorShape | None:
        id, side = self._at(point)
        if id is None:
            return Qt.CursorShape.CrossCursor if self._makes_segment(point) else None
        return Qt.CursorShape.SizeHorCursor if side else Qt.CursorShape.PointingHandCursor

    def press(self, event: QMouseEvent) -> Drag | None:
        point, editor, zero = event.position(), self.editor, self.viewer.context().zero
        id, side = self._at(point)
        if event.modifiers() or (id is None and not self._makes_segment(point)):
            return None
        label, pressed = editor.all.items.get(id or ""), zero + self.held_time(event)
        editor.select(id)
        if isinstance(label, Track):
            near = label.nearest(pressed)
            self.player.go((near if abs(self._x(near) - point.x()) <= _REACH else pressed) - zero)
        else:
            self.player.go((label.span[0] if label and not isinstance(label, Segment) else pressed) - zero)
        if label is not None and not isinstance(label, Segment | Bookmark):
            return Drag(lambda _: None, lambda _: self.viewer.picked.emit())
        (first, last), recording = label.span if label else (pressed, pressed), self.viewer.source.recording

        def move(event: QMouseEvent) -> None:
            if self._dragged or abs(event.position().x() - point.x()) >= DRAG_START:
                now = min(max(zero + self.held_time(event), recording.start), recording.end)
                if label and not side:
                    by = min(max(now - pressed, min(recording.start - first, 0)), max(recording.end - last, 0))
                    self._dragged = id, first + by, last + by
                else:
                    fixed = last if side < 0 else first
                    self._dragged = id, min(fixed, now), max(fixed, now)
                self.viewer.seek(now - zero)
                self.update()

        def release(_: QMouseEvent) -> None:
            dragged, self._dragged = self._dragged, None
            self.update()
            if dragged or id:
                self.viewer.picked.emit()
            if dragged and isinstance(label, Bookmark):
                editor.change(t=dragged[1])
            elif dragged and dragged[1] < dragged[2]:
                editor.change(start=dragged[1], end=dragged[2]) if id else editor.add_segment(*dragged[1:])

        return Drag(move, release)

    def double_click(self, event: QMouseEvent) -> bool:
        if id := self._at(event.position())[0]:
            self.editor.select(id)
            self.viewer.naming.emit()
        return id is not None

    def fill_menu(self, menu: QMenu, point: QPointF) -> None:
        viewer, editor, zero = self.viewer, self.editor, self.viewer.context().zero
        if (id := self._at(point)[0]) is None:
            return
        editor.select(id)
        if isinstance(label := editor.label, Segment | Track | Bookmark):
            menu.addAction("Name it" if isinstance(label, Bookmark) else "Change its class", viewer.naming.emit)
        if isinstance(label, Segment):
            menu.addAction("Set the marks to it", lambda: self.player.mark_range(label.start - zero, label.end - zero))
        menu.addAction("Delete it", lambda: viewer.attempt(editor.remove))

    def _x(self, t: Any) -> Any:
        return self.x_of(t - self.viewer.context().zero)

    def _row(self, index: int) -> QRectF:
        heights, plot = _rows(self.editor.all).heights, self.plot
        scale = (plot.height() - 3) / max(sum(heights), _SEGMENTS + _BOXES)
        return QRectF(plot.left(), 3 + sum(heights[:index]) * scale, plot.width(), heights[index] * scale)

    def _rect(self, id: str | None) -> QRectF:
        labels = self.editor.all
        rows, label = _rows(labels), labels.items.get(id or "")
        row = self._row(0 if id is None else rows.of.get(id, rows.crowd or 0))
        span = self._dragged[1:] if self._dragged and self._dragged[0] == id else label.span if label else (0, 0)
        left, right = (row.left(), row.right()) if getattr(label, "held", False) else map(float, map(self._x, span))
        return QRectF(left, row.top(), right - left, row.height() - 1)

    def _makes_segment(self, point: QPointF) -> bool:
        rows = _rows(self.editor.all).heights.count(_SEGMENTS)
        return point.y() <= self._row(rows - 1).bottom()

    def _at(self, point: QPointF) -> tuple[str | None, int]:
        """The label there, and -1 or 1 on a segment's start or end. The selected one comes first."""
        labels, found = self.editor.all, []
        for id in {*_rows(labels).of, *filter(None, [self.editor.selected])}:
            if (rect := self._rect(id)).adjusted(-_REACH, 0, _REACH, 1).contains(point):
                reach = min(_REACH, rect.width() / 4)
                side = (point.x() > rect.right() - reach) - (point.x() < rect.left() + reach)
                outside = not rect.left() <= point.x() <= rect.right()
                if not (outside and id in labels.segments and id != self.editor.selected):  # room for a neighbour
                    found.append((id != self.editor.selected, rect.width(), id, side * (id in labels.segments)))
        return min(found)[2:] if found else (None, 0)

    def _colour(self, name: str) -> QColor:
        return QColor(class_colours(self.editor.all).get(name, self.viewer.theme.muted))

    def _draw_segment(self, painter: QPainter, rect: QRectF, name: str, selected: bool) -> None:
        rect = QRectF(rect.left(), rect.top(), max(rect.width() - 1, 2), rect.height())
        painter.setPen(QPen(QColor(self.viewer.theme.text), 2) if selected else Qt.PenStyle.NoPen)
        painter.setBrush(faded(self._colour(name).name(), 255 if selected else 205))
        painter.drawRoundedRect(rect.adjusted(0, 1, 0, -1), 3, 3)
        if (room := rect.intersected(self.plot).adjusted(5, 0, -2, 0)).width() > 12:
            pen.write(painter, room, name or NO_CLASS, _INK)

    def _draw_track(self, painter: QPainter, rect: QRectF, track: Track, selected: bool) -> None:
        light = QColor(self.viewer.theme.panel).lightness() > 128
        colour, y = self._colour(track.name).darker(150 if light else 100), rect.center().y()
        x = self._x(np.array(track.times))
        there = np.array([not track.keys[t].leaves for t in track.times])
        starts, ends = np.append(rect.left(), x), np.append(x, rect.right())
        starts, ends = (each[np.append(True, there)] for each in (starts, ends))
        strokes.bars(painter, starts, ends, y - 1, y + 1, colour)
        painter.setPen(QPen(QColor(self.viewer.theme.text), 1.2) if selected else Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        x = x[(x >= 0) & (x <= self.width())]
        for each in x.tolist() if len(x) < 3 or np.ptp(x) / len(x) > 5 else x[[0, -1]].tolist():
            corners = (each - 4, y), (each, y - 4), (each + 4, y), (each, y + 4)
            painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))

    def _draw_flag(self, painter: QPainter, rect: QRectF, name: str | None, selected: bool) -> None:
        """A bookmark's, or with no name a pose's."""
        theme, x, top, bottom = self.viewer.theme, rect.left(), rect.top() + 1, rect.bottom() - 1
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.text if selected else theme.muted))
        if name is None:
            painter.drawEllipse(QPointF(x, rect.center().y()), 3.5, 3.5)
            return
        corners = (x - 4, top), (x + 4, top), (x + 4, bottom), (x, bottom - 4), (x - 4, bottom)
        painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))
        later = [self._x(each.t) for each in self.editor.all.bookmarks.values()] if name else []
        right = min([each for each in later if each > x + 1], default=self.width())
        if right - x > 30:
            pen.write(
                painter, QRectF(x + 7, rect.top(), right - x - 14, rect.height()), name, painter.brush().color(), MIDDLE
            )
