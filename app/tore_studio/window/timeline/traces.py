"""Curves under the timeline: the IMU, joint tracks or class probabilities."""

import html
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QGraphicsItem

from tore_core.errors import ToreError
from tore_core.inference.skeleton import JOINTS
from tore_core.recording.recording import Recording
from tore_studio.document.workspace import Workspace
from tore_studio.drawing.paint import font
from tore_studio.panels import models
from tore_studio.viewer.model import Studio
from tore_studio.viewer.worker import Latest
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.plots import Plot, faded
from tore_studio.window.timeline.timeline import AXIS_WIDTH, Timeline

CHOICES = {
    "auto": "Traces: auto",
    "none": "No traces",
    "acceleration": "Acceleration",
    "rotation": "Rotation",
    "joints_y": "Joint heights",
    "joints_x": "Joints across",
    "classes": "Class odds",
}
_COLOURS = ("#3fa7ff", "#ffb02e", "#2fc9b0", "#ff5ca8", "#b48cff", "#9aa3b2")
_TRACKED = ("head", "handL", "handR", "footL", "footR")
_GRID = 200_000  # µs: a multiple of both models' own grids, so their remembered results serve
_MOST_SAMPLES = 200


@dataclass(frozen=True)
class Curves:
    t: np.ndarray
    values: dict[str, np.ndarray]
    unit: str
    done: bool = True


class Traces(Plot):
    def __init__(self, studio: Studio, timeline: Timeline) -> None:
        super().__init__(48, bottom=None, left_width=AXIS_WIDTH)
        self.studio, self.timeline = studio, timeline
        self.worker = Latest("traces", self)
        self.menu = Menu(CHOICES)
        self.menu.setFixedWidth(128)
        self.menu.setToolTip("What is plotted under the timeline")
        self.menu.activated.connect(self._follow)
        self.curves = [self.add(pg.PlotCurveItem()) for _ in _COLOURS]
        self._key, self._playhead = self.add(pg.TextItem(anchor=(0, 0))), self.add(pg.InfiniteLine())
        self._key.setFont(font(10))
        self._key.textItem.document().setDocumentMargin(1)
        for item in (*self.curves, self.getAxis("left")):
            item.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self._asked: Any = None
        self.hide()
        for signal in (studio.changed, studio.selected, studio.sources_changed, studio.themed, timeline.panned):
            signal.connect(self._follow)
        studio.moved.connect(lambda: self._playhead.setValue(studio.workspace.time))

    def _choice(self) -> str:
        studio, choice = self.studio, self.menu.value()
        if not studio.sources:
            return "none"
        if choice != "auto":
            return choice
        for overlay, trace in (("skeleton", "joints_y"), ("classes", "classes")):
            if (
                any(panel.values.get(overlay) for panel in studio.workspace.panels)
                and not studio.sources[studio.input].live
            ):
                return trace
        return "rotation" if len(studio.sources[studio.input].recording.imu) else "none"

    def _follow(self) -> None:
        studio, workspace, choice = self.studio, self.studio.workspace, self._choice()
        self.setVisible(choice != "none")
        self.wear(studio.theme)
        self._playhead.setPen(studio.theme.text, width=2)
        self._key.fill = pg.mkBrush(faded(studio.theme.panel, 215))
        self.view.setXRange(*self.timeline.visible, padding=0)
        if choice == "none":
            self._asked = None
            return
        recording, zero = studio.sources[studio.input].recording, studio.zero(studio.input)
        start, end = (zero + time for time in self.timeline.visible)
        if self._asked == (asked := (choice, id(recording), start, end, workspace.masks, workspace.models)):
            return
        self._asked = asked
        work: Callable[[], Curves]
        if choice in ("acceleration", "rotation"):
            work = partial(_imu, recording, choice, start, end)
        elif recording.complete or studio.sources[studio.input].live:
            work = self._sampler(recording, workspace, choice, start, end)
        else:
            return
        self.worker.submit("traces", work, partial(self._draw, asked, work, zero))

    def _sampler(
        self, recording: Recording, workspace: Workspace, choice: str, start: int, end: int
    ) -> Callable[[], Curves]:
        """Each call evaluates the model at a few more times."""
        toolbox, rows = self.studio.toolbox, list[dict[str, float]]()
        step = (
            _GRID // 5
            if end - start < _GRID * _MOST_SAMPLES // 5
            else _GRID * -(-(end - start) // (_GRID * _MOST_SAMPLES))
        )
        times = np.arange(start - start % step, end + step, step)

        def sample(t: int) -> dict[str, float]:
            if choice == "classes":
                return models.classification(toolbox, workspace, recording).at(t)
            joints = models.pose(toolbox, workspace, recording).at(t)
            return {name: joints[JOINTS.index(name), int(choice == "joints_y")] for name in _TRACKED}

        def work() -> Curves:
            rows.extend(sample(int(t)) for t in times[len(rows) : len(rows) + 8])
            values = {name: np.array([row[name] for row in rows]) for name in rows[0]}
            likeliest = (
                sorted(values, key=lambda name: -values[name].max())[: len(_COLOURS)] if choice == "classes" else values
            )
            return Curves(
                times[: len(rows)],
                {name: values[name] for name in likeliest},
                "" if choice == "classes" else "px",
                len(rows) == len(times),
            )

        return work

    def _draw(self, asked: Any, work: Callable[[], Curves], zero: int, found: Curves | ToreError) -> None:
        if asked != self._asked:
            return
        curves = found if isinstance(found, Curves) else Curves(np.empty(0), {}, "")
        known = np.concatenate([[], *curves.values.values()])
        known = known[np.isfinite(known)]
        low, high = (float(known.min()), max(float(known.max()), float(known.min()) + 1e-6)) if len(known) else (0, 1)
        margin = 0.15 * (high - low)
        self.view.invertY(asked[0] == "joints_y")
        self.view.setYRange(low - margin, high + margin, padding=0)
        self.getAxis("left").setTicks(
            [[(value, f"{round(value, 3):.3g} {curves.unit}") for value in (low, high) if len(known)]]
        )
        names = [*curves.values, *[None] * len(_COLOURS)]
        for curve, name, colour in zip(self.curves, names, _COLOURS, strict=False):
            curve.setVisible(name is not None)
            if name is not None:
                curve.setData((curves.t - zero).astype(float), curves.values[name], connect="finite", pen=colour)
        key = [
            f'<span style="color:{colour}">{html.escape(name)}</span>'
            for name, colour in zip(curves.values, _COLOURS, strict=False)
        ]
        words = (
            str(found)
            if isinstance(found, ToreError)
            else CHOICES[asked[0]] + ("" if len(known) or not curves.done else ": none here")
        )
        self._key.setHtml(
            "&nbsp; ".join(
                [
                    f'<span style="color:{self.studio.theme.muted}">{html.escape(words)}</span>',
                    *key[: len(key) * bool(len(known))],
                ]
            )
        )
        self._key.setPos(self.timeline.visible[0], low - margin if asked[0] == "joints_y" else high + margin)
        if not curves.done:
            self.worker.submit("traces", work, partial(self._draw, asked, work, zero))


def _imu(recording: Recording, choice: str, start: int, end: int) -> Curves:
    first, last = recording.imu.t.searchsorted([start, end])
    shown = slice(max(first - 1, 0), last + 1, (last - first) // 3000 + 1)
    values = dict(zip("xyz", getattr(recording.imu, choice)[shown].T, strict=True))
    return Curves(recording.imu.t[shown], values, "g" if choice == "acceleration" else "°/s")
