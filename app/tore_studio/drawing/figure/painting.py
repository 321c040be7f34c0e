"""Paints a figure that is laid out, on pixels or as vectors."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from PySide6.QtCore import QLineF, QMarginsF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QTransform

from tore_core.filters.placement import Placement
from tore_core.recording.cache import Cache
from tore_studio.document.workspace import Box
from tore_studio.drawing import colours, pen, tiling
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.figure.keys import TICK, Bar, Swatch, Wheel
from tore_studio.drawing.figure.layout import Sheet, Tile
from tore_studio.drawing.figure.lettering import BASELINE, LINE, Lettering, Text
from tore_studio.drawing.paint_layers import MASK_COLOUR, wheel_pixels
from tore_studio.drawing.paint_scene import paint_box
from tore_studio.drawing.shading import shade
from tore_studio.drawing.theme import THEMES, Theme
from tore_studio.drawing.tiling import Lens
from tore_studio.panels.content import Layers, Message, Overlay, Scene

_HAIR = 0.6
_INSET_COLOURS = (
    "#22c55e",
    "#ff4fc3",
    "#9d7bff",
    "#ff5252",
)  # plain on black and on white, and not those of ON and OFF
_PALE = ("ink", "signed-light", "#f", *colours.ON_PAPER.values())
_SCREEN_SCENE = 330  # the height at which a scene's points have the size that it states
_SMOOTH = Qt.AspectRatioMode.IgnoreAspectRatio, Qt.TransformationMode.SmoothTransformation


@dataclass(frozen=True)
class Press:
    """What a sheet is painted with."""

    letters: Lettering
    theme: Theme
    drawer: Drawer
    cache: Cache
    detail: float  # the output's pixels to a unit; a preview is the same picture, reduced
    vector: bool
    insets: tuple[Box, ...]
    inset_size: float


def paint_sheet(painter: QPainter, sheet: Sheet, press: Press) -> None:
    painter.translate(*sheet.origin)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
    for part in sheet.parts:
        painter.save()
        painter.setFont(press.letters.plain)
        match part:
            case Text():
                _text(painter, part, press.letters, press.theme.muted if part.muted else press.theme.text)
            case Bar():
                _bar(painter, part, press)
            case Swatch(place, colour):
                painter.fillRect(place, QColor(colour))
                _frame(painter, place, press.theme.muted, _HAIR / 2)
            case Wheel(place):
                _picture(painter, place, pen.image_of(wheel_pixels(), QImage.Format.Format_RGBA8888), press)
            case Tile():
                _tile(painter, part, press)
        painter.restore()


def lens_of(tile: Tile) -> Lens | None:
    """If it shows the sensor."""
    picture = tile.cell.picture
    if not isinstance(picture.content, Layers) or not picture.content.on_sensor:
        return None
    return Lens(tile.place, *picture.content.extent, tiling.zoom_in(picture.placement, tile.cell.marks.zoom))


def _text(painter: QPainter, text: Text, letters: Lettering, ink: str) -> None:
    painter.save()
    painter.setFont(letters.bold if text.bold else letters.plain)
    painter.setPen(QColor(ink))
    painter.translate(text.x, text.y)
    painter.rotate(-90 * text.turned)
    painter.drawText(QPointF(0, BASELINE), text.words)
    painter.restore()


def _frame(painter: QPainter, place: QRectF, ink: str, width: float) -> None:
    """Just inside the place."""
    painter.setPen(QPen(QColor(ink), width, j=Qt.PenJoinStyle.MiterJoin))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRect(place - QMarginsF(*[width / 2] * 4))


def _bar(painter: QPainter, bar: Bar, press: Press) -> None:
    table, place = colours.table(bar.colours), bar.place
    pixels = np.ascontiguousarray(table[::-1, None] if bar.upright else table[None])
    _picture(painter, place, pen.image_of(pixels), press)
    _frame(painter, place, press.theme.muted, _HAIR / 2)
    painter.setPen(QPen(QColor(press.theme.muted), _HAIR, c=Qt.PenCapStyle.FlatCap))
    inner = place - QMarginsF(*[_HAIR / 2] * 4)
    for tick in bar.ticks:
        x, y = inner.left() + tick * inner.width(), inner.bottom() - tick * inner.height()
        ends = (
            (place.right(), y, place.right() + TICK, y)
            if bar.upright
            else (x, place.bottom(), x, place.bottom() + TICK)
        )
        painter.drawLine(QLineF(*ends))


def _tile(painter: QPainter, tile: Tile, press: Press) -> None:
    content, place = tile.cell.picture.content, tile.place
    if isinstance(content, Scene):
        _scene(painter, tile, content, press)
    elif isinstance(content, Layers):
        _layer(painter, tile, content, press)
    elif isinstance(content, Message):
        _frame(painter, place, press.theme.border, _HAIR)
        lines = press.letters.lines(content.text, place.width() - 8)[: max(1, int(place.height() / LINE))]
        for number, line in enumerate(lines):
            x, y = -press.letters.width(line) / 2, (number - len(lines) / 2) * LINE
            _text(painter, Text(place.center().x() + x, place.center().y() + y, line), press.letters, press.theme.muted)


def _scene(painter: QPainter, tile: Tile, scene: Scene, press: Press) -> None:
    """The box is as large as its axes' labels allow, which a few trials find."""
    place, orbit = tile.place, tile.cell.picture.orbit
    area, margins, scrap = QRectF(QPointF(), place.size()), QMarginsF(), QImage(1, 1, QImage.Format.Format_RGB32)
    with QPainter(scrap) as trial:
        trial.setFont(press.letters.plain)
        for _ in range(3):
            camera = Camera(scene.size, replace(orbit, zoom=1), area, margins)
            corners = camera.project(np.array(list(np.ndindex(2, 2, 2))))
            box = QRectF(QPointF(*corners.min(0)), QPointF(*corners.max(0)))
            around = box.united(paint_box(trial, camera, replace(scene, strokes=()), None, press.theme))
            before, after = box.topLeft() - around.topLeft(), around.bottomRight() - box.bottomRight()
            margins = QMarginsF(before.x(), before.y(), after.x(), after.y()) + 1
    camera, image = Camera(scene.size, orbit, area, margins), None
    if scene.points is not None or scene.heights is not None:
        finer = replace(scene, point_size=scene.point_size * min(1.0, place.height() / _SCREEN_SCENE))
        key = "drawn", scene, orbit, camera.matrix.tobytes(), press.detail, press.theme
        image = press.cache.get(key, lambda: press.drawer.draw(finer, camera, press.detail, press.theme).result())
        if not press.vector:
            image = image.scaled(painter.transform().mapRect(area).size().toSize(), *_SMOOTH)
    painter.translate(place.topLeft())
    painter.setClipRect(area)
    paint_box(painter, camera, scene, image, press.theme, _HAIR)


