"""The recording's health: an activity map and findings, each a click from its place and time."""

from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QListWidget, QSizePolicy, QWidget

from tore_core.analysis.health import Finding, Health
from tore_core.units import format_clock
from tore_studio.document.workspace import Zoom
from tore_studio.drawing import pen, tiling
from tore_studio.drawing.shading import shade
from tore_studio.panels.content import Layers
from tore_studio.viewer import analyses
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.controls.widgets import button, column, label, tip, with_properties


class ActivityMap(QWidget):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(
            toolTip=tip("Events at each pixel, on a logarithmic scale. Rings mark hot pixels. Click to inspect.")
        )
        self.setFixedHeight(140)
        self.viewer = viewer
        self.health: Health | None = None
        self.pixels = np.zeros((1, 1), np.uint32)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.health is None:
            return
        lens = self._lens(self.health)
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
            painter.drawImage(lens.place, pen.image_of(self.pixels))
            painter.setPen(QPen(QColor("#ff4f9a"), 1.3))
            for y, x in np.argwhere(self.health.hot)[:300].tolist():
                painter.drawEllipse(lens.to_screen(x + 0.5, y + 0.5), 4, 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.health is not None:
            to_sensor = self.viewer.context().placement.to_sensor
            self.viewer.set(pixel=to_sensor.pixel(self._lens(self.health).pixel(event.position())))
            self.viewer.inspecting.emit()

    def _lens(self, health: Health) -> tiling.Lens:
        height, width = health.hot.shape
        return tiling.Lens(tiling.tile(QRectF(self.rect()), 1, 1, width / height, False)[0], width, height, Zoom())


class HealthTab(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__()
        self.viewer, self.player = viewer, player
        self.map, self.summary = ActivityMap(viewer), label(wrap=True)
        self.list = with_properties(QListWidget(), wordWrap=True, minimumHeight=90, accessibleName="Findings")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.list.setSpacing(3)
        self.list.itemClicked.connect(self._visit)
        self.list.itemActivated.connect(self._visit)
        self._again = button("Check again", self._check)
        self._findings: list[Finding] = []
        self._checked: object = None
        self._job: Job | None = None
        self.setLayout(column(self.map, self.summary, self.list, 1, self._again, margins=(10, 8, 10, 4)))
        for signal in (viewer.sources_changed, viewer.selected, viewer.changed):
            signal.connect(self._follow)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _identity(self) -> object:
        """A stream counts as one recording, however it grows."""
        context = self.viewer.context()
        return context.events, context.source.stream, context.source.recording.complete, context.zero

    def _follow(self) -> None:
        if not self.viewer.sources or not self.isVisible():
            return
        recording = self.viewer.source.recording
        self._again.setVisible(recording.live)
        if self._checked != self._identity():
            self._clear("Checking…")
            self._checked = None
            if recording.live or recording.complete:
                self._check()

    def _clear(self, words: str) -> None:
        self.map.health = None
        self.map.update()
        self.list.clear()
        self.summary.setText(words)

    def _check(self) -> None:
        identity = self._checked = self._identity()
        if self._job is not None:
            self._job.cancel()
        work = partial(analyses.health, self.viewer.context(), self.viewer.evaluator)
        job = self._job = Job("Checking the recording's health", work)
        job.succeeded.connect(lambda found: self._show(*found) if identity == self._checked else None)
        job.cancelled.connect(lambda: self._again.show() if identity == self._checked else None)
        self.viewer.run(job)

    def _show(self, health: Health, busiest: int) -> None:
        self._clear("")
        levels = np.log1p(health.activity.sum(0), dtype=np.float32)
        layers = Layers(values=levels[None, None], high=float(np.quantile(levels, 0.999)), colours="viridis")
        self.map.health, self.map.pixels = health, shade(layers, max(1, levels.shape[1] // 400), None)[0]
        counts = [
            f"{health.totals[kind] or 'no'} {words}{'s' * (health.totals[kind] != 1)}"
            for kind, words in (("hot pixel", "hot pixel"), ("gap", "long gap"), ("peak", "rate peak"))
        ]
        self.summary.setText(f"{health.on_share:.0%} ON, {', '.join(counts)}.")
        when = format_clock(busiest - self.viewer.context().zero)
        self._findings = [
            Finding("peak", f"The busiest moment is at {when}.", busiest, busiest, busiest),
            *health.findings,
        ]
        self.list.addItems([finding.text for finding in self._findings])
        self.list.setCurrentRow(0)

    def _visit(self) -> None:
        viewer, finding = self.viewer, self._findings[self.list.currentRow()]
        self.player.go(finding.t - viewer.context().zero)
        if finding.x is None or finding.y is None or self.map.health is None:
            viewer.set(zoom=Zoom())
            return
        height, width = self.map.health.hot.shape
        factor = width / 48 if finding.kind == "hot pixel" else 1
        zoom = Zoom(factor, (finding.x + 0.5) / width, (finding.y + 0.5) / height)
        placement = viewer.context().placement
        pixel = placement.to_sensor.pixel((finding.x, finding.y))
        viewer.set(pixel=pixel, zoom=tiling.zoom_from(placement, zoom.bounded()))
