"""The mouse on a panel while the ruler is out."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QMouseEvent

from tore_studio.drawing.picture import Picture
from tore_studio.panels.content import Overlay
from tore_studio.panels.motion.ruler import End, Ruler
from tore_studio.viewer.labelling.editor import LabelEditor
from tore_studio.viewer.model import ViewerModel

_PRESSES = QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick


def toggle_ruler(viewer: ViewerModel) -> None:
    viewer.measure(None if viewer.ruler else Ruler())
    if viewer.ruler:
        viewer.draw_for(None)
        LabelEditor(viewer).set(drawing=False, joint=None)
        viewer.told.emit("Click two places for a distance. Change the time between the clicks for a speed.")


class Ruling(QObject):
    """Takes a canvas's left button: a press sets an end, and so does letting go somewhere else."""

    def __init__(self, canvas: Any) -> None:
        super().__init__(canvas)
        self._pressed: QPointF | None = None
        canvas.installEventFilter(self)

    def drawn_on(self, picture: Picture, pointer: QPointF | None) -> Picture:
        """Until the second end is set, it follows the pointer."""
        canvas: Any = self.parent()
        if (ruler := canvas.viewer.ruler) is None or picture.placement is None:
            return picture
        if pointer is not None and (end := self._end(pointer)) and ruler.awaits(end):
            ruler = ruler.with_end(end)
        drawn = ruler.overlay(canvas.panel.input, picture.placement)
        return replace(picture, overlay=(picture.overlay or Overlay()) + drawn)

    def eventFilter(self, canvas: Any, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or event.button() != Qt.MouseButton.LeftButton:
            return False
        viewer, point = canvas.viewer, event.position()
        if viewer.ruler is None or viewer.sketch is not None:
            return False
        end, pressed = self._end(point), self._pressed
        if event.type() in _PRESSES:
            self._pressed = point if end else None
            if end:
                viewer.measure(viewer.ruler.with_end(end))
            return end is not None
        self._pressed = None
        if pressed is not None and end and viewer.ruler.awaits(end) and (point - pressed).manhattanLength() > 3:
            viewer.measure(viewer.ruler.with_end(end))
        return pressed is not None

    def _end(self, point: QPointF) -> End | None:
        canvas: Any = self.parent()
        lens = next((each for each in canvas.lenses() if each.place.contains(point)), None)
        if lens is None or (placement := canvas.picture.placement) is None:
            return None
        pixel = placement.to_sensor.pixel(lens.pixel(point))
        return pixel and End(canvas.panel.input, pixel, canvas.picture.time + canvas.panel.shift)
