"""The frames of a clip: the panels as the window lays them out and draws them, exact and at any size."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from tore_core.errors import ParameterError
from tore_core.pipeline.evaluator import Evaluator
from tore_core.units import format_clock
from tore_studio.document import arrange
from tore_studio.document.figure import GROUND, TIMESTAMP
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.drawing import pen, tiling
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.paint import font, paint
from tore_studio.drawing.paint_layers import Marks
from tore_studio.drawing.picture import Picture, body
from tore_studio.drawing.theme import THEMES
from tore_studio.panels import editing
from tore_studio.panels.content import Content, Layers
from tore_studio.panels.context import Sources
from tore_studio.viewer.composer import Composer, Request
from tore_studio.viewer.figures.figure import LABEL_SIZE, MAX_SIDE, SIDE

POINTS_ACROSS = 1100
_TITLE_HEIGHT = 26
_GAP = 6


@dataclass(frozen=True)
class Screen:
    """Its size is in points, which set how large the labels are beside the pictures."""

    width: float
    height: float | None  # None: as tall as the panels need
    scale: float  # pixels to a point
    background: str = GROUND.default
    timestamp: bool = False

    @classmethod
    def of_pixels(cls, width: int, height: int | None, label_size: float, background: str, timestamp: bool) -> "Screen":
        """Its labels take the same share of it at any width."""
        scale = SIDE.check(width) / POINTS_ACROSS * LABEL_SIZE.check(label_size)
        points = None if height is None else SIDE.check(height) / scale
        return cls(width / scale, points, scale, GROUND.check(background), TIMESTAMP.check(timestamp))


class ClipFrames:
    """One thread draws with it, and closes it."""

    def __init__(
        self,
        workspace: Workspace,
        sources: Sources,
        screen: Screen,
        only: int | None,
        evaluator: Evaluator,
        drawer: Drawer,
    ) -> None:
        self.workspace, self.sources, self.screen = workspace, sources, screen
        chosen = workspace.panel(only)
        self._rows = (
            [[chosen]] if chosen else workspace.shown_rows + [[panel] for panel in workspace.panels if panel.floating]
        )
        if not self._rows:
            raise ParameterError("There is no panel to draw: add one first.")
        self._theme = THEMES["dark" if screen.background == "dark" else "light"]
        self._drawer = drawer
        self._composer = Composer(evaluator, self._drawer)
        self._heights: list[float] | None = None

    @property
    def size(self) -> tuple[float, float]:
        """In points."""
        return self.screen.width, sum(self._row_heights())

    @property
    def pixels(self) -> tuple[int, int]:
        width, height = (max(1, round(length * self.screen.scale)) for length in self.size)
        if max(width, height) > MAX_SIDE:
            raise ParameterError(
                f"That is {width}×{height} pixels, and a clip's sides are {MAX_SIDE} at most: choose fewer."
            )
        return width, height

    def image(self, workspace: Workspace) -> QImage:
        """Of its panels, at another time or angle."""
        image = QImage(*self.pixels, QImage.Format.Format_RGB32)
        if image.isNull():
            raise MemoryError
        image.fill(QColor(self._theme.panel))
        with QPainter(image) as painter:
            painter.scale(self.screen.scale, self.screen.scale)
            self.paint(painter, workspace)
        return image

    def paint(self, painter: QPainter, workspace: Workspace) -> None:
        theme, rects = self._theme, self._rects(self._row_heights())
        pictures = self.compose(workspace, rects, self.screen.scale)
        for id, rect in rects.items():
            panel, picture = workspace.panel(id), pictures[id]
            assert panel is not None
            painter.setFont(font(12, bold=True))
            title = QRectF(
                rect.left() + tiling.MARGIN, rect.top() - _TITLE_HEIGHT, rect.width() - tiling.MARGIN, _TITLE_HEIGHT
            )
            pen.write(painter, title.adjusted(0, 6, 0, 0), editing.title(workspace, panel), theme.text)
            paint(
                painter,
                rect,
                picture,
                Marks(workspace.zoom, panel.wipe, masks=workspace.input(panel.input).masks),
                theme,
            )
        if self.screen.timestamp:
            painter.setFont(font(12))
            pen.write(
                painter,
                QRectF(0, 0, self.screen.width - 8, _TITLE_HEIGHT),
                format_clock(workspace.time),
                theme.text,
                pen.RIGHT,
            )

    def compose(self, workspace: Workspace, rects: dict[int, QRectF], scale: float) -> dict[int, Picture]:
        sizes = {id: (rect.width(), rect.height(), scale) for id, rect in rects.items()}
        return self._composer.compose(Request(workspace, self.sources, sizes, self._theme)).pictures

    def contents(self) -> dict[int, Content]:
        ids = [panel.id for row in self._rows for panel in row]
        return self._composer.contents(Request(self.workspace, self.sources, {}, self._theme), ids)

    def close(self) -> None:
        self._composer.cache.clear()
        self._drawer.close()

    def _row_heights(self) -> list[float]:
        if self._heights is None and self.screen.height is not None:
            weights = [row[0].height for row in self._rows]
            self._heights = [self.screen.height * weight / sum(weights) for weight in weights]
        elif self._heights is None:
            contents, rects = self.contents(), self._rects([self.screen.width] * len(self._rows))

            def need(stack: list[Panel]) -> float:
                return sum(_TITLE_HEIGHT + _natural_height(rects[each.id], each, contents[each.id]) for each in stack)

            self._heights = [max(map(need, arrange.columns(row))) for row in self._rows]
        return self._heights

    def _rects(self, heights: list[float]) -> dict[int, QRectF]:
        rects, top = {}, 0.0
        for row, height in zip(self._rows, heights, strict=True):
            columns = arrange.columns(row)
            left, room = 0.0, self.screen.width - _GAP * (len(columns) - 1)
            for stack in columns:
                width, y = room * stack[0].width / sum(each[0].width for each in columns), top
                for panel in stack:
                    part = height * panel.part / sum(each.part for each in stack)
                    below = max(round(part) - _TITLE_HEIGHT, 1)
                    rects[panel.id] = QRectF(round(left), round(y) + _TITLE_HEIGHT, round(width), below)
                    y += part
                left += width + _GAP
            top += height
        return rects


def _natural_height(rect: QRectF, panel: Panel, content: Content) -> float:
    """The least in which the panel's images fill its width, up to five in a line."""
    if not isinstance(content, Layers):
        return min(0.85 * rect.width(), 560)
    rows, columns = content.grid if panel.enlarged is None else (1, 1)
    rows, columns = (1, rows) if columns == 1 else (rows, columns)
    bands, area = -(-columns // 5), body(rect, content)
    width = (area.width() + tiling.GAP) / -(-columns // bands) - tiling.GAP
    line = (
        min(width * content.extent[1] / content.extent[0], 700) + tiling.GAP + tiling.LABEL_HEIGHT * any(content.labels)
    )
    return round(rows * bands * line + rect.height() - area.height())
