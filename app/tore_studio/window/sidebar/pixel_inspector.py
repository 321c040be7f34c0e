"""One pixel: its events, the K slots that they fill, and its value over time and in every panel."""

import html
import math
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QLabel, QWidget

from tore_core.errors import ToreError
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS
from tore_core.representations.tore import Tore, log_scale
from tore_core.units import format_duration
from tore_studio.panels import colouring, editing
from tore_studio.viewer import analyses
from tore_studio.viewer.analyses import Inspection
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.controls.plots import Plot, TimeAxis, show_ticks
from tore_studio.window.controls.widgets import column, label, row, tip, tool

_MOST_TICKS = 3000


class PixelInspector(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player, renderer: Renderer) -> None:
        super().__init__()
        self.viewer, self.player, self.renderer = viewer, player, renderer
        self.heading = label(role="heading")
        self.slots, self.values = (QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True) for _ in range(2))
        self._zoom = 1.0
        self._events, self._value = Plot(90, bottom=None, left_width=34), Plot(110, TimeAxis, left_width=34)
        self._events.getAxis("left").setTicks([[(0.6, "ON"), (-0.6, "OFF")]])
        self._events.view.setYRange(-1.35, 1.35, padding=0)
        self._events.setToolTip(tip("The pixel's events around now. Dots mark those in the K slots. Scroll to zoom."))
        self._value.setToolTip(tip("The value of the newest slot over time, between log τ′ and log τ."))
        self._ticks = [self._events.add(pg.PlotCurveItem()) for _ in range(3)]
        self._filled = self._events.add(pg.ScatterPlotItem(size=6, pen=None))
        self._curves = [self._value.add(pg.PlotCurveItem()) for _ in range(2)]
        self._lines = {
            name: self._events.add(pg.InfiniteLine(label=name, labelOpts={"position": 0.5})) for name in ("τ", "τ′", "")
        }
        self._now = self._value.add(pg.InfiniteLine())
        for plot in (self._events, self._value):
            plot.wheelEvent = self._wheel
        legend = QLabel(
            "&nbsp; ".join(
                f'<span style="color:{colour}">■</span> {name}' for colour, name in colouring.LEGENDS["label"]
            )
        )
        for each in (legend, self.values):
            each.setStyleSheet("font-size: 11px")
        buttons = (
            tool("This pixel's previous event (Shift+N)", partial(self.jump, -1), "chevron-left"),
            tool("This pixel's next event (N)", partial(self.jump, 1), "chevron-right"),
            tool("Stop inspecting this pixel", lambda: viewer.set(pixel=None), "close"),
        )
        self.setLayout(
            column(
                row(self.heading, 1, *buttons, spacing=0),
                self._events,
                self._value,
                legend,
                self.slots,
                self.values,
                spacing=4,
            )
        )
        renderer.delivered.connect(self._list_values)

    def refresh(self) -> None:
        viewer, workspace = self.viewer, self.viewer.workspace
        if workspace.pixel is None or not viewer.sources or not self.isVisible():
            return
        placed = viewer.context().placement.from_sensor.pixel(workspace.pixel)
        self.heading.setText(f"Pixel {placed}" if placed else "Pixel")
        self.heading.setToolTip(tip(f"On the sensor it is {workspace.pixel}."))
        volume, gaps = self._values_of(Tore.parameters), self._values_of((TAU_MINUS, TAU_PLUS))
        work = partial(analyses.pixel, viewer.context(), viewer.evaluator, workspace.pixel, volume, gaps, self._zoom)
        viewer.analysis.submit("pixel", work, self._draw)

    def jump(self, direction: int) -> None:
        viewer, workspace = self.viewer, self.viewer.workspace
        if workspace.pixel is None or not viewer.sources:
            return
        work = partial(analyses.neighbouring_event, viewer.context(), viewer.evaluator, workspace.pixel, direction)
        job = Job("Looking for the pixel's event", work)
        job.succeeded.connect(self.player.go)
        job.failed.connect(lambda error: viewer.told.emit(str(error)))
        viewer.run(job, handled=True)

    def _values_of(self, parameters: tuple) -> dict[str, Any]:
        panel = self.viewer.panel_where(lambda panel: all(each.name in panel.values for each in parameters))
        values = panel.values if panel else {}
        return {each.name: values.get(each.name, each.default) for each in parameters}

    def _wheel(self, event: QWheelEvent) -> None:
        self._zoom = min(max(self._zoom * 1.6 ** (event.angleDelta().y() / 120), 1), 1e7)
        self.refresh()

    def _draw(self, found: Inspection | ToreError) -> None:
        for plot in (self._events, self._value):
            plot.setVisible(not isinstance(found, ToreError))
        if isinstance(found, ToreError):
            self.slots.setText(html.escape(str(found)))
            return
        theme, events, tore = self.viewer.theme, found.events, found.tore
        scale, since = log_scale(tore.tau, tore.tau_prime, tore.scale), events.t - found.t

        def value(age: Any) -> Any:
            return np.clip(np.log(age + 1.0) - scale.offset, scale.low, scale.high)

        for plot in (self._events, self._value):
            plot.apply_theme(theme)
            plot.view.setXRange(events.start - found.t, max(events.end - found.t, 1), padding=0)
        for index, curve in enumerate(self._ticks):
            chosen = np.flatnonzero((events.labels == index) & (events.t >= events.start))
            chosen = chosen[:: len(chosen) // _MOST_TICKS + 1]
            sign = 2.0 * events.p[chosen] - 1
            show_ticks(
                curve, since[chosen], 0.1 * sign, sign * (1 if index == 1 else 0.7), colouring.palette("label")[index]
            )
        held = np.isfinite(found.ages)
        self._filled.setData(-found.ages[held], np.where(np.nonzero(held)[0], -1.17, 1.17), brush=theme.text)
        for line, age in zip((*self._lines.values(), self._now), (tore.tau, tore.tau_prime, 0, 0), strict=True):
            line.setValue(-age)
            line.setPen(
                theme.muted if age else theme.text, style=Qt.PenStyle.DashLine if age else Qt.PenStyle.SolidLine
            )
        for line in self._lines.values():
            line.label.setColor(theme.muted)
        samples = np.linspace(events.start - found.t, events.end - found.t, 500)
        for polarity, curve, colour in zip((1, 0), self._curves, (theme.on, theme.off), strict=True):
            fired = since[events.p == polarity]
            shown = fired[fired >= samples[0]][-_MOST_TICKS:]
            times = np.sort(np.concatenate([samples, shown, shown + 1]))
            curve.setData(times, value(times - np.append(-np.inf, fired)[fired.searchsorted(times)]), pen=colour)
        self._value.view.setYRange(scale.low, scale.high, padding=0.12)
        self._value.getAxis("left").setTicks([[(scale.low, "τ′"), (scale.high, "τ")]])

        def cell(age: float) -> str:
            words = "over τ" if math.isinf(age) else format_duration(age, 4) + " ≤ τ′" * int(age <= tore.tau_prime)
            return f'<td>{words}</td><td style="color:{theme.muted}">{value(age):.2f}</td>'

        head = "".join(
            f'<td style="color:{colour}">{name} age</td><td>value</td>'
            for name, colour in (("ON", theme.on), ("OFF", theme.off))
        )
        lines = (f"<tr><td>{k + 1}</td>{cell(on)}{cell(off)}</tr>" for k, (on, off) in enumerate(found.ages.T))
        self.slots.setText(f'<table width="100%" cellspacing="2"><tr><td>k</td>{head}</tr>{"".join(lines)}</table>')

    def _list_values(self) -> None:
        workspace, lines = self.viewer.workspace, []
        if workspace.pixel is None or not self.isVisible():
            return
        for panel in workspace.panels:
            picture = self.renderer.pictures.get(panel.id)
            if picture and picture.placement and (pixel := picture.placement.from_sensor.pixel(workspace.pixel)):
                words = ", ".join(each.rpartition("value ")[2] for each in picture.readings.get(pixel, [])[:16])
                title = html.escape(editing.title(workspace, panel))
                lines.append(f'<span style="color:{self.viewer.theme.muted}">{title}</span>&nbsp; {html.escape(words)}')
        self.values.setText("<br>".join(lines))
