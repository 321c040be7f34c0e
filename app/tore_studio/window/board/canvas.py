"""Shows one panel's picture, and turns the mouse into zoom, pan, orbit, wipe and selection."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from tore_core.filters.placement import Placement, Route
from tore_studio.document.workspace import Box, Input, Orbit, Panel, Zoom
from tore_studio.drawing import pen
from tore_studio.drawing.paint import paint
from tore_studio.drawing.paint_layers import Marks, lenses
from tore_studio.drawing.picture import Picture
from tore_studio.drawing.tiling import Lens, zoom_from
from tore_studio.panels.content import Layers, Message, Scene
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.sketch import Sketch
from tore_studio.window.board.labelling import LabelMouse
from tore_studio.window.board.ruling import Ruling

_DEGREES_PER_POINT = 0.4


class Canvas(QWidget):
    reshaped = Signal()

    def __init__(self, viewer: ViewerModel, panel: Panel) -> None:
        super().__init__(mouseTracking=True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(60, 50)
        self.viewer, self.panel = viewer, panel
        self.picture: Picture | None = None
        self._pointer: QPointF | None = None
        self._press: QPointF | None = None
        self._held: Lens | None = None  # the image pressed on, as it was then
        self._drag = ""  # pan, wipe, region, mask, sketch or orbit, once the mouse has moved
        self._band: Box | None = None
        self._clicked: tuple[int, int] | None = None
        self._click = QTimer(self, singleShot=True, interval=min(QApplication.doubleClickInterval(), 300))
        self._click.timeout.connect(self._inspect)
        self._ruling, self._labels = Ruling(self), LabelMouse(self)
        viewer.sketching.connect(self.update)

    def show_picture(self, picture: Picture | None) -> None:
        self.picture = picture
        self.update()

    def lenses(self) -> list[Lens]:
        return lenses(QRectF(self.rect()), self.picture, self.viewer.workspace.zoom) if self.picture else []

    def paintEvent(self, event: QPaintEvent) -> None:
        viewer, workspace = self.viewer, self.viewer.workspace
        waiting = "Working…" if viewer.sources or viewer.jobs else "Drop a recording here, or choose File ▸ Open."
        picture = self._ruling.drawn_on(self.picture or Picture(Message(text=waiting)), self._pointer)
        input = workspace.input(self.panel.input) if self.panel.input in viewer.sources else Input("")
        sketch = self._sketch()
        tint, drawn = sketch.shown(picture.placement) if sketch and picture.placement else (None, ())
        drawn += (self._band,) if self._band and self._drag != "region" else ()
        band = self._band if self._drag == "region" else None
        marks = Marks(workspace.zoom, self.panel.wipe, viewer.hover, workspace.pixel, input.region, input.masks)
        marks = replace(marks, drawn=drawn, band=band, tint=tint, on_screen=True)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), viewer.theme.panel)
            paint(painter, QRectF(self.rect()), picture, marks, viewer.theme)
            self._labels.paint(painter)
            if (
                self._pointer is not None
                and not (self._drag or viewer.ruler or viewer.labelling.active)
                and (words := self.reading(self._pointer))
            ):
                pen.chip(painter, self._pointer + QPointF(14, 14), words, QRectF(self.rect()).adjusted(2, 2, -2, -2))

    def reading(self, point: QPointF) -> str:
        """The pixel under a point, in words."""
        index, lens = self._under(point)
        if lens is None or self.picture is None:
            return ""
        pixel = lens.pixel(point)
        # While the frame for this pixel is on its way, the last one's words stay, so that the label does not blink.
        pixel, words = (
            (pixel, self.picture.readings[pixel])
            if pixel in self.picture.readings
            else next(iter(self.picture.readings.items()), (pixel, []))
        )
        return f"({pixel[0]}, {pixel[1]})  {words[index]}" if index < len(words) else ""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._sketch():  # the chain that is drawn for stays on show
            self.viewer.select(self.panel.id)
        if event.button() == Qt.MouseButton.RightButton:
            event.ignore()
            return
        self._press, self._held, self._drag = event.position(), self._under(event.position())[1], ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._pointer = event.position()
        if self._press is not None and not self._drag and (point - self._press).manhattanLength() > 3:
            self._drag = self._gesture(self._press, event)
            self.viewer.point_at(None)
        if self._drag and self._press is not None:
            self._follow(self._press, point)
        else:
            lens = self._under(point)[1]
            self.viewer.point_at(self._to_sensor(lens).pixel(lens.pixel(point)) if lens else None)
            shape = Qt.CursorShape.SplitHCursor if lens and self._on_wipe(lens, point) else Qt.CursorShape.ArrowCursor
            shape = self._labels.cursor_at(point) or shape
            self.setCursor(Qt.CursorShape.CrossCursor if lens and (self._sketch() or self.viewer.ruler) else shape)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, band, lens = self._drag, self._band, self._held
        self._press, self._held, self._drag, self._band = None, None, "", None
        self.update()
        if lens is None or (not drag and event.button() != Qt.MouseButton.LeftButton):
            return
        pixel, to_sensor, sketch = lens.pixel(event.position()), self._to_sensor(lens), self._sketch()
        if sketch and self.picture and self.picture.placement and drag in ("", "sketch"):
            self.viewer.attempt(sketch.draw, self.picture.placement, band or (*pixel, 1, 1))
        elif drag == "region":
            self.viewer.set_input(self.panel.input, region=band and to_sensor.box(band))
            self.viewer.region_chosen.emit()
        elif drag == "mask" and band and (mask := to_sensor.box(band)):
            self.viewer.set_input(self.panel.input, masks=(*self.viewer.context(self.panel).input.masks, mask))
        elif not drag:
            self._clicked = to_sensor.pixel(pixel)
            self._click.start()  # unless it turns out to be a double click

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._sketch():  # two pixels, clicked quickly
            self.mousePressEvent(event)
            return
        self._click.stop()
        index, lens = self._under(event.position())
        content = self.picture.content if self.picture else None
        if isinstance(content, Layers) and content.grid != (1, 1) and (lens or self.panel.enlarged is not None):
            self.viewer.set_panel(self.panel.id, enlarged=index if self.panel.enlarged is None else None)
        else:
            self.viewer.set(maximised=None if self.viewer.workspace.maximised else self.panel.id)

    def wheelEvent(self, event: QWheelEvent) -> None:
        ratio, lens = 1.25 ** (event.angleDelta().y() / 120), self._under(event.position())[1]
        if (orbit := self._orbit()) is not None:
            zoomed = replace(orbit, zoom=min(max(orbit.zoom * ratio**0.5, 0.3), 20))
            self.viewer.set_panel(self.panel.id, (self.panel.id, "orbit"), orbit=zoomed)
        elif lens is not None:
            x, y = lens.to_image(event.position())
            self._zoom_to(lens.zoom.about(x / lens.width, y / lens.height, ratio))

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.viewer.point_at(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.reshaped.emit()

    def showEvent(self, event: QShowEvent) -> None:
        self.reshaped.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        self.picture = None

    def _inspect(self) -> None:
        self.viewer.set(pixel=self._clicked)
        self.viewer.inspecting.emit()

    def _zoom_to(self, zoom: Zoom) -> None:
        self.viewer.set(zoom=zoom_from(self.picture.placement if self.picture else None, zoom))

    def _to_sensor(self, lens: Lens) -> Route:
        return ((self.picture and self.picture.placement) or Placement((lens.width, lens.height))).to_sensor

    def _sketch(self) -> Sketch | None:
        sketch = self.viewer.sketch
        return (
            sketch if sketch and sketch.input == self.panel.input and self.picture and self.picture.placement else None
        )

    def _orbit(self) -> Orbit | None:
        scene = self.picture.content if self.picture else None
        return (self.panel.orbit or scene.view) if isinstance(scene, Scene) else None

    def _under(self, point: QPointF) -> tuple[int, Lens | None]:
        for index, lens in enumerate(self.lenses()):
            if lens.place.contains(point) and self.picture is not None:
                return index if self.picture.enlarged is None else self.picture.enlarged, lens
        return 0, None

    def _on_wipe(self, lens: Lens, point: QPointF) -> bool:
        wiping = self.picture is not None and self.picture.against is not None
        return wiping and abs(point.x() - lens.place.left() - self.panel.wipe * lens.place.width()) < 10

    def _gesture(self, start: QPointF, event: QMouseEvent) -> str:
        if self._held is None:
            return "orbit" if self._orbit() else ""
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            return "mask"
        if self._sketch() and event.buttons() & Qt.MouseButton.LeftButton:
            return "sketch"
        if self._on_wipe(self._held, start):
            return "wipe"
        selecting = event.modifiers() & Qt.KeyboardModifier.ShiftModifier or self._held.zoom.factor == 1
        return "region" if selecting and event.buttons() & Qt.MouseButton.LeftButton else "pan"

    def _follow(self, start: QPointF, point: QPointF) -> None:
        viewer, id, lens, moved = self.viewer, self.panel.id, self._held, point - start
        if lens is None:
            self._press = point
            if (orbit := self._orbit()) is not None:
                turned = orbit.turned(-moved.x() * _DEGREES_PER_POINT, moved.y() * _DEGREES_PER_POINT)
                viewer.set_panel(id, (id, "orbit"), orbit=turned)
        elif self._drag == "wipe":
            viewer.set_panel(
                id, (id, "wipe"), wipe=min(max((point.x() - lens.place.left()) / lens.place.width(), 0), 1)
            )
        elif self._drag == "pan":
            zoom, place = lens.zoom, lens.place
            x, y = zoom.x - moved.x() / place.width() / zoom.factor, zoom.y - moved.y() / place.height() / zoom.factor
            self._zoom_to(Zoom(zoom.factor, x, y).bounded())
        else:
            (left, right), (top, bottom) = map(sorted, zip(lens.pixel(start), lens.pixel(point), strict=True))
            self._band = left, top, right - left + 1, bottom - top + 1
