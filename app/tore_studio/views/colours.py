"""Colour maps as tables of 256 packed ARGB values."""

from functools import cache

import numpy as np
from pyqtgraph import colormap
from PySide6.QtGui import QColor

from tore_studio.views.theme import Theme

_PYQTGRAPH_NAMES = {"signed": "CET-D6", "signed-light": "CET-D1"}


@cache
def table(name: str) -> np.ndarray:
    """`name` may end in `/from`, to leave out the map's darkest part: `viridis/0.2`."""
    name, _, start = name.partition("/")
    levels = np.linspace(float(start or 0), 1, 256)
    if name in ("grey", "ink"):
        rgb = np.repeat((levels if name == "grey" else 1 - levels)[:, None], 3, axis=1)
    else:
        rgb = colormap.get(_PYQTGRAPH_NAMES.get(name, name)).map(levels, mode="float")[:, :3]
    red, green, blue = np.rint(rgb * 255).astype(np.uint32).T
    return 0xFF000000 | red << 16 | green << 8 | blue


def colour(name: str, theme: Theme) -> QColor:
    """A colour given as `#rrggbb` or as the name of one of the theme's."""
    return QColor(getattr(theme, name, name))


def palette(names: tuple[str, ...], theme: Theme) -> np.ndarray:
    return np.array([colour(name, theme).rgba() for name in names], np.uint32)