def _layer(painter: QPainter, tile: Tile, layers: Layers, press: Press) -> None:
    cell, place = tile.cell, tile.place
    lens = Lens(place, *layers.extent, tiling.zoom_in(cell.picture.placement, cell.marks.zoom))
    overlay, first = cell.picture.overlay or Overlay(), tile.layer == cell.layers[0]
    _sensor(painter, lens, tile, layers, press)
    if layers.colours.startswith(_PALE) or press.theme == THEMES["dark"]:  # its ground may be the page's
        _frame(painter, place, press.theme.muted, _HAIR / 2)
    for lift, marks in (0, overlay.texts), (LINE - 1, overlay.tags if first else ()):
        for x, y, words, colour in marks:
            if place.contains(corner := lens.to_screen(x, y)) or lens.zoom.factor == 1:
                _tag(painter, corner - QPointF(0, lift), words, colour, tile, press)
    if overlay.words and first:
        _tag(painter, place.topLeft(), ", ".join(overlay.words), "#ffffff", tile, press)
    if layers.against is not None and sum(map(press.letters.width, layers.sides)) + 12 < place.width():
        for corner, words in zip((place.bottomLeft(), place.bottomRight()), layers.sides, strict=True):
            _tag(painter, corner, words, "#ffffff", tile, press)
    if layers.on_sensor:
        _insets(painter, lens, tile, layers, press)


def _tag(painter: QPainter, corner: QPointF, words: str, ink: str, tile: Tile, press: Press) -> None:
    """On a dark ground, and moved to stay on the tile."""
    place, height = tile.place, LINE - 1
    words = press.letters.shortened(words, place.width() - 4)
    width = press.letters.width(words) + 4
    x = max(place.left(), min(corner.x(), place.right() - width))
    y = max(place.top(), min(corner.y(), place.bottom() - height))
    if words and place.height() > height:
        painter.fillRect(QRectF(x, y, width, height), QColor(0, 0, 0, 190))
        _text(painter, Text(x + 2, y - 0.7, words), press.letters, ink)


