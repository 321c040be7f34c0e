"""Paints a 3D view: the box's far walls, what the drawer drew, and the axes."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QFontMetrics, QImage, QPainter, QPen, QTransform

from tore_core.recording.cache import Cache
from tore_studio.drawing import pen
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.picture import Picture, body
from tore_studio.drawing.theme import Theme
from tore_studio.panels.content import Axis, Scene

# For each axis, the two ends of the box's four edges that run along it.
_EDGES = np.array(
    [[[np.insert(corner, axis, end) for end in (0, 1)] for corner in np.ndindex(2, 2)] for axis in range(3)]
)
_frames = Cache(most=32)  # a box stays the same while its content plays


@dataclass
class _Frame:
    """Where a box's walls and axes go."""

    walls: list[QLineF]
    lines: list[QLineF] = field(default_factory=list)
    labels: list[tuple[QRectF, str]] = field(default_factory=list)
    titles: list[tuple[QTransform, str]] = field(default_factory=list)
    taken: list[QRectF] = field(default_factory=list)


def paint_scene(painter: QPainter, rect: QRectF, picture: Picture, theme: Theme) -> QRectF:
    scene = picture.content
    assert isinstance(scene, Scene)
    camera = Camera(scene.size, picture.orbit, body(rect, scene))
    painter.save()
    painter.setClipRect(camera.area.adjusted(-4, -2, 4, 4))
    paint_box(painter, camera, scene, picture.image, theme)
    for point, words, colour in scene.texts:
        x, y = camera.project(point[None])[0].tolist()
        pen.chip(painter, QPointF(x - 9, y - painter.fontMetrics().height() - 14), words, camera.area, colour)
    painter.restore()
    return camera.area.adjusted(0, 20, 0, -10)


def paint_box(
    painter: QPainter, camera: Camera, scene: Scene, image: QImage | None, theme: Theme, line: float = 1
) -> QRectF:
    """Returns the rectangle around the axes' labels."""
    metrics, view = painter.fontMetrics(), (camera.matrix.tobytes(), camera.area.getRect(), camera.labelled)
    lettering = painter.font().key(), metrics.fontDpi()
    frame = _frames.get((*view, *lettering, repr(scene.axes)), lambda: _laid_out(scene, camera, metrics))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(theme.border), line))
    painter.drawLines(frame.walls)
    if image is not None:
        painter.drawImage(camera.area, image)
    side = min(camera.area.width(), camera.area.height())
    pen.strokes(painter, scene.strokes, camera.project, theme, min(max(side / 350, 0.55), 1.6))
    painter.setPen(QPen(QColor(theme.muted), line))
    painter.drawLines(frame.lines)
    for box, text in frame.labels:
        pen.write(painter, box, text, theme.muted, pen.CENTRE)
    for turn, title in frame.titles:
        painter.save()
        painter.setTransform(turn, combine=True)
        pen.write(painter, QRectF(-100, -10, 200, 20), title, theme.text, pen.CENTRE)
        painter.restore()
    return reduce(QRectF.united, frame.taken, QRectF())


def _laid_out(scene: Scene, camera: Camera, metrics: QFontMetrics) -> _Frame:
    frame = _Frame([QLineF(*ends) for ends in camera.project(_far_walls(scene, camera)).reshape(-1, 4).tolist()])
    for index, axis in enumerate(scene.axes if camera.labelled else ()):
        _add_axis(frame, metrics, camera, index, axis)
    return frame


def _far_walls(scene: Scene, camera: Camera) -> np.ndarray:
    """`(N, 2, 3)`: grid lines at the ticks, on the three faces turned away."""
    lines = []
    for wall in range(3):
        for along in {0, 1, 2} - {wall}:
            for place in (0, 1, *(place for place, _ in scene.axes[along].ticks)):
                start = [0.0, 0.0, 0.0]
                start[wall], start[along] = float(camera.toward[wall] < 0), place
                lines.append([start, [1.0 if axis == 3 - wall - along else at for axis, at in enumerate(start)]])
    return np.array(lines)


def _add_axis(frame: _Frame, metrics: QFontMetrics, camera: Camera, index: int, axis: Axis) -> None:
    ends = camera.project(_EDGES[index])
    along = ends[0, 1] - ends[0, 0]
    length = np.hypot(*along)
    if length < 30 or not axis.title:  # seen end-on
        return
    # Labels go on the outermost edge: the left one for a steep axis, otherwise the lowest.
    outward = np.array([-along[1], along[0]]) / length
    steep = abs(outward[0]) > 0.95
    outward *= -1 if (outward[0] > 0 if steep else outward[1] < 0) else 1
    start = ends[np.argmax(ends[:, 0] @ outward), 0]
    frame.lines.append(QLineF(*start, *(start + along)))
    reach = 0.0
    for place, text in axis.ticks:
        tick = start + place * along
        frame.lines.append(QLineF(*tick, *(tick + 3 * outward)))
        box, depth = _beside(metrics, text, tick + 5 * outward, outward)
        if not any(box.intersects(other) for other in frame.taken):
            frame.labels.append((box, text))
            frame.taken.append(box.adjusted(-3, 1, 3, -1))
            reach = max(reach, depth)
    angle = -90.0 if steep else float(np.degrees(np.arctan(along[1] / along[0])))
    turn = QTransform().translate(*(start + along / 2 + (reach + 6 + metrics.height() / 2) * outward)).rotate(angle)
    width = metrics.horizontalAdvance(axis.title)
    frame.taken.append(turn.mapRect(QRectF(-width / 2, -metrics.height() / 2, width, metrics.height())))
    frame.titles.append((turn, axis.title))


def _beside(metrics: QFontMetrics, text: str, point: np.ndarray, outward: np.ndarray) -> tuple[QRectF, float]:
    """The box of a text that touches `point` from outside, and how far out it reaches."""
    size = np.array([metrics.horizontalAdvance(text), metrics.ascent()])
    depth = float(np.abs(outward) @ size)
    return QRectF(*(point + outward * depth / 2 - size / 2), *size), depth
