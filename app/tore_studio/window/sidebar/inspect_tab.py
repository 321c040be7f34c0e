"""The picked pixel and the dragged region."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from tore_core.analysis.region import RegionActivity, region_activity
from tore_core.errors import ToreError
from tore_core.units import format_count, format_duration
from tore_studio.viewer.model import Studio
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.controls.parts import column, label, row, tool
from tore_studio.window.controls.plots import CountAxis, Plot, TimeAxis, show_steps
from tore_studio.window.sidebar.pixel_inspector import PixelInspector

_HINT = "Click a pixel in any 2D panel to look inside it, or drag across one to choose a region."
_MOST_EVENTS = 1 << 26  # looked through for a region; a longer range is narrowed about the playhead


class RegionInspector(QWidget):
    def __init__(self, studio: Studio) -> None:
        super().__init__()
        self.studio = studio
        self.heading, self.summary = label(role="heading"), label(role="muted", wrap=True)
        self._plots = Plot(92, TimeAxis, CountAxis), Plot(92, left=CountAxis)
        self._curves = [[plot.add(pg.PlotCurveItem()) for _ in range(2)] for plot in self._plots]
        self._asked: object = None
        heading = row(self.heading, 1, tool("Let go of the region", lambda: studio.set(region=None), "close"))
        captions = label("Events per second", "muted"), label("Time between a pixel's events", "muted")
        self.setLayout(
            column(heading, self.summary, captions[0], self._plots[0], captions[1], self._plots[1], spacing=2)
        )

    def refresh(self) -> None:
        studio, region = self.studio, self.studio.workspace.region
        if region is None or not studio.sources or not self.isVisible():
            return
        recording, zero = studio.sources[studio.input].recording, studio.zero(studio.input)
        start, end = (zero + time for time in studio.marked)
        first, last = recording.positions(start, end)
        if last - first > _MOST_EVENTS:
            half = _MOST_EVENTS // 2
            first = min(
                max(first, (recording.position(zero + studio.workspace.time) // half - 1) * half), last - _MOST_EVENTS
            )
            start, end = int(recording.stored.t[first]), int(recording.stored.t[first + _MOST_EVENTS - 1])
        self.heading.setText(f"Region {region[2]}×{region[3]} at ({region[0]}, {region[1]})")
        if self._asked != (asked := (id(recording), region, start, end, studio.theme)):
            self._asked = asked
            studio.analysis.submit(
                "region",
                lambda: region_activity(recording, region, start, end, 100),
                lambda found: self._draw(found, zero),
            )

    def _draw(self, found: RegionActivity | ToreError, zero: int) -> None:
        if isinstance(found, ToreError):
            self.summary.setText(str(found))
            return
        theme, rates = self.studio.theme, found.rates
        start, end = (int(edge) - zero for edge in rates.edges[[0, -1]])
        count, span = int(rates.counts.sum()), f"from {format_duration(start, 4)} to {format_duration(end, 4)}"
        self.summary.setText(f"{format_count(count)} raw events {span}: {format_count(count * 1e6 / (end - start))}/s.")
        series = (
            (rates.edges - zero, rates.per_second),
            (np.log10(np.maximum(found.interval_edges, 0.5)), found.interval_counts),
        )
        for plot, curves, (edges, heights) in zip(self._plots, self._curves, series, strict=True):
            plot.wear(theme)
            plot.view.setRange(xRange=edges[[0, -1]], yRange=(0, max(heights.max(initial=0), 1)), padding=0.03)
            for curve, each, colour in zip(curves, heights, (theme.on, theme.off), strict=True):
                show_steps(curve, edges, each, colour, 60)
        self._plots[1].getAxis("bottom").setTicks([[(power, format_duration(10**power)) for power in range(1, 12, 2)]])


class InspectTab(QWidget):
    def __init__(self, studio: Studio, player: Player, renderer: Renderer) -> None:
        super().__init__()
        self.studio = studio
        self.pixel, self.region = PixelInspector(studio, player, renderer), RegionInspector(studio)
        self._hint = label(_HINT, "muted", wrap=True)
        self.setLayout(column(self._hint, self.region, self.pixel, 0, spacing=10, margins=(10, 6, 10, 6)))
        for signal in (studio.changed, studio.moved, studio.selected, studio.sources_changed, studio.themed):
            signal.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()
        self.pixel.renderer.request()  # for the pixel's value in each panel

    def _follow(self) -> None:
        if self.isVisible():
            workspace = self.studio.workspace
            self._hint.setVisible(workspace.pixel is None and workspace.region is None)
            self.pixel.setVisible(workspace.pixel is not None)
            self.region.setVisible(workspace.region is not None)
            self.pixel.refresh()
            self.region.refresh()
