"""A denoising filter's scores, with its threshold."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QMouseEvent

from tore_studio.drawing.theme import Theme
from tore_studio.panels import colouring
from tore_studio.window.controls.plots import Plot, show_steps
from tore_studio.window.controls.widgets import tip


class ScoreHistogram(Plot):
    """Dragging on it moves the threshold."""

    dragged = Signal(float)

    def __init__(self) -> None:
        super().__init__(76, left=None)
        self._dropped, self._kept, self._line = (
            self.add(item) for item in (pg.PlotCurveItem(), pg.PlotCurveItem(), pg.InfiniteLine())
        )
        self.view.setRange(xRange=(-0.03, 1.03), yRange=(0, 1.05), padding=0)
        self.getAxis("bottom").setTicks([[(0.02, "0"), (0.25, "noise"), (0.5, "0.5"), (0.75, "signal"), (0.98, "1")]])
        self.setToolTip(tip("How many events have each score; heights are square roots. Drag to move the threshold."))

    def show_scores(self, counts: np.ndarray | None, threshold: float, theme: Theme) -> None:
        counts = np.zeros(1) if counts is None else counts
        edges, (noise, signal, _) = np.linspace(0, 1, len(counts) + 1), colouring.palette("noise")
        heights = np.sqrt(counts / max(counts.max(), 1))
        self.apply_theme(theme)
        show_steps(self._dropped, np.minimum(edges, threshold), heights * (edges[:-1] < threshold), noise)
        show_steps(self._kept, np.maximum(edges, threshold), heights * (edges[1:] > threshold), signal)
        self._line.setPen(theme.text, width=2)
        self._line.setValue(threshold)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.dragged.emit(round(min(max(self.view.mapSceneToView(event.position()).x(), 0), 1), 2))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pass
