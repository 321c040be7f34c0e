"""The mouse on a panel's labels: boxes are drawn, moved and resized, and joints dragged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from tore_core.filters.placement import Placement
from tore_core.inference.skeleton import BONES, JOINTS
from tore_core.labels.geometry import moved_boxes
from tore_core.labels.items import Track
from tore_studio.drawing import pen
from tore_studio.drawing.tiling import Lens
from tore_studio.panels.labels.marks import class_colours, shown_boxes
from tore_studio.viewer.labelling.editor import LabelEditor

_REACH = 6  # points, within which a side or a joint is picked up
_CURSOR = Qt.CursorShape
_PRESSES = QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick
_MOVE = (0, 0)


@dataclass(frozen=True)
class _Grip:
    """What a press would take hold of: a joint of a pose, a box, or with neither a new box."""

    lens: Lens
    t: int
    at: QPointF
    id: str | None = None
    shape: np.ndarray | None = None  # the box or the pose, in the panel's pixels
    sides: tuple[int, int] | None = _MOVE  # across and down: -1 is the first side and 1 the last. None only selects
    joint: int | None = None

    def dragged(self, point: QPointF) -> np.ndarray:
        """Boxes snap to pixels, and are never pushed further over the picture's edge."""
        size, start, end = (
            np.array([self.lens.width, self.lens.height]),
            *(np.array(self.lens.to_image(each)) for each in (self.at, point)),
        )
        if self.shape is None:
            first, last = np.sort([start, end], 0).round().clip(0, size)
            first = np.minimum(first, size - 1)
        elif self.joint is not None:
            pose = self.shape.copy()
            pose[self.joint, :2] = (pose[self.joint, :2] + end - start).clip(0, size - 1)
            return pose
        else:
            first, last = self.shape[:2], self.shape[:2] + self.shape[2:]
            if self.sides == _MOVE or self.sides is None:
                by = ((first + end - start).round() - first).clip(np.minimum(-first, 0), np.maximum(size - last, 0))
                return np.array([*(first + by), *self.shape[2:]])
            first, last = np.sort(
                [
                    np.where(np.equal(self.sides, side), (edge + end - start).round().clip(0, size), edge)
                    for side, edge in ((-1, first), (1, last))
                ],
                0,
            )
        return np.array([*first, *np.maximum(last - first, 1)])

    @property
    def cursor(self) -> Qt.CursorShape:
        if self.shape is None:
            return _CURSOR.CrossCursor
        if self.sides is None:
            return _CURSOR.ArrowCursor
        across, down = self.sides
        if across and down:
            return _CURSOR.SizeFDiagCursor if across == down else _CURSOR.SizeBDiagCursor
        return _CURSOR.SizeHorCursor if across else _CURSOR.SizeVerCursor if down else _CURSOR.SizeAllCursor


