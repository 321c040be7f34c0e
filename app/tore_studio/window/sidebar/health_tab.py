"""The recording's health: a verdict, an activity map and findings, each a click from its place and time."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPushButton, QSizePolicy, QWidget

from tore_core.analysis.health import Finding, Group, Health
from tore_core.export import measurements
from tore_core.filters.table import find
from tore_core.units import format_clock, format_duration
from tore_studio.document.workspace import Zoom
from tore_studio.drawing import pen, tiling
from tore_studio.drawing.shading import shade
from tore_studio.panels.content import Layers
from tore_studio.viewer import analyses, describing
from tore_studio.viewer.chain_editor import ChainEditor
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.controls.widgets import button, column, label, row, tip, tool, with_properties
from tore_studio.window.sidebar.csv_button import csv_button

_FEW = 2  # findings of each kind that are listed at first
_PASSING = "gap", "saturation", "peak"  # the kinds that only their times tell apart


class ActivityMap(QWidget):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(
            toolTip=tip(
                "Events at each pixel, on a logarithmic scale. Rings mark the worst hot pixels. Click to inspect."
            )
        )
        self.setFixedHeight(132)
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
            for each in self.health.findings:  # the worst only, as hundreds would hide the map
                if each.kind == "hot pixel" and each.x is not None and each.y is not None:
                    painter.drawEllipse(lens.to_screen(each.x + 0.5, each.y + 0.5), 4, 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.health is not None:
            to_sensor = self.viewer.context().placement.to_sensor
            self.viewer.set(pixel=to_sensor.pixel(self._lens(self.health).pixel(event.position())))
            self.viewer.inspecting.emit()

    def _lens(self, health: Health) -> tiling.Lens:
        height, width = health.hot.shape
        return tiling.Lens(tiling.tile(QRectF(self.rect()), 1, 1, width / height, False)[0], width, height, Zoom())


class HealthTab(QWidget):
    add_panel = Signal(str)  # a kind's name

    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__()
        self.viewer, self.player = viewer, player
        self.verdict, self.map = label(wrap=True), ActivityMap(viewer)
        self.summary = label(role="muted", wrap=True)
        self.cures: dict[str, QPushButton] = {}  # by the kind of finding
        self.enlarge = tool("Show the activity map as a panel", lambda: self.add_panel.emit("activity"), "arrow-expand")
        self.save = csv_button(viewer, {"findings": self._finding_rows, "activity map": self._activity_rows})
        self.list = with_properties(QListWidget(), wordWrap=True, minimumHeight=90, accessibleName="Findings")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.list.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.list.setSpacing(3)
        self.list.itemClicked.connect(self._visit)
        self.list.itemActivated.connect(self._visit)
        self._again = button("Check again", self._check)
        self._findings: dict[int, Finding] = {}  # by row
        self._folded: dict[int, Group] = {}
        self._checked: object = None
        self._job: Job | None = None
        top = row(self.map, 1, column(self.enlarge, self.save, 0, spacing=0), spacing=2)
        self.setLayout(column(self.verdict, top, self.summary, self.list, 1, self._again, margins=(10, 8, 10, 4)))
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
        self._findings, self._folded, self.cures = {}, {}, {}
        self.verdict.setText(words)
        self.summary.clear()
        self.save.setEnabled(False)

    def _check(self) -> None:
        identity = self._checked = self._identity()
        if self._job is not None:
            self._job.cancel()
        work = partial(analyses.health, self.viewer.context(), self.viewer.evaluator)
        job = self._job = Job("Checking the recording's health", work)
        job.succeeded.connect(lambda found: self._show(*found) if identity == self._checked else None)
        job.failed.connect(lambda error: self._clear(str(error)) if identity == self._checked else None)
        job.cancelled.connect(lambda: self._again.show() if identity == self._checked else None)
        self.viewer.run(job)

    def _show(self, health: Health, busiest: int) -> None:
        self._clear(health.verdict)
        self.save.setEnabled(True)
        levels = np.log1p(health.activity.sum(0), dtype=np.float32)
        layers = Layers(values=levels[None, None], high=float(np.quantile(levels, 0.999)), colours="viridis")
        self.map.health, self.map.pixels = health, shade(layers, max(1, levels.shape[1] // 400), None)[0]
        counts = [
            f"{health.totals[kind] or 'no'} {words}{'s' * (health.totals[kind] != 1)}"
            for kind, words in (("hot pixel", "hot pixel"), ("gap", "long gap"), ("peak", "rate peak"))
        ]
        pictured = f"Events at each pixel{describing.after(self.viewer.context().events.filters)}"
        self.summary.setText(f"{pictured}: {health.on_share:.0%} ON, {', '.join(counts)}." if health.events else "")
        when = format_clock(busiest - self.viewer.context().zero)
        self._busiest = Finding("peak", f"The busiest moment is at {when}.", busiest, busiest, busiest)
        self._fill(health)

    def _fill(self, health: Health, unfolded: str = "") -> None:
        """All the findings of one kind, and the worst few of each other."""
        self.list.clear()
        self._findings, self._folded = {}, {}
        self._list(self._busiest)
        for group in health.groups:
            self._head(group)
            for finding in group.findings[: None if group.kind == unfolded else _FEW]:
                self._list(finding)
            if group.kind != unfolded and len(group.findings) > _FEW:
                self._folded[self.list.count()] = group
                self.list.addItem(f"Show {len(group.findings) - _FEW} more…")
        self.list.setCurrentRow(0)

    def _list(self, finding: Finding) -> None:
        self._findings[self.list.count()] = finding
        zero, passing = self.viewer.context().zero, finding.kind in _PASSING and finding is not self._busiest
        when = format_duration((finding.t if finding.kind == "peak" else finding.start) - zero, 4)
        item = QListWidgetItem(f"At {when}: " * passing + finding.text, self.list)
        item.setToolTip(tip(f"Go to {format_clock(finding.t - zero)}"))

    def _head(self, group: Group) -> None:
        heading, item = QWidget(), QListWidgetItem(self.list)
        layout = row(label(group.title + f" ({group.total:,})" * (group.total > 1), "heading"), 1, margins=(3, 0, 0, 0))
        if group.cure:
            cure = self.cures[group.kind] = button(
                "Add filter", partial(self.viewer.attempt, ChainEditor(self.viewer).cure, group.cure)
            )
            cure.setToolTip(tip(f"Add “{find(group.cure).title}” to this recording's filters"))
            cure.setAccessibleName(f"Add a filter for {group.title.lower()}")
            layout.addWidget(cure)
        elif group.treated:
            layout.addWidget(label("its filter is on", "muted"))
        heading.setLayout(layout)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        self.list.setItemWidget(item, heading)
        item.setSizeHint(QSize(0, max(heading.sizeHint().height(), 26)))

    def _finding_rows(self) -> Callable[[Job], measurements.Rows]:
        health = self.map.health
        return lambda job: measurements.finding_rows(health) if health else iter(())

    def _activity_rows(self) -> Callable[[Job], measurements.Rows]:
        health = self.map.health
        return lambda job: measurements.activity_rows(health) if health else iter(())

    def _visit(self) -> None:
        if (group := self._folded.get(self.list.currentRow())) and self.map.health:
            self._fill(self.map.health, group.kind)
            self.list.setCurrentRow(next(row for row, each in self._findings.items() if each is group.findings[_FEW]))
            return
        if (finding := self._findings.get(self.list.currentRow())) is None:
            return
        viewer = self.viewer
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
