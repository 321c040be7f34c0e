"""The sliders for K, τ and τ′, with the ages under them and a button that suggests values."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from tore_core.analysis.tuning.ages import Ages, measure_ages
from tore_core.export import measurements
from tore_studio.panels import editing
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.tuning import VOLUME, AgeSampler, suggest_for, volume_panel, volume_values
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import ElidedLabel, column, row, tip, tool, with_properties
from tore_studio.window.sidebar.csv_button import csv_button
from tore_studio.window.sidebar.volume.age_chart import AgeChart


class VolumeControls(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__()
        self.viewer, self.sampler = viewer, AgeSampler(viewer, player)
        self.form, self.chart, self._whose = Form(VOLUME), AgeChart(viewer.theme), ElidedLabel("section")
        self.suggester = tool("Set K, τ and τ′ from how fast this scene moves", self.suggest, text="Suggest")
        with_properties(self.suggester, role="link")
        self.charting = tool("Show the ages in each layer", icon="chart-bell-curve")
        with_properties(self.charting, checkable=True, checked=True)
        tables = {"layers": measurements.layer_rows, "ages": measurements.age_rows}
        self.save = csv_button(viewer, {name: partial(self._rows, rows) for name, rows in tables.items()})
        heading = row(self._whose, 1, self.suggester, self.charting, self.save, spacing=1)
        self.setLayout(column(heading, self.form, self.chart, spacing=3))
        self.form.edited.connect(self._edit)
        self.form.refused.connect(viewer.refused)
        self.chart.edited.connect(self._edit)
        self.chart.installEventFilter(self)
        self.charting.toggled.connect(self._follow)
        self.sampler.measured.connect(lambda: self.chart.show_ages(self.sampler.ages, self.sampler.partial))
        for signal in (viewer.changed, viewer.selected, viewer.sources_changed, viewer.themed):
            signal.connect(self._follow)
        self._follow()

    def eventFilter(self, watched: object, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self.sampler.want(event.type() == QEvent.Type.Show)
        return False

    def suggest(self) -> None:
        suggest_for(self.viewer, volume_panel(self.viewer))

    def reset(self) -> None:
        if (panel := volume_panel(self.viewer)) is not None:
            values = {each.name: each.default for each in VOLUME}
            self.viewer.attempt(self.viewer.edit, lambda workspace: editing.set_values(workspace, panel.id, values))

    def _edit(self, name: str, value: int) -> None:
        if (panel := volume_panel(self.viewer)) is None:
            return
        if self.chart.dragged or self.form.sliders[name].isSliderDown():  # a dragged handle stops at the other's value
            value = {
                "tau": max(value, panel.values["tau_prime"] + 1),
                "tau_prime": min(value, panel.values["tau"] - 1),
            }.get(name, value)
        self.viewer.attempt(self.viewer.set_value, panel.id, name, value)

    def _follow(self) -> None:
        viewer, panel = self.viewer, volume_panel(self.viewer)
        measurable, own = bool(panel and viewer.sources), bool(panel and (panel.own or not panel.linked))
        self.form.setEnabled(panel is not None)
        self.form.show_values(panel.values if panel else {})
        self._whose.setText("Its own parameters" if own else "Parameters")
        self._whose.setToolTip(tip("Some of these values are this panel's alone.") if own else "")
        for button in (self.suggester, self.charting, self.save):
            button.setEnabled(measurable)
        self.chart.setVisible(measurable and self.charting.isChecked())
        if panel and measurable:
            recording, self.chart.theme = viewer.context(panel).source.recording, viewer.theme
            length = 0 if recording.live else recording.end - recording.start
            self.chart.show_values(panel.values["tau"], panel.values["tau_prime"], length)

    def _rows(self, rows: Callable[[Ages], measurements.Rows]) -> Callable[[Job], measurements.Rows]:
        context, evaluator = self.viewer.context(volume_panel(self.viewer)), self.viewer.evaluator
        return lambda job: rows(measure_ages(evaluator.node(context.events), context.t, **volume_values(context)))
