"""A panel's content turned into pixels for one size, with the words that go around it."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage

from tore_core.filters.placement import Placement
from tore_studio.document.workspace import Orbit
from tore_studio.drawing import tiling
from tore_studio.panels.content import Content, Layers, Overlay


@dataclass(frozen=True, eq=False)
class Picture:
    content: Content
    time: int = 0
    pixels: np.ndarray | None = None  # 2D: ARGB for each image shown
    against: np.ndarray | None = None  # the same for the other side of a wipe
    step: int = 1  # the side of the block of values in each of those pixels
    enlarged: int | None = None
    image: QImage | None = None  # 3D: what the drawer drew
    orbit: Orbit = field(default_factory=Orbit)
    overlay: Overlay | None = None
    caveats: str = ""
    statistics: str = ""
    error: Exception | None = None  # why the panel, or an overlay, is not shown
    placement: Placement | None = None  # 2D: where its pixels are on the sensor, if they are
    readings: dict[tuple[int, int], list[str]] = field(default_factory=dict)  # for those of its pixels asked about


def body(rect: QRectF, content: Content) -> QRectF:
    """What is left of a panel for its images or its box."""
    right = tiling.MARGIN + (tiling.BAR_WIDTH if has_bar(rect, content) else 0)
    return rect.adjusted(tiling.MARGIN, 2, -right, -tiling.FOOTER_HEIGHT * (1 + legend_has_own_line(rect, content)))


def legend_has_own_line(rect: QRectF, content: Content) -> bool:
    """A small panel gives the room to its picture instead."""
    return bool(content.legend and content.caption) and not one_line(rect, content) and rect.height() > 190


def has_bar(rect: QRectF, content: Content) -> bool:
    return bool(content.ticks) and rect.width() > 3.4 * tiling.BAR_WIDTH


def one_line(rect: QRectF, content: Content) -> bool:
    """Whether the legend fits beside the caption, by a generous guess that needs no font."""
    return 6.6 * len(content.caption) + sum(6.6 * len(words) + 22 for _, words in content.legend) + 24 < rect.width()


def places(rect: QRectF, layers: Layers, enlarged: int | None) -> list[QRectF]:
    width, height = layers.extent
    grid = layers.grid if enlarged is None else (1, 1)
    return tiling.tile(body(rect, layers), *grid, width / height, labels_above(rect, layers, enlarged))


def labels_above(rect: QRectF, layers: Layers, enlarged: int | None) -> bool:
    """Otherwise the images are so small that their labels lie on them."""
    (width, height), grid = layers.extent, layers.grid if enlarged is None else (1, 1)
    return (
        any(layers.labels)
        and tiling.tile(body(rect, layers), *grid, width / height, True)[0].width() >= tiling.LABELLED_WIDTH
    )
