"""Plots the curves under the timeline."""

import html
from itertools import zip_longest

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QGraphicsItem

from tore_studio.drawing.paint import font
from tore_studio.viewer.curves import TRACES, Curves, CurveSampler
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.plots import Plot, faded
from tore_studio.window.timeline.timeline import AXIS_WIDTH, Timeline

_COLOURS = ("#3fa7ff", "#ffb02e", "#2fc9b0", "#ff5ca8", "#b48cff", "#9aa3b2")


class Traces(Plot):
    def __init__(self, viewer: ViewerModel, sampler: CurveSampler, timeline: Timeline) -> None:
        super().__init__(48, bottom=None, left_width=AXIS_WIDTH)
        self.viewer, self.sampler, self.timeline = viewer, sampler, timeline
        self.menu = Menu(
            {"auto": "Traces: auto", "none": "No traces"} | {name: each.title for name, each in TRACES.items()}
        )
        self.menu.setFixedWidth(128)
        self.menu.setToolTip("What is plotted under the timeline")
        self.curves = [self.add(pg.PlotCurveItem()) for _ in _COLOURS]
        self._key, self._playhead = self.add(pg.TextItem(anchor=(0, 0))), self.add(pg.InfiniteLine())
        self._key.setFont(font(10))
        self._key.textItem.document().setDocumentMargin(1)
        for item in (*self.curves, self.getAxis("left")):
            item.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.hide()
        for signal in (self.menu.activated, timeline.panned):
            signal.connect(self._ask)
        for signal in (sampler.changed, viewer.themed):
            signal.connect(self._draw)
        viewer.moved.connect(self._move_playhead)
        self._ask()

    def _ask(self) -> None:
        self.view.setXRange(*self.timeline.visible, padding=0)
        self.sampler.show(self.menu.value(), *self.timeline.visible)

    def _move_playhead(self) -> None:
        self._playhead.setValue(self.viewer.workspace.time)

    def _draw(self) -> None:
        trace, found, theme = self.sampler.trace, self.sampler.curves, self.viewer.theme
        if self.parent() is not None:  # or it would come up as a window
            self.setVisible(trace is not None)
        if trace is None:
            return
        self.apply_theme(theme)
        self._playhead.setPen(theme.text, width=2)
        self._key.fill = pg.mkBrush(faded(theme.panel, 215))
        curves = found if isinstance(found, Curves) else Curves()
        known = np.concatenate([[], *curves.values.values()])
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), max(float(known.max()), float(known.min()) + 1e-6)) if len(known) else (0, 1)
        margin = 0.15 * (high - low)
        self.view.invertY(trace.downwards)
        self.view.setYRange(low - margin, high + margin, padding=0)
        ticks = [(value, f"{round(value, 3):.3g} {trace.unit}") for value in (low, high) if len(known)]
        self.getAxis("left").setTicks([ticks])
        words = trace.title + ": none here" * (curves.done and not len(known)) if curves is found else str(found)
        key = [(theme.muted, words)]
        for curve, name, colour in zip_longest(self.curves, curves.values, _COLOURS):
            curve.setVisible(name is not None)
            if name is not None:
                curve.setData(curves.t.astype(float), curves.values[name], connect="finite", pen=colour)
                key += [(colour, name)] * bool(len(known))
        self._key.setHtml("&nbsp; ".join(f'<span style="color:{ink}">{html.escape(text)}</span>' for ink, text in key))
        self._key.setPos(self.timeline.visible[0], low - margin if trace.downwards else high + margin)
