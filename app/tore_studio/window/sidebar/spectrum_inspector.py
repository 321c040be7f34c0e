"""The spectrum and the spectrogram of the sensor, the region or the pixel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from tore_core.analysis.frequency import Frequency
from tore_core.analysis.region import Region
from tore_core.analysis.spectra import Spectrogram, spectrogram, spectrum
from tore_core.errors import ToreError
from tore_core.export import measurements
from tore_core.filters.flicker.spectrum import Spectrum
from tore_core.units import format_duration, format_hz
from tore_studio.drawing import colours
from tore_studio.viewer import analyses, describing
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.controls.plots import CountAxis, Plot, TimeAxis
from tore_studio.window.controls.widgets import column, label, row, tip, with_properties
from tore_studio.window.sidebar.csv_button import csv_button

_DECADES = [[(power, format_hz(10**power)) for power in range(5)]]
_SHOWN_RATIO = 100  # between the spectrogram's brightest colour and its darkest
_POINTS = 600
_TALLEST = 420


class _Clickable(Plot):
    def __init__(self, go: Callable[[int], object]) -> None:
        super().__init__(190, TimeAxis, left_width=46)
        self._go = go

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._go(round(self.view.mapSceneToView(self.mapToScene(event.position().toPoint())).x()))


class SpectrumInspector(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__()
        self.viewer = viewer
        self.place = with_properties(QComboBox(), accessibleName="Where the spectrum is taken")
        self.peak, self.summary = label("Spectrum", "heading"), label("Measuring…", "muted", wrap=True)
        self.plot, self.over_time = Plot(150, left=CountAxis, left_width=46), _Clickable(player.go)
        self.plot.setToolTip(
            tip("How strongly the brightness changes at each frequency, in ON less OFF events a second")
        )
        self.plot.getAxis("bottom").setTicks(_DECADES)
        self.over_time.getAxis("left").setTicks(_DECADES)
        self._curve, self._mark = self.plot.add(pg.PlotCurveItem()), self.plot.add(pg.ScatterPlotItem(pen=None, size=6))
        self._image = self.over_time.add(pg.ImageItem(axisOrder="col-major"))
        self._playhead = self.over_time.add(pg.InfiniteLine(pen="w"))
        self._worker = viewer.new_worker("spectra")
        self._places: dict[str, Region | None] = {}
        self._asked: object = None
        self._exact = True
        self.save = csv_button(
            viewer,
            {
                "spectrum": partial(self._rows, spectrum, measurements.spectrum_rows),
                "spectrogram": partial(self._rows, spectrogram, measurements.spectrogram_rows),
                "frequency map": self._map_rows,
            },
        )
        top = row(self.peak, 1, self.place, self.save, spacing=2)
        self._caption = label("The same over time: click to go there.", "muted")
        self.setLayout(column(top, self.summary, self.plot, 100, self._caption, self.over_time, 100, 0, spacing=2))
        for plot in (self.plot, self.over_time):
            plot.setMaximumHeight(_TALLEST)
            plot.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        for each in (self.plot, self._caption, self.over_time):
            each.hide()  # until there is something to plot
        self.place.activated.connect(self.refresh)
        for signal in (viewer.changed, viewer.moved, viewer.selected, viewer.sources_changed, viewer.themed):
            signal.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        viewer = self.viewer
        self.setEnabled(bool(viewer.sources))
        if not viewer.sources or not self.isVisible():
            return
        self._offer_places()
        context, region = viewer.context(), self._places[self.place.currentText()]
        recording, span = context.source.recording, analyses.spectrum_range(context, viewer.marked)
        self._playhead.setValue(context.t - context.zero)
        asked = context.source.stream or recording, context.events, region, span, context.zero, viewer.theme
        if asked != self._asked:
            self._asked = asked
            work = partial(analyses.spectra, context, viewer.evaluator, region, *span)
            place = f"the {self.place.currentText().lower()}{describing.after(context.events.filters)}"
            self._worker.submit("spectra", work, partial(self._draw, context.zero, span, place))

    def rescored(self) -> None:
        if not self._exact and self.viewer.sources and not self.viewer.source.recording.live:  # that moves on anyway
            self._asked = None
            self.refresh()

    def _offer_places(self) -> None:
        """Whichever was picked last is chosen."""
        context = self.viewer.context()
        pixel = context.workspace.pixel and context.placement.from_sensor.pixel(context.workspace.pixel)
        picked = {"Region": context.region, "Pixel": pixel and (*pixel, 1, 1)}
        places: dict[str, Region | None] = {"Sensor": None} | {name: box for name, box in picked.items() if box}
        if places != self._places:
            new = [name for name in places if places[name] != self._places.get(name)]
            chosen, self._places = new[-1] if new else self.place.currentText(), places
            self.place.clear()
            self.place.addItems(list(places))
            self.place.setCurrentText(chosen)

    def _draw(
        self, zero: int, span: tuple[int, int], place: str, found: tuple[Spectrum, Spectrogram, bool] | ToreError
    ) -> None:
        self._caption.setVisible(not isinstance(found, ToreError))
        for plot in (self.plot, self.over_time):
            plot.setVisible(not isinstance(found, ToreError))
            plot.apply_theme(self.viewer.theme)
        if isinstance(found, ToreError):
            self.peak.setText("Spectrum")
            self.summary.setText(str(found))
            return
        (whole, over_time, self._exact), (start, end) = found, (time - zero for time in span)
        peak = whole.peak_hz
        self.peak.setText(f"Peak at {format_hz(peak)}" if peak else "No peak")
        caveat = "" if self._exact else " The filters are still at work."
        times = f"{format_duration(start, 4)} to {format_duration(end, 4)}"
        self.summary.setText(f"ON less OFF events/s from {times}, in {place}.{caveat}")  # the choice may have moved on
        lowest, highest = np.log10(min(max(whole.resolution, 1), 1000)), 4
        steps = np.linspace(lowest, highest, _POINTS)
        heights = _highest_between(whole.hz, whole.amplitude, 10**steps)
        self._curve.setData(steps, heights, pen=pg.mkPen(self.viewer.theme.accent))
        marked = ([np.log10(peak)], [whole.at(peak)]) if peak else ([], [])
        self._mark.setData(*marked, brush=self.viewer.theme.text)
        self.plot.view.setRange(xRange=(lowest, highest), yRange=(0, max(heights.max(), 1) * 1.05), padding=0.04)
        lowest = np.log10(min(max(2 * over_time.hz[0], 1), 1000))
        rows = _highest_between(over_time.hz, over_time.amplitude, np.logspace(lowest, highest, 80))
        levels = np.log(np.maximum(rows / (rows.max() or 1) * _SHOWN_RATIO, 1)) * (255 / np.log(_SHOWN_RATIO))
        table = colours.table("inferno").view(np.uint8).reshape(-1, 4)[:, 2::-1]
        self._image.setImage(table[levels.astype(np.uint8)], levels=(0, 255))
        half = (over_time.t[-1] - over_time.t[0]) / (len(rows) - 1) / 2 if len(rows) > 1 else (end - start) / 2
        left, right = over_time.t[0] - zero - half, over_time.t[-1] - zero + half
        self._image.setRect(QRectF(left, lowest, right - left, highest - lowest))
        self.over_time.view.setRange(xRange=(start, end), yRange=(lowest, highest + 0.15), padding=0)

    def _rows(self, measure: Callable[..., Any], rows: Callable[..., measurements.Rows]) -> Callable[[Job], Any]:
        """For the whole marked range, however long."""
        context, evaluator = self.viewer.context(), self.viewer.evaluator
        region, span = self._places[self.place.currentText()], [context.zero + time for time in self.viewer.marked]
        return lambda job: rows(measure(evaluator.node(context.events), region, *span, progress=job.progress))

    def _map_rows(self) -> Callable[[Job], Any]:
        context, evaluator = self.viewer.context(), self.viewer.evaluator
        return lambda job: measurements.map_rows(Frequency(evaluator.node(context.events)).at(context.t), "hz")


def _highest_between(hz: np.ndarray, amplitude: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Along the last axis, so that a narrow line is never lost."""
    return np.maximum.reduceat(amplitude, np.maximum(hz.searchsorted(steps, "right") - 1, 0), axis=-1)
