"""Paints a grid of images with its labels, overlays and marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from tore_core.filters.placement import Placement
from tore_studio.document.workspace import Box, Zoom
from tore_studio.drawing import pen, tiling
from tore_studio.drawing.picture import Picture, labels_above, places
from tore_studio.drawing.theme import THEMES, Theme
from tore_studio.drawing.tiling import Lens
from tore_studio.panels.content import Layers, Overlay
from tore_studio.panels.motion.arrows import wheel

MASK_COLOUR = "#ff6b6b"
_TAGGED_WIDTH = 140  # points; on a smaller image the names would hide the boxes


@dataclass(frozen=True)
class Marks:
    """What is laid over a picture as it is painted, so that changing it costs no computing. In sensor pixels."""

    zoom: Zoom = field(default_factory=Zoom)
    wipe: float = 0.5
    crosshair: tuple[int, int] | None = None
    pixel: tuple[int, int] | None = None
    region: Box | None = None
    masks: tuple[Box, ...] = ()
    drawn: tuple[Box, ...] = ()  # more masks, in the picture's own pixels
    band: Box | None = None  # the same, in place of the region
    tint: np.ndarray | None = None  # RGBA, over the whole picture
    on_screen: bool = False  # hints about keys have no place in a figure


def lenses(rect: QRectF, picture: Picture, zoom: Zoom) -> list[Lens]:
    layers = picture.content
    if not isinstance(layers, Layers):
        return []
    zoom = tiling.zoom_in(picture.placement, zoom)
    return [Lens(place, *layers.extent, zoom) for place in places(rect, layers, picture.enlarged)]


def paint_layers(painter: QPainter, rect: QRectF, picture: Picture, marks: Marks, theme: Theme) -> QRectF:
    """Returns the rectangle around the images."""
    layers, around = picture.content, QRectF()
    assert isinstance(layers, Layers) and picture.pixels is not None
    above = labels_above(rect, layers, picture.enlarged)
    every, placed = lenses(rect, picture, marks.zoom), _placed(marks, picture.placement or Placement(layers.extent))
    labels = _fitting_labels(painter, layers.labels, every[0].place.width(), above) if any(layers.labels) else ()
    marked = placed.tint is not None or placed.masks or placed.region or placed.pixel or placed.crosshair
    for number, lens in enumerate(every):
        place = lens.place
        around = around.united(place)
        painter.save()
        painter.setClipRect(place)
        _image(painter, lens, picture.pixels[number], picture.step * layers.pixel_size)
        if picture.against is not None and layers.against is not None:
            _wipe(painter, lens, picture.against[number], picture.step * layers.against.pixel_size, marks.wipe)
        if picture.overlay is not None:
            _overlay(painter, lens, picture.overlay)
            for x, y, words, colour in picture.overlay.tags if number == 0 and place.width() > _TAGGED_WIDTH else ():
                if place.contains(corner := lens.to_screen(x, y)) or lens.zoom.factor == 1:
                    pen.chip(painter, corner - QPointF(1, painter.fontMetrics().height() + 8), words, place, colour)
        if layers.on_sensor and marked:
            _marks(painter, lens, placed)
        painter.restore()
        if labels:
            _label(painter, place, labels[number if picture.enlarged is None else picture.enlarged], above, theme)
    if layers.wheel:
        _wheel(painter, around.adjusted(4, 4, -4, -4), layers.wheel)
    _words(painter, around.adjusted(4, 4, -4, -4), picture, marks)
    return around


def _placed(marks: Marks, placement: Placement) -> Marks:
    route = placement.from_sensor
    return replace(
        marks,
        crosshair=marks.crosshair and route.pixel(marks.crosshair),
        pixel=marks.pixel and route.pixel(marks.pixel),
        region=marks.band or (marks.region and route.box(marks.region)),
        masks=(*filter(None, map(route.box, marks.masks)), *marks.drawn),
    )


def _fitting_labels(painter: QPainter, labels: Sequence[str], width: float, above: bool) -> Sequence[str]:
    """The longest form in which they all fit."""
    short = [" ".join(word for word in label.split() if word not in ("k", "=", "bin")) for label in labels]
    forms = labels if above else short, short, [label.split(" ")[-1] for label in labels]
    metrics = painter.fontMetrics()
    return next((form for form in forms if metrics.horizontalAdvance(max(form, key=len)) < width - 2), ())


def _label(painter: QPainter, place: QRectF, text: str, above: bool, theme: Theme) -> None:
    theme = theme if above else THEMES["dark"]
    line = QRectF(place.left(), place.top() - tiling.LABEL_HEIGHT, place.width(), tiling.LABEL_HEIGHT)
    if not above:
        line = QRectF(place.left(), place.top(), painter.fontMetrics().horizontalAdvance(text) + 1, 13)
        painter.fillRect(line, QColor(0, 0, 0, 170))
    pen.write(painter, line, text, {"ON": theme.on, "OFF": theme.off}.get(text.split(" ")[0], theme.muted))


def _words(painter: QPainter, inside: QRectF, picture: Picture, marks: Marks) -> None:
    layers, overlay, left = picture.content, picture.overlay or Overlay(), inside.left()
    assert isinstance(layers, Layers)
    if overlay.words:
        words, metrics = " · ".join(overlay.words), painter.fontMetrics()
        crowded = picture.caveats and metrics.horizontalAdvance(words + picture.caveats) + 28 > inside.width()
        pen.chip(painter, inside.topLeft() + QPointF(0, metrics.height() + 7 if crowded else 0), words, inside)
    wiped = picture.against is not None
    for colour, words in [("#f2f4f8", layers.sides[0])] * wiped + list(overlay.legend) * (inside.width() > 240):
        left += 3 + pen.chip(painter, QPointF(left, inside.bottom()), words, inside, colour)
    zoomed = f"zoom {marks.zoom.factor:.3g}×" + " · press 0 to see it all" * (inside.width() > 400)
    zoomed *= marks.on_screen and marks.zoom.factor > 1
    if (wiped or zoomed) and left < inside.right() - 30:
        pen.chip(
            painter,
            inside.bottomRight(),
            layers.sides[1] if wiped else zoomed,
            QRectF(QPointF(left, inside.top()), inside.bottomRight()),
        )


def _wheel(painter: QPainter, inside: QRectF, rim: str) -> None:
    """The key to a flow's colours, with the speed at its rim."""
    side = min(44, inside.height() / 4)
    disc = QRectF(inside.left(), inside.bottom() - side, side, side)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(disc, pen.image_of(wheel_pixels(), QImage.Format.Format_RGBA8888))
    pen.chip(painter, QPointF(disc.right() + 3, disc.center().y() - 9), rim, inside)


