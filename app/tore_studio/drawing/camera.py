"""The orthographic camera of the 3D views."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from tore_studio.document.workspace import Orbit

_LABEL_ROOM = (44, 30)  # on each side of the box


class Camera:
    """Maps a scene's coordinates, each from 0 to 1, into `area`."""

    def __init__(self, size: tuple[float, float, float], orbit: Orbit, area: QRectF) -> None:
        self.area = area = area.united(QRectF(area.left(), area.top(), 1, 1))
        azimuth, elevation = np.radians([orbit.azimuth, orbit.elevation])
        right = np.array([np.cos(azimuth), 0, -np.sin(azimuth)])
        self.toward = np.array([np.sin(azimuth), 0, np.cos(azimuth)]) * np.cos(elevation) + [0, np.sin(elevation), 0]
        above = np.array([-np.sin(azimuth), 0, -np.cos(azimuth)]) * np.sin(elevation) + [0, np.cos(elevation), 0]
        turn = np.stack([right, above, self.toward]) * size
        if orbit.azimuth % 90 == 0 and orbit.elevation % 90 == 0:
            across, up = np.abs(turn[:2]).sum(axis=1)
        else:  # fitting the cylinder that the box turns in keeps its size steady through an orbit
            across = np.hypot(size[0], size[2])
            up = size[1] * np.cos(elevation) + across * abs(np.sin(elevation))
        self.labelled = area.width() > 210 and area.height() > 130  # a small view gives the room to its box
        margins = _LABEL_ROOM if self.labelled else (2, 2)
        room = max(area.width() - 2 * margins[0], 10), max(area.height() - 1.5 * margins[1], 10)
        scale = orbit.zoom * min(room[0] / across, room[1] / up)
        rows = turn * np.array([[2 * scale / area.width()], [2 * scale / area.height()], [-1 / np.linalg.norm(size)]])
        self.matrix = np.eye(4)  # to OpenGL's clip space
        self.matrix[:3, :3] = rows
        self.matrix[:3, 3] = rows @ np.full(3, -0.5) + [0, margins[1] / 2 / area.height(), 0]

    def project(self, points: np.ndarray) -> np.ndarray:
        """`(…, 3)` to `(…, 2)` on screen."""
        clip = np.asarray(points, float) @ self.matrix[:2, :3].T + self.matrix[:2, 3]
        half = self.area.width() / 2, -self.area.height() / 2
        return clip * half + (self.area.center().x(), self.area.center().y())

    def point(self, point: np.ndarray) -> QPointF:
        return QPointF(*self.project(point))