def _insets(painter: QPainter, lens: Lens, tile: Tile, layers: Layers, press: Press) -> None:
    """Each goes in the free corner where it hides the least of what is magnified, and is farthest from that."""
    place, route = tile.place, (tile.cell.picture.placement or Placement(layers.extent)).from_sensor
    boxes = [(box, ink) for each, ink in zip(press.insets, _INSET_COLOURS, strict=False) if (box := route.box(each))]
    sources, corners = [lens.box(*box) for box, _ in boxes], list(product((1, 0), (1, 0)))
    painter.setClipRect(place)
    for source, (_, ink) in zip(sources, boxes, strict=True):
        _frame(painter, source + QMarginsF(*[0.9] * 4), ink, 0.9)
    for source, (box, ink) in zip(sources, boxes, strict=True):
        size = source.size().scaled(place.size() * press.inset_size, Qt.AspectRatioMode.KeepAspectRatio)
        spare = place.size() - size
        spots = {
            each: QRectF(place.topLeft() + QPointF(each[0] * spare.width(), each[1] * spare.height()), size)
            for each in corners
        }
        merits = {
            each: (-sum(map(spot.intersects, sources)), round(QLineF(spot.center(), source.center()).length()))
            for each, spot in spots.items()
        }
        corners.remove(corner := max(merits, key=merits.__getitem__))
        _sensor(painter, _Crop(spots[corner], lens.width, lens.height, lens.zoom, box), tile, layers, press)
        _frame(painter, spots[corner], ink, 0.9)


@dataclass(frozen=True)
class _Crop(Lens):
    part: Box

    @property
    def visible(self) -> QRectF:
        return QRectF(*self.part)


def _sensor(painter: QPainter, lens: Lens, tile: Tile, layers: Layers, press: Press) -> None:
    """What the lens sees of one layer, with all that lies on the sensor."""
    picture, place = tile.cell.picture, lens.place
    painter.save()
    painter.setClipRect(place)
    _values(painter, lens, layers, tile.layer, press)
    if layers.against is not None:
        x = lens.to_screen(0, 0).x() + tile.cell.marks.wipe * lens.box(0, 0, lens.width, 1).width()
        x = x if isinstance(lens, _Crop) else place.left() + tile.cell.marks.wipe * place.width()
        if x < place.right():
            painter.setClipRect(place.intersected(QRectF(QPointF(x, place.top()), place.bottomRight())))
            _values(painter, lens, layers.against, tile.layer, press)
            painter.setClipRect(place)
            painter.setPen(QPen(QColor("white"), 0.9))
            painter.drawLine(QLineF(x, place.top(), x, place.bottom()))
    if (overlay := picture.overlay) is not None:
        for rgba, box in overlay.images:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(lens.box(*box), pen.image_of(rgba, QImage.Format.Format_RGBA8888).copy())
        cell, size = lens.box(0, 0, 1, 1), min(max(tile.place.width() / 330, 0.35), 1.4)
        centre = cell.center().x(), cell.center().y()
        pen.strokes(painter, overlay.strokes, lambda points: points * cell.width() + centre, THEMES["dark"], size)
    if picture.placement is not None:
        for mask in filter(None, map(picture.placement.from_sensor.box, tile.cell.marks.masks)):
            _frame(painter, lens.box(*mask), MASK_COLOUR, _HAIR)
    painter.restore()


def _values(painter: QPainter, lens: Lens, layers: Layers, layer: int, press: Press) -> None:
    """Sensor pixels are merged only where they are finer than the output's."""
    seen = lens.visible
    step = max(1, int(seen.width() / layers.pixel_size / (lens.place.width() * press.detail) + 0.3))
    pixels = press.cache.get(("shaded", layers, step, layer), lambda: shade(layers, step, layer))[0]
    side, image = step * layers.pixel_size, pen.image_of(pixels)
    part = QRectF(seen.topLeft() / side, seen.size() / side).toAlignedRect().intersected(image.rect())
    _picture(painter, lens.box(*(side * np.array(part.getRect())).tolist()), image.copy(part), press)


def _picture(painter: QPainter, place: QRectF, image: QImage, press: Press) -> None:
    """Its pixels are sharp, even squares. They are enlarged here, as many viewers of PDF and SVG would blur them."""
    if image.isNull():
        return
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    if press.vector:
        factor = max(1, int(min(place.width() / image.width(), place.height() / image.height()) * press.detail))
        painter.drawImage(place, image.scaled(image.size() * factor).copy())
        return
    exact = painter.transform().mapRect(place)
    whole = QRect(*map(round, (exact.left(), exact.top())), *(max(1, round(n)) for n in exact.size().toTuple()))
    if (ratio := whole.width() / image.width()) < 4:  # below that, squares of whole pixels would be visibly uneven
        image = image.scaled(image.size() * math.ceil(ratio)).scaled(whole.size(), *_SMOOTH)
    painter.save()
    painter.setTransform(QTransform())
    painter.drawImage(whole, image)
    painter.restore()
