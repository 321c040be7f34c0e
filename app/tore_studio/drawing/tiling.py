"""Where a panel's images go, and which part of the sensor each shows."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from PySide6.QtCore import QPointF, QRectF

from tore_core.filters.placement import Placement, Route
from tore_studio.document.workspace import Zoom

GAP = 4
LABEL_HEIGHT = 17
LABELLED_WIDTH = 48
BAR_WIDTH = 66
FOOTER_HEIGHT = 20
MARGIN = 6


def tile(area: QRectF, rows: int, columns: int, aspect: float, labelled: bool) -> list[QRectF]:
    """The largest equal images that fit, row by row. Long rows wrap, and a single column may lie down."""
    return [QRectF(*place) for place in _tiled(area.getRect(), rows, columns, aspect, labelled)]


@lru_cache(maxsize=256)  # each frame asks several times for each panel
def _tiled(box: tuple, rows: int, columns: int, aspect: float, labelled: bool) -> list[tuple[int, int, int, int]]:
    area, label = QRectF(*box), LABEL_HEIGHT if labelled else 0
    if columns == 1:
        rows, columns = 1, rows

    def fit(grid: tuple[int, int]) -> float:
        across, down = grid
        return min((area.width() + GAP) / across - GAP, ((area.height() + GAP) / down - GAP - label) * aspect)

    # (images to a line, blocks side by side): each row of layers is one block, kept together.
    options = [(wrap, beside) for wrap in range(columns, 0, -1) for beside in sorted({1, rows})]

    def grid(option: tuple[int, int]) -> tuple[int, int]:
        wrap, beside = option
        return wrap * beside, -(-columns // wrap) * (rows // beside)

    # The plain grid reads best, so another must be clearly larger to win.
    wrap, beside = max(options, key=lambda option: fit(grid(option)) * (1.2 if option == (columns, 1) else 1))
    across, down = grid((wrap, beside))
    width = max(1, int(fit((across, down))))
    height = max(1, round(width / aspect))
    left = round(area.center().x() - (across * (width + GAP) - GAP) / 2)
    top = round(area.center().y() - (down * (height + label + GAP) - GAP) / 2) + label
    places = []
    for row in range(rows):
        for column in range(columns):
            x = column % wrap + (row * wrap if beside > 1 else 0)
            y = column // wrap + (0 if beside > 1 else row * -(-columns // wrap))
            places.append((left + x * (width + GAP), top + y * (height + label + GAP), width, height))
    return places


def zoom_in(placement: Placement | None, zoom: Zoom) -> Zoom:
    """The workspace's zoom, for a picture whose filters have moved the sensor's pixels."""
    if placement is not None and placement.steps:
        zoom = _carried(zoom, placement.from_sensor, placement.size)
    return zoom.bounded()


def zoom_from(placement: Placement | None, zoom: Zoom) -> Zoom:
    """The inverse of `zoom_in`."""
    return _carried(zoom, placement.to_sensor, placement.sensor) if placement and placement.steps else zoom


def _carried(zoom: Zoom, route: Route, size: tuple[int, int]) -> Zoom:
    centre = route.matrix @ (zoom.x * route.size[0] - 0.5, zoom.y * route.size[1] - 0.5, 1)
    return Zoom(zoom.factor, *((centre[:2] + 0.5) / size).clip(0, 1).tolist())


@dataclass(frozen=True)
class Lens:
    """Maps between an image's place on screen and its pixels."""

    place: QRectF
    width: int
    height: int
    zoom: Zoom

    @cached_property
    def visible(self) -> QRectF:
        width, height = self.width / self.zoom.factor, self.height / self.zoom.factor
        return QRectF(self.zoom.x * self.width - width / 2, self.zoom.y * self.height - height / 2, width, height)

    def to_screen(self, x: float, y: float) -> QPointF:
        seen, place = self.visible, self.place
        return QPointF(
            place.left() + (x - seen.left()) * place.width() / seen.width(),
            place.top() + (y - seen.top()) * place.height() / seen.height(),
        )

    def box(self, x: float, y: float, width: float, height: float) -> QRectF:
        return QRectF(self.to_screen(x, y), self.to_screen(x + width, y + height))

    def to_image(self, point: QPointF) -> tuple[float, float]:
        seen, place = self.visible, self.place
        return (
            seen.left() + (point.x() - place.left()) * seen.width() / place.width(),
            seen.top() + (point.y() - place.top()) * seen.height() / place.height(),
        )

    def pixel(self, point: QPointF) -> tuple[int, int]:
        x, y = self.to_image(point)
        return min(max(int(x), 0), self.width - 1), min(max(int(y), 0), self.height - 1)
