"""Colour maps as tables of 256 packed ARGB values."""

from functools import cache

import numpy as np
from pyqtgraph import colormap
from PySide6.QtGui import QColor

from tore_studio.drawing.theme import Theme

# In equal steps of lightness from black: the polarities' blue and orange, and a pair for any other sign.
_TWO_SIDED = {
    "signed": ("#8ebeff", "#008de7", "#005d9a", "#003054", "#000000", "#432800", "#7e4f00", "#be7a00", "#ffa92f"),
    "diverging": ("#5fd98a", "#2aa05b", "#14693a", "#0a361d", "#000000", "#4d1a42", "#8f357c", "#d157b6", "#ff9be4"),
}

# The same hues from white, since faint marks on black are lost in print.
_ON_WHITE = {
    "signed-paper": ("#00458c", "#1474d4", "#6fb0f2", "#ffffff", "#f5b04d", "#d97a00", "#8a4300"),
    "diverging-paper": ("#0a5229", "#1f8f4e", "#74c794", "#ffffff", "#ea9bd8", "#c044a4", "#751c63"),
}
_STOPS = 0, 0.3, 0.44, 0.5, 0.56, 0.7, 1  # steep near zero, where a pale tint would not print
ON_PAPER = {name.removesuffix("-paper"): name for name in _ON_WHITE}


@cache
def table(name: str) -> np.ndarray:
    """`name` may end in `/from`, to leave out the map's darkest part: `viridis/0.2`. `#rrggbb` is one colour."""
    if name.startswith("#"):
        return np.full(256, QColor(name).rgba(), np.uint32)
    name, _, start = name.partition("/")
    levels = np.linspace(float(start or 0), 1, 256)
    if name in ON_PAPER.values():
        rgb = colormap.ColorMap(_STOPS, _ON_WHITE[name]).map(levels, mode="float")[:, :3]
        rgb[127:129] = 1  # zero lies between these two
    elif name in ("grey", "ink"):
        rgb = np.repeat((levels if name == "grey" else 1 - levels)[:, None], 3, axis=1)
    else:
        scale = (
            colormap.ColorMap(None, _TWO_SIDED[name])
            if name in _TWO_SIDED
            else colormap.get("CET-D1" if name == "signed-light" else name)
        )
        rgb = scale.map(levels, mode="float")[:, :3]
    red, green, blue = np.rint(rgb * 255).astype(np.uint32).T
    return 0xFF000000 | red << 16 | green << 8 | blue


def colour(name: str, theme: Theme) -> QColor:
    """A colour given as `#rrggbb` or as the name of one of the theme's."""
    return QColor(getattr(theme, name, name))


def palette(names: tuple[str, ...], theme: Theme) -> np.ndarray:
    return np.array([colour(name, theme).rgba() for name in names], np.uint32)
