"""The orthographic camera of the 3D views."""

import numpy as np
from PySide6.QtCore import QMarginsF, QPointF, QRectF

from tore_studio.document.workspace import Orbit

_LABEL_ROOM = (44, 30)  # on each side of the box


class Camera:
    """Maps a scene's coordinates, each from 0 to 1, into `area`. With `margins`, its box just fills what they leave."""

    def __init__(
        self, size: tuple[float, float, float], orbit: Orbit, area: QRectF, margins: QMarginsF | None = None
    ) -> None:
        self.area = area = area.united(QRectF(area.left(), area.top(), 1, 1))
        axes = _axes(orbit)
        self.toward, turn = axes[2], axes * size
        across, up = outline(size, orbit)
        self.labelled = area.width() > 90 and area.height() > 65  # a small view gives the room to its box
        if margins is None:
            if orbit.azimuth % 90 or orbit.elevation % 90:  # fitting the cylinder that it turns in keeps it steady
                across, elevation = np.hypot(size[0], size[2]), np.radians(orbit.elevation)
                up = size[1] * np.cos(elevation) + across * abs(np.sin(elevation))
            self.labelled = area.width() > 210 and area.height() > 130
            side, below = _LABEL_ROOM if self.labelled else (2, 2)
            margins = QMarginsF(side, below / 2, side, below)
        room = area - margins
        scale = orbit.zoom * min(max(room.width(), 10) / across, max(room.height(), 10) / up)
        rows = turn * np.array([[2 * scale / area.width()], [2 * scale / area.height()], [-1 / np.linalg.norm(size)]])
        off = room.center() - area.center()
        self.matrix = np.eye(4)  # to OpenGL's clip space
        self.matrix[:3, :3] = rows
        self.matrix[:3, 3] = rows @ np.full(3, -0.5) + [2 * off.x() / area.width(), -2 * off.y() / area.height(), 0]

    def project(self, points: np.ndarray) -> np.ndarray:
        """`(…, 3)` to `(…, 2)` on screen."""
        clip = np.asarray(points, float) @ self.matrix[:2, :3].T + self.matrix[:2, 3]
        half = self.area.width() / 2, -self.area.height() / 2
        return clip * half + (self.area.center().x(), self.area.center().y())

    def point(self, point: np.ndarray) -> QPointF:
        return QPointF(*self.project(point))


def outline(size: tuple[float, float, float], orbit: Orbit) -> tuple[float, float]:
    """The width and height of a box as it is seen."""
    across, up = np.abs(_axes(orbit)[:2] * size).sum(axis=1).tolist()
    return across, up


def _axes(orbit: Orbit) -> np.ndarray:
    """To the right, upwards and towards the eye."""
    azimuth, elevation = np.radians([orbit.azimuth, orbit.elevation])
    level, up = np.array([np.sin(azimuth), 0, np.cos(azimuth)]), np.array([0, 1, 0])
    right = np.array([np.cos(azimuth), 0, -np.sin(azimuth)])
    toward = level * np.cos(elevation) + up * np.sin(elevation)
    return np.stack([right, up * np.cos(elevation) - level * np.sin(elevation), toward])
