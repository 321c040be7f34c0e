"""The event rate over the recording, with the playhead, marks, frame ticks and triggers."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsItem

from tore_core.errors import ToreError
from tore_core.representations.tore import TAU
from tore_core.units import format_count
from tore_studio.viewer.analyses import TimelineRates, timeline_rates
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.controls.plots import Plot, TimeAxis, faded, show_steps, show_ticks
from tore_studio.window.controls.widgets import tip

AXIS_WIDTH = 74
TRIGGER_COLOUR = "#d77bff"
_SHORTEST = 10  # µs across the whole width
_HELP = (
    "Events per second: ON above the line and OFF below. Drag to scrub, scroll to zoom, drag with the right button to "
    "pan, double-click to see it all. Ticks on top are camera frames, and those at the bottom triggers. In the shaded "
    "first τ, history is still filling."
)


class Timeline(Plot):
    panned = Signal()

    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__(78, TimeAxis, left_width=AXIS_WIDTH)
        self.viewer, self.player = viewer, player
        self.visible = viewer.span
        self._whole = True  # it shows everything, and goes on doing so as a recording grows
        self._held = False
        self._drag, self._anchor = "", 0.0
        self._counted: Any = None
        self._inputs: list[str] = []
        self._filling, self._before, self._after = (self._band() for _ in range(3))
        self._on, self._off, self._kept, self._scored, self._frames, self._triggers, self._bookmarks = (
            self.add(pg.PlotCurveItem()) for _ in range(7)
        )
        for item in (
            self._on,
            self._off,
            self._kept,
            self._frames,
            self._triggers,
            self.getAxis("bottom"),
            self.getAxis("left"),
        ):
            item.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)  # the playhead moves over them
        self._marks = {name: self.add(pg.InfiniteLine()) for name in ("mark_in", "mark_out")}
        self._playhead = self.add(pg.InfiniteLine())
        for band in (self._before, self._after):
            band.setZValue(5)
        for line in (*self._marks.values(), self._playhead):
            line.setZValue(10)
        self.setToolTip(tip(_HELP))
        self.view.setYRange(-1.12, 1.2, padding=0)
        for signal in (viewer.changed, viewer.selected, viewer.sources_changed):
            signal.connect(self._follow)
        viewer.themed.connect(self._restyle)
        viewer.moved.connect(self._move_playhead)
        self._restyle()

    def show_range(self, first: float, last: float) -> None:
        start, end = self.viewer.span
        length = round(min(max(last - first, _SHORTEST), max(end - start, 1)))
        first = round(min(max(first, start), end - length))
        self._whole = length >= end - start
        if (first, first + length) != self.visible or self.view.viewRange()[0] != [first, first + length]:
            self.visible = first, first + length
            self.view.setXRange(*self.visible, padding=0)
            self.panned.emit()
        self.count_events(again=False)

    def hold(self, held: bool) -> None:
        """Keep the range as it is while a recording is dragged, which changes the span."""
        self._held = held
        self._follow()

    def zoom(self, ratio: float, about: float | None = None) -> None:
        (first, last), centre = self.visible, self.viewer.workspace.time if about is None else about
        self.show_range(centre + (first - centre) / ratio, centre + (last - centre) / ratio)

    def count_events(self, again: bool = True) -> None:
        viewer, bins = self.viewer, max(self.width() // 3, 10)
        if not viewer.sources:
            self._draw(None)
            return
        context, scoring = viewer.context(), viewer.scoring()
        key = context.source.recording, context.events, context.zero, self.visible, bins, scoring and scoring.scored
        if again or key != self._counted:
            self._counted = key
            work = partial(timeline_rates, context, scoring, viewer.evaluator, *self.visible, bins)
            viewer.analysis.submit("timeline", work, self._draw)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._anchor, workspace = self._time_at(event), self.viewer.workspace
        self._drag = "scrub" if event.button() == Qt.MouseButton.LeftButton else "pan"
        reach = 5 * (self.visible[1] - self.visible[0]) / self.view.width()
        for name in self._marks:
            mark = getattr(workspace, name)
            if self._drag == "scrub" and mark not in (None, workspace.time) and abs(mark - self._anchor) < reach:
                self._drag = name
        if self._drag == "scrub":
            self.player.play(0)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        time, (first, last) = self._time_at(event), self.visible
        if self._drag == "pan":
            self.show_range(first + self._anchor - time, last + self._anchor - time)
        elif self._drag == "scrub":
            self.viewer.seek(round(min(max(time, first), last)))
        elif self._drag:
            self.player.mark(self._drag, round(min(max(time, first), last)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag = ""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_range(*self.viewer.span)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.5 ** (event.angleDelta().y() / 120), self._time_at(event))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if "_playhead" in vars(self):  # pyqtgraph calls this while it is being made
            self.count_events(again=False)

    def _band(self) -> pg.LinearRegionItem:
        return self.add(pg.LinearRegionItem(movable=False, pen=pg.mkPen(None)))

    def _time_at(self, event: QMouseEvent | QWheelEvent) -> float:
        return self.view.mapSceneToView(event.position()).x()

    def _restyle(self) -> None:
        theme = self.viewer.theme
        self.apply_theme(theme)
        self._filling.setBrush(faded(theme.muted, 32))
        for band in (self._before, self._after):
            band.setBrush(faded(theme.panel, 170))
        for line in self._marks.values():
            line.setPen(theme.accent, width=2)
        self._playhead.setPen(theme.text, width=2)
        self._counted = None
        self._follow()

    def _follow(self) -> None:
        viewer, workspace = self.viewer, self.viewer.workspace
        (start, end), (first, last) = viewer.span, viewer.marked
        if self._inputs != (inputs := [input.location for input in workspace.inputs]):
            self._inputs, self._whole = inputs, True
        tau = next((panel.values["tau"] for panel in workspace.panels if panel.kind == "tore"), TAU.default)
        self._filling.setRegion((start, min(start + tau, end)))
        self._before.setRegion((start, first))
        self._after.setRegion((last, end))
        for name, line in self._marks.items():
            line.setVisible(getattr(workspace, name) is not None)
            line.setValue(getattr(workspace, name) or 0)
        show_ticks(self._bookmarks, np.array([each.time for each in workspace.bookmarks]), 0.6, 1.2, "#3ecf8e", 4)
        if self._held:
            self.count_events(again=False)
        else:
            self.show_range(*(viewer.span if self._whole else self.visible))

    def _move_playhead(self) -> None:
        time, (first, last) = self.viewer.workspace.time, self.visible
        self._playhead.setValue(time)
        if not (first <= time <= last or self._whole):
            lead = (last - first) * (0.1 if time > last else 0.9)
            self.show_range(time - lead, time - lead + last - first)

    def _draw(self, found: TimelineRates | ToreError | None) -> None:
        viewer, theme = self.viewer, self.viewer.theme
        for curve in (self._on, self._off, self._kept, self._scored, self._frames, self._triggers):
            curve.setVisible(isinstance(found, TimelineRates) and bool(viewer.sources))
        if not isinstance(found, TimelineRates) or not viewer.sources:
            self.getAxis("left").setTicks([[]])
            return
        edges, rate = found.rates.edges - found.zero, found.rates.per_second
        peak = max(float(rate.max()), 1)
        show_steps(self._on, edges, rate[0] / peak, theme.on)
        show_steps(self._off, edges, -rate[1] / peak, theme.off)
        self.getAxis("left").setTicks([[(0.85, f"{format_count(0.85 * peak)}/s"), (0.3, "ON"), (-0.45, "OFF")]])
        self._kept.setVisible(found.kept is not None)
        if found.kept is not None:  # drawn as the same share of each polarity's rate
            share = found.kept / np.maximum(found.rates.counts.sum(0), 1)
            outline = np.concatenate([np.repeat(rate[0] * share, 2), -np.repeat(rate[1] * share, 2)[::-1]]) / peak
            places = np.repeat(edges, 2)[1:-1].astype(float)
            self._kept.setData(np.concatenate([places, places[::-1]]), outline, pen=pg.mkPen(theme.text))
        done = np.clip(np.array(found.scored, float).ravel() - found.zero, edges[0], edges[-1])
        self._scored.setData(done, np.full(len(done), -1.06), connect="pairs", pen=pg.mkPen("#2fc9b0", width=3))
        recording = found.recording
        for curve, times, low, high, colour in (
            (self._frames, recording.frames.t, 1.04, 1.2, theme.muted),
            (self._triggers, recording.triggers.t, -1.12, -0.8, TRIGGER_COLOUR),
        ):
            inside = times[slice(*times.searchsorted(found.rates.edges[[0, -1]]))] - found.zero
            show_ticks(curve, inside[:: len(inside) // 2000 + 1], low, high, colour)
