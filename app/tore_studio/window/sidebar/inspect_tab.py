"""The picked pixel, the dragged region and the spectrum."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabBar, QWidget

from tore_core.analysis.region import RegionActivity
from tore_core.errors import ToreError
from tore_core.units import format_count, format_duration
from tore_studio.document import chains
from tore_studio.viewer import analyses
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.controls.plots import CountAxis, Plot, TimeAxis, show_steps
from tore_studio.window.controls.widgets import column, label, row, tool, with_properties
from tore_studio.window.sidebar.pixel_inspector import PixelInspector
from tore_studio.window.sidebar.spectrum_inspector import SpectrumInspector

_HINTS = {
    "Pixel": "Click a pixel in any 2D panel to see its events, their ages and its value in each panel.",
    "Region": "Drag across any 2D panel to choose a region, with Shift if it is zoomed in.",
    "Spectrum": "",
}


class RegionInspector(QWidget):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer = viewer
        self.heading, self.summary = label(role="heading"), label("Measuring…", "muted", wrap=True)
        self._plots = Plot(140, TimeAxis, CountAxis), Plot(140, left=CountAxis)
        self._curves = [[plot.add(pg.PlotCurveItem()) for _ in range(2)] for plot in self._plots]
        self._asked: object = None
        for plot in self._plots:
            plot.hide()  # until there is something to plot
        heading = row(
            self.heading,
            1,
            tool("Clear the region", lambda: viewer.set_input(viewer.input.id, region=None), "close"),
        )
        captions = label("Events per second", "muted"), label("Time between a pixel's events", "muted")
        self.setLayout(
            column(heading, self.summary, captions[0], self._plots[0], captions[1], self._plots[1], spacing=2)
        )

    def refresh(self, again: bool = False) -> None:
        viewer = self.viewer
        if not viewer.sources or viewer.input.region is None or not self.isVisible():
            return
        context = viewer.context()
        if (region := context.region) is None:
            self._asked = None
            self.heading.setText("Region")
            self._draw(0, "", ToreError("The region lies outside what this panel's filters keep."))
            return
        span = analyses.region_range(context, viewer.marked)
        self.heading.setText(f"Region {region[2]}×{region[3]} at ({region[0]}, {region[1]})")
        asked = context.source.recording, context.events, region, span, context.zero, viewer.theme
        if again or asked != self._asked:
            self._asked = asked
            work = partial(analyses.region, context, viewer.evaluator, region, *span)
            draw = partial(self._draw, context.zero, "filtered" if context.events.filters else "raw")
            viewer.analysis.submit("region", work, draw)

    def _draw(self, zero: int, sort: str, found: RegionActivity | ToreError) -> None:
        for plot in self._plots:
            plot.setVisible(not isinstance(found, ToreError))
        if isinstance(found, ToreError):
            self.summary.setText(str(found))
            return
        theme, rates = self.viewer.theme, found.rates
        start, end = (int(edge) - zero for edge in rates.edges[[0, -1]])
        count, span = int(rates.counts.sum()), f"from {format_duration(start, 4)} to {format_duration(end, 4)}"
        self.summary.setText(
            f"{format_count(count)} {sort} events {span}: {format_count(count * 1e6 / (end - start))}/s."
        )
        series = (
            (rates.edges - zero, rates.per_second),
            (np.log10(np.maximum(found.interval_edges, 0.5)), found.interval_counts),
        )
        for plot, curves, (edges, heights) in zip(self._plots, self._curves, series, strict=True):
            plot.apply_theme(theme)
            plot.view.setRange(xRange=edges[[0, -1]], yRange=(0, max(heights.max(initial=0), 1)), padding=0.03)
            for curve, each, colour in zip(curves, heights, (theme.on, theme.off), strict=True):
                show_steps(curve, edges, each, colour, 60)
        self._plots[1].getAxis("bottom").setTicks([[(power, format_duration(10**power)) for power in range(1, 12, 2)]])


class InspectTab(QWidget):
    """One of its three pages at a time, so that each has the whole height."""

    def __init__(self, viewer: ViewerModel, player: Player, renderer: Renderer) -> None:
        super().__init__()
        self.viewer = viewer
        self.pixel, self.region = PixelInspector(viewer, player, renderer), RegionInspector(viewer)
        self.spectrum = SpectrumInspector(viewer, player)
        self._hint = label(role="muted", wrap=True)
        self._pages = with_properties(QTabBar(drawBase=False), objectName="pages", focusPolicy=Qt.FocusPolicy.TabFocus)
        for name in _HINTS:
            self._pages.addTab(name)
        pages = self._hint, self.pixel, self.region, self.spectrum
        self.setLayout(column(self._pages, *pages, 1000, 0, spacing=8, margins=(10, 8, 10, 6)))
        self._pages.currentChanged.connect(self._follow)
        self._pages.currentChanged.connect(renderer.request)
        for signal in (viewer.changed, viewer.moved, viewer.selected, viewer.sources_changed, viewer.themed):
            signal.connect(self._follow)

    @property
    def page(self) -> str:
        return self._pages.tabText(self._pages.currentIndex())

    def show_page(self, name: str) -> None:
        self._pages.setCurrentIndex(list(_HINTS).index(name))

    def show_picked(self, what: str) -> None:
        """The spectrum stays if it is on show, as it follows the pixel or the region too."""
        if not (self.page == "Spectrum" and self.isVisible()):
            self.show_page(what)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()
        self.pixel.renderer.request()  # for the pixel's value in each panel

    def rescored(self) -> None:
        self.spectrum.rescored()
        if self.viewer.sources and chains.is_slow(self.viewer.workspace, self.viewer.context().panel):
            self.pixel.refresh()
            self.region.refresh(again=True)

    def _follow(self) -> None:
        if self.isVisible():
            workspace, region = self.viewer.workspace, self.viewer.input.region if self.viewer.sources else None
            shown = {
                self.pixel: self.page == "Pixel" and workspace.pixel is not None,
                self.region: self.page == "Region" and region is not None,
                self.spectrum: self.page == "Spectrum",
            }
            for page, visible in shown.items():
                page.setVisible(visible)
            self._hint.setText(_HINTS[self.page])
            self._hint.setVisible(not any(shown.values()))
            self.pixel.refresh()
            self.region.refresh()