class LabelMouse(QObject):
    """Takes a canvas's left button where it means something for a label, and paints the one that is selected."""

    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self.editor = LabelEditor(canvas.viewer)
        self._grip: _Grip | None = None
        self._now: np.ndarray | None = None  # its shape, once the mouse has moved
        canvas.installEventFilter(self)
        canvas.viewer.labelled.connect(canvas.update)

    def cursor_at(self, point: QPointF) -> Qt.CursorShape | None:
        grip = self._grip_at(point) if self.editor.viewer.labelling.active else None
        return grip.cursor if grip else None

    def eventFilter(self, canvas: Any, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent):
            return False
        viewer, point, grip = canvas.viewer, event.position(), self._grip
        if event.type() in _PRESSES:
            plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
            self._grip, self._now = self._press(point, event.type() == _PRESSES[1]) if plain else None, None
            return self._grip is not None
        if grip is None:
            return False
        if event.type() == QEvent.Type.MouseButtonRelease:
            shape, self._grip, self._now = self._now, None, None
            if shape is not None:
                viewer.attempt(self._finish, grip, shape)
        elif grip.sides is not None and (self._now is not None or (point - grip.at).manhattanLength() > 3):
            viewer.point_at(None)
            self._now = grip.dragged(point)
        canvas.update()
        return True

    @property
    def dragging(self) -> bool:
        return self._now is not None

    def paint(self, painter: QPainter) -> None:
        canvas: Any = self.parent()
        if (seen := self._seen()) is None or not canvas.viewer.labelling.active:
            return
        (t, placement), editor, grip, joint = seen, self.editor, self._grip, canvas.viewer.labelling.joint
        ours = canvas.panel.input == canvas.viewer.input.id
        draw: Callable[[QPainter, Lens], None] | None = None
        if grip and self._now is not None and grip.joint is None:
            draw = _box_painter(self._now, "#ffffff", True, True)
        elif ours and joint is not None:
            pose = self._now if self._now is not None else next(iter(self._poses(t, placement)), None)
            draw = None if pose is None else _joint_painter(pose, joint, self.dragging)
        elif ours and isinstance(track := editor.label, Track):
            box, there = editor.box_of(editor.selected or "", t, placement)
            draw = _box_painter(box, class_colours(editor.all)[track.name], there, t in track.keys)
        for lens in canvas.lenses() if draw else ():
            painter.save()
            painter.setClipRect(lens.place.adjusted(-3, -3, 3, 3))
            draw(painter, lens)  # type: ignore[misc]
            painter.restore()

    def _press(self, point: QPointF, twice: bool) -> _Grip | None:
        canvas: Any = self.parent()
        viewer = canvas.viewer
        if self._seen() is None:
            return None
        viewer.select(canvas.panel.id)
        if (grip := self._grip_at(point)) is None:
            self.editor.select(None)
            return None
        if grip.shape is not None:
            self.editor.select(grip.id, grip.joint)
        if grip.sides is None and viewer.labelling.active and not twice:
            return replace(grip, sides=_MOVE)
        if (twice and grip.id) or not viewer.labelling.active:
            (viewer.naming if twice else viewer.picked).emit()
            return replace(grip, sides=None)
        return grip

    def _finish(self, grip: _Grip, shape: np.ndarray) -> None:
        if grip.joint is not None:
            self.editor.correct(grip.t, grip.joint, shape[grip.joint, :2], grip.shape)
        elif grip.id is None:
            self.editor.add_box(grip.t, shape)
        else:
            self.editor.key_box(grip.id, grip.t, shape)

    def _seen(self) -> tuple[int, Placement] | None:
        """The time and the pixels of the picture, if labels can be edited on it."""
        canvas: Any = self.parent()
        viewer, picture = canvas.viewer, canvas.picture
        if (
            viewer.sketch
            or viewer.ruler
            or not (picture and picture.placement)
            or canvas.panel.input not in viewer.sources
        ):
            return None
        if not (canvas.panel.values.get("labels") or viewer.labelling.drawing):
            return None
        context = viewer.context(canvas.panel)
        return context.zero + picture.time, context.source.labels.placement(picture.placement)

    def _poses(self, t: int, placement: Placement) -> list[np.ndarray]:
        canvas: Any = self.parent()
        return self.editor.poses(t, placement, list(canvas.picture.overlay.poses) if canvas.picture.overlay else [])

    def _grip_at(self, point: QPointF) -> _Grip | None:
        """While labels are not being edited, only a box's outline answers."""
        canvas: Any = self.parent()
        lens = next((each for each in canvas.lenses() if _grown(each.place, 3).contains(point)), None)
        if lens is None or (seen := self._seen()) is None:
            return None
        (t, placement), editor, state = seen, self.editor, canvas.viewer.labelling
        blank, ours = _Grip(lens, t, point), canvas.panel.input == canvas.viewer.input.id
        if not ours:
            return blank if state.drawing else None
        joints = [
            ((lens.to_screen(x + 0.5, y + 0.5) - point).manhattanLength(), index, pose)
            for pose in (self._poses(t, placement) if state.active and not state.drawing else ())
            for index, (x, y, confidence) in enumerate(pose.tolist())
            if confidence > 0 and x == x
        ]
        if joints and (nearest := min(joints, key=lambda each: each[0]))[0] <= 1.5 * _REACH:
            return replace(blank, shape=nearest[2], joint=nearest[1])
        inside = []
        if state.active and isinstance(editor.label, Track):
            box = editor.box_of(editor.selected or "", t, placement)[0]
            if (sides := _sides_at(lens.box(*box), point)) is not None:
                if sides != _MOVE:
                    return replace(blank, id=editor.selected, shape=box, sides=sides)
                inside.append(replace(blank, id=editor.selected, shape=box))
        shown = shown_boxes(editor.all, t)
        boxes = moved_boxes(placement.from_sensor, np.array([box for box, _ in shown.values()]))
        for id, box in zip(shown, boxes, strict=True):
            if (sides := _sides_at(lens.box(*box), point)) not in (None, _MOVE):
                return replace(blank, id=id, shape=box)
            if sides and state.active and not state.drawing:
                inside.append(replace(blank, id=id, shape=box))
        smallest = min(inside, key=lambda grip: np.prod(grip.shape[2:]), default=None)  # type: ignore[index]
        return smallest or (blank if state.drawing else None)


