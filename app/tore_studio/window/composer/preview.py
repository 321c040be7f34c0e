"""The figure as it will be printed, drawn on a thread of its own. A drag on one of its images asks for an inset."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from tore_core.errors import ToreError
from tore_core.filters.placement import Placement
from tore_studio.drawing import pen
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.figure.layout import Tile
from tore_studio.drawing.figure.painting import lens_of
from tore_studio.viewer import exports
from tore_studio.viewer.composer import Composer
from tore_studio.viewer.figures.figure import Figure
from tore_studio.viewer.model import ViewerModel
from tore_studio.wording import for_window

_MARGIN, _PAPER = 22, 12  # around the figure, and how much of that is its page
_MOST_ENLARGED = 7  # points of the screen to a millimetre, which is about twice its size on paper


@dataclass(frozen=True)
class Drawn:
    figure: Figure
    image: QImage


class Preview(QWidget):
    shown = Signal()
    dragged = Signal(object)  # a box on the sensor

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.setMinimumSize(380, 300)
        self.setMouseTracking(True)
        self.setAccessibleName("Preview")
        self.drawn: Drawn | None = None
        self.problem, self.busy = "", False
        self._viewer, self._worker, self._drawer = viewer, viewer.new_worker("figure"), Drawer()
        self._composer = Composer(viewer.evaluator, self._drawer)
        self._asked = 0
        self._drag: tuple[Tile, QPointF, QPointF] | None = None
        viewer.closing.connect(self._close)

    def refresh(self, patient: bool = False) -> None:
        """A `patient` one lets the drawing in hand finish: while time runs, none would otherwise."""
        if not self.isVisible():
            return
        viewer, asked = self._viewer, self._asked if patient else self._supersede()
        workspace, sources, composer, ratio = viewer.workspace, viewer.sources, self._composer, self.devicePixelRatioF()
        width = min(self.width() - 2 * _MARGIN, _MOST_ENLARGED * workspace.figure.width)
        size = round(width * ratio), round((self.height() - 2 * _MARGIN) * ratio)

        def still_wanted(_: float) -> None:
            if asked != self._asked:
                raise ToreError("A newer preview is wanted.")

        def draw() -> Drawn:
            try:
                figure = Figure(workspace, sources, composer, self._drawer, still_wanted)
                image = figure.preview(*size)
            except MemoryError:
                raise ToreError("There is not enough memory for this figure: show fewer panels.") from None
            image.setDevicePixelRatio(ratio)
            composer.cache.sweep()
            return Drawn(figure, image)

        try:
            exports.ready_context(viewer)
        except ToreError as error:
            self._show(asked, error)
        else:
            self.busy = True
            self.shown.emit()
            self._worker.submit(None, draw, lambda result: self._show(asked, result))

    def forget(self) -> None:
        """Frees the arrays that it holds."""
        self._supersede()
        self.drawn = None
        self._worker.submit(None, self._composer.cache.clear, lambda _: None)

    def place(self) -> QRectF:
        assert self.drawn is not None
        size = self.drawn.image.deviceIndependentSize()
        return QRectF(QPointF((self.width() - size.width()) // 2, (self.height() - size.height()) // 2), size)

    def to_screen(self, point: QPointF) -> QPointF:
        assert self.drawn is not None
        sheet, place = self.drawn.figure.sheet, self.place()
        return place.topLeft() + (point + QPointF(*sheet.origin)) * (place.width() / sheet.width)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._viewer.theme
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.window))
            if self.drawn is None:
                painter.setPen(QColor(theme.warning if self.problem else theme.muted))
                words = self.problem or "Drawing…"
                painter.drawText(self.rect().adjusted(40, 0, -40, 0), pen.CENTRE | Qt.TextFlag.TextWordWrap, words)
                return
            painter.fillRect(self.place().adjusted(-_PAPER, -_PAPER, _PAPER, _PAPER), QColor("white"))
            painter.drawImage(self.place().topLeft(), self.drawn.image)
            if self._drag is not None:
                painter.setPen(QPen(QColor("#22c55e"), 1.5))
                painter.drawRect(QRectF(*map(self.to_screen, self._drag[1:])).normalized())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (tile := self._tile_at(event.position())):
            self._drag = tile, self._to_sheet(event.position()), self._to_sheet(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            over = self._tile_at(event.position())
            self.setCursor(Qt.CursorShape.CrossCursor if over else Qt.CursorShape.ArrowCursor)
        else:
            self._drag = *self._drag[:2], self._to_sheet(event.position())
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            return
        (tile, start, end), self._drag = self._drag, None
        self.update()
        if (lens := lens_of(tile)) and (self.to_screen(end) - self.to_screen(start)).manhattanLength() > 6:
            (left, right), (top, bottom) = map(sorted, zip(lens.pixel(start), lens.pixel(end), strict=True))
            route = (tile.cell.picture.placement or Placement((lens.width, lens.height))).to_sensor
            if box := route.box((left, top, right - left + 1, bottom - top + 1)):
                self.dragged.emit(box)

    def _to_sheet(self, point: QPointF) -> QPointF:
        assert self.drawn is not None
        return (point - self.to_screen(QPointF())) * (self.drawn.figure.sheet.width / self.place().width())

    def _tile_at(self, point: QPointF) -> Tile | None:
        tiles = self.drawn.figure.sheet.tiles if self.drawn else []
        return next((each for each in tiles if each.place.contains(self._to_sheet(point)) and lens_of(each)), None)

    def _supersede(self) -> int:
        self._asked += 1
        return self._asked

    def _show(self, asked: int, result: Drawn | ToreError) -> None:
        if isinstance(result, Drawn) and self.isVisible():
            self.drawn, self.problem = result, ""
        elif asked == self._asked:
            self.drawn, self.problem, self._drag = None, for_window(str(result)), None
        self.busy = asked != self._asked
        self.update()
        self.shown.emit()

    def _close(self) -> None:
        self._supersede()
        self._worker.close(self._drawer.close)
