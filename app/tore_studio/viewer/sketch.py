"""Drawing on the panels for a filter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from tore_core.filters.placement import Box, Pixel, Placement, Route
from tore_studio.drawing.paint_layers import MASK_COLOUR
from tore_studio.panels.marks import glow

_MOST_OUTLINED = 200


@dataclass(frozen=True)
class Sketch:
    input: int  # the id of the recording on whose panels it is drawn
    placement: Placement  # of the events that reach the filter
    areas: tuple[Box, ...]  # what the filter has so far, in those pixels
    pixels: tuple[Pixel, ...]
    draw: Callable[[Placement, Box], object] = field(compare=False)  # takes a box in a panel's pixels

    def shown(self, placement: Placement) -> tuple[np.ndarray, tuple[Box, ...]]:
        """In a panel's pixels: an RGBA image of the areas, which a lens may bend, and a box for each latest pixel."""
        return _shown(self.placement.to(placement), self.areas, self.pixels[-_MOST_OUTLINED:])


@lru_cache(maxsize=4)
def _shown(route: Route, areas: tuple[Box, ...], pixels: tuple[Pixel, ...]) -> tuple[np.ndarray, tuple[Box, ...]]:
    placed = filter(None, map(route.pixel, pixels))
    return glow(route.area(areas) * np.float32(0.4), MASK_COLOUR), tuple((x, y, 1, 1) for x, y in placed)