@cache
def wheel_pixels() -> np.ndarray:
    y, x = np.mgrid[-1.1:1.1:96j, -1.1:1.1:96j]
    radius = np.hypot(x, y)
    opacity = ((1.1 - radius) * 40).clip(0, 1)
    return (255 * np.dstack([*wheel(x, y) * (radius < 1), opacity])).astype(np.uint8, order="C")


def _image(painter: QPainter, lens: Lens, pixels: np.ndarray, pixel_size: float) -> None:
    seen = lens.visible
    # From twice their size on, pixels are sharp squares; below that, uneven squares would look ragged.
    enlargement = pixel_size * lens.place.width() / seen.width() * painter.deviceTransform().m11()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, enlargement < 2)
    source = QRectF(seen.topLeft() / pixel_size, seen.size() / pixel_size)
    painter.drawImage(lens.place, pen.image_of(pixels), source)


def _wipe(painter: QPainter, lens: Lens, pixels: np.ndarray, pixel_size: float, share: float) -> None:
    place = lens.place
    x = place.left() + share * place.width()
    painter.setClipRect(QRectF(QPointF(x, place.top()), place.bottomRight()))
    _image(painter, lens, pixels, pixel_size)
    painter.setClipRect(place)
    painter.setPen(QPen(QColor("white"), 1.5))
    painter.drawLine(QLineF(x, place.top(), x, place.bottom()))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(QColor(20, 22, 28))
    painter.drawEllipse(QPointF(x, place.center().y()), 6, 6)


def _overlay(painter: QPainter, lens: Lens, overlay: Overlay) -> None:
    for rgba, box in overlay.images:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(lens.box(*box), pen.image_of(rgba, QImage.Format.Format_RGBA8888))
    cell = lens.box(0, 0, 1, 1)
    centre, size = (cell.center().x(), cell.center().y()), min(max(lens.place.width() / 420, 0.55), 1.6)
    pen.strokes(painter, overlay.strokes, lambda points: points * cell.width() + centre, THEMES["dark"], size)
    for x, y, words, colour in overlay.texts:
        pen.chip(painter, lens.box(x, y, 1, 1).topLeft(), words, lens.place, colour)


def _marks(painter: QPainter, lens: Lens, marks: Marks) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(QPen(QColor(MASK_COLOUR), 1))
    painter.setBrush(QColor(255, 107, 107, 60))
    if marks.tint is not None:
        whole = lens.box(0, 0, lens.width, lens.height)
        painter.drawImage(whole, pen.image_of(marks.tint, QImage.Format.Format_RGBA8888))
    for mask in marks.masks:
        painter.drawRect(lens.box(*mask))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if marks.region is not None:
        painter.setPen(QPen(QColor("white"), 1, Qt.PenStyle.DashLine))
        painter.drawRect(lens.box(*marks.region))
    if marks.pixel is not None:
        painter.setPen(QPen(QColor("#5dfdcb"), 1.5))
        painter.drawRect(lens.box(*marks.pixel, 1, 1).adjusted(-3, -3, 3, 3))
    if marks.crosshair is not None:
        cell, place = lens.box(*marks.crosshair, 1, 1).adjusted(-3, -3, 3, 3), lens.place
        x, y = cell.center().x(), cell.center().y()
        painter.setPen(QPen(QColor(255, 255, 255, 110), 1))
        painter.drawLines([QLineF(place.left(), y, cell.left(), y), QLineF(cell.right(), y, place.right(), y)])
        painter.drawLines([QLineF(x, place.top(), x, cell.top()), QLineF(x, cell.bottom(), x, place.bottom())])