def _grown(rect: QRectF, by: float) -> QRectF:
    return rect.adjusted(-by, -by, by, by)


def _sides_at(rect: QRectF, point: QPointF) -> tuple[int, int] | None:
    """None outside. A small box keeps its middle for moving."""
    if not _grown(rect, _REACH - 1).contains(point):
        return None
    axes = (point.x(), rect.left(), rect.right()), (point.y(), rect.top(), rect.bottom())
    across, down = (
        (at > last - (reach := min(_REACH - 1, (last - first) / 4))) - (at < first + reach) for at, first, last in axes
    )
    return across, down


def _box_painter(box: np.ndarray, colour: str, there: bool, keyed: bool) -> Callable[[QPainter, Lens], None]:
    """Dashed where the object is not, with handles that are filled at a key."""

    def draw(painter: QPainter, lens: Lens) -> None:
        rect = lens.box(*box)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(QColor(0, 0, 0, 150), 3))
        painter.drawRect(rect)
        painter.setPen(QPen(QColor(colour), 1.5, Qt.PenStyle.SolidLine if there else Qt.PenStyle.DashLine))
        painter.drawRect(rect)
        half = 3 if lens.place.width() > 150 else 1.5
        painter.setPen(QPen(QColor("#14161c" if keyed else "#ffffff"), 1))
        painter.setBrush(QColor("#ffffff" if keyed else "#14161c"))
        shares = (0, 0.5, 1) if min(rect.width(), rect.height()) > 30 else (0, 1)
        for x, y in ((x, y) for x in shares for y in shares if (x, y) != (0.5, 0.5)):
            centre = QPointF(rect.left() + x * rect.width(), rect.top() + y * rect.height())
            painter.drawRect(_grown(QRectF(centre, centre), half))

    return draw


def _joint_painter(pose: np.ndarray, joint: int, dragged: bool) -> Callable[[QPainter, Lens], None]:
    def draw(painter: QPainter, lens: Lens) -> None:
        points = [lens.to_screen(x + 0.5, y + 0.5) if x == x else None for x, y in pose[:, :2].tolist()]
        if (point := points[joint]) is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor("#ffffff"), 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for other in (points[sum(bone) - joint] for bone in BONES if joint in bone and dragged):
            if other is not None:
                painter.drawLine(point, other)
        painter.drawEllipse(point, 8, 8)
        if lens.place.width() > 150:
            pen.chip(painter, point + QPointF(11, -20), JOINTS[joint], lens.place)

    return draw
