"""pyqtgraph plots in the window's manner."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from tore_core.units import format_count, format_duration
from tore_studio.drawing.paint import font
from tore_studio.drawing.theme import Theme


class TimeAxis(pg.AxisItem):
    """Its values are microseconds; it writes as many digits as the zoom needs."""

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return time_labels(values, spacing, max(map(abs, self.range)))


class CountAxis(pg.AxisItem):
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [format_count(abs(value)) for value in values]


class Plot(pg.PlotWidget):
    """Still unless a subclass moves it. `left` and `bottom` are axis classes, or None for no axis."""

    def __init__(self, height: int, bottom: Any = pg.AxisItem, left: Any = pg.AxisItem, left_width: int = 40) -> None:
        kinds = {"bottom": bottom, "left": left}
        super().__init__(axisItems={side: kind(side) for side, kind in kinds.items() if kind}, enableMenu=False)
        self.setFixedHeight(height)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.view = self.getPlotItem().getViewBox()
        self.view.disableAutoRange()
        for side, kind in kinds.items():
            self.showAxis(side, kind is not None)
            self.getAxis(side).setStyle(tickFont=font(10), tickLength=3, maxTickLevel=0, maxTextLevel=0)
        self.getAxis("left").setWidth(left_width)

    def apply_theme(self, theme: Theme) -> None:
        self.setBackground(theme.panel)
        for side in ("bottom", "left"):
            self.getAxis(side).setPen(theme.border)
            self.getAxis(side).setTextPen(theme.muted)

    def add(self, item: Any) -> Any:
        self.view.addItem(item, ignoreBounds=True)
        return item


def round_up(least: float) -> int:
    """To 1, 2, 5, 10, 20 and so on."""
    power = 10 ** math.floor(math.log10(max(least, 1)))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= least)


def time_labels(values: Iterable[float], spacing: float, furthest: float) -> list[str]:
    if furthest < 1e6:
        return [format_duration(value, 7) if value else "0" for value in values]
    digits = min(max(6 - math.floor(math.log10(spacing) + 1e-9), 0), 6)
    return [f"{value / 1e6:.{digits}f} s" for value in values]


def faded(colour: str, alpha: int) -> QColor:
    made = QColor(colour)
    made.setAlpha(alpha)
    return made


def show_steps(curve: pg.PlotCurveItem, edges: np.ndarray, heights: np.ndarray, colour: str, alpha: int = 150) -> None:
    """A histogram's outline, filled down to 0 unless `alpha` is."""
    style = {"fillLevel": 0, "brush": faded(colour, alpha)} if alpha else {}
    curve.setData(np.repeat(edges, 2)[1:-1].astype(float), np.repeat(heights, 2), pen=pg.mkPen(colour), **style)


def show_ticks(curve: pg.PlotCurveItem, places: np.ndarray, low: Any, high: Any, colour: Any, width: float = 1) -> None:
    """A vertical stroke at each place."""
    ends = np.empty((len(places), 2))
    ends[:, 0], ends[:, 1] = low, high
    curve.setData(np.repeat(places, 2).astype(float), ends.ravel(), connect="pairs", pen=pg.mkPen(colour, width=width))
