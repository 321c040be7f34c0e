"""Beside the panels: the recording, K, τ and τ′, and a tab for each other job."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from tore_core.recording.streams import full_name
from tore_core.representations.tore import TAU, TAU_PRIME, K
from tore_core.units import format_count, format_duration
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.panels import editing
from tore_studio.panels.table import kind_named
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import ElidedLabel, column, restyle, row, tip, tool, with_properties
from tore_studio.window.sidebar.filters_tab import FiltersTab
from tore_studio.window.sidebar.health_tab import HealthTab
from tore_studio.window.sidebar.inspect_tab import InspectTab
from tore_studio.window.sidebar.panel_tab import PanelTab


class Sidebar(QFrame):
    def __init__(
        self,
        viewer: ViewerModel,
        player: Player,
        renderer: Renderer,
        show_details: Callable[[], object],
        folder: Callable[[], Path],
    ) -> None:
        super().__init__()
        with_properties(self, objectName="card", minimumWidth=286)
        self.viewer = viewer
        self.name, self.facts = ElidedLabel("heading", Qt.TextElideMode.ElideMiddle), ElidedLabel("muted")
        self.badge = tool("The file's details, and every guess and repair made in reading it (Ctrl+I)", show_details)
        self.volume = Form((K, TAU, TAU_PRIME))
        self.volume.edited.connect(self._edit)
        self.volume.refused.connect(viewer.refused)
        self._whose = ElidedLabel("heading")
        self.panel_tab, self.filters_tab = PanelTab(viewer, renderer), FiltersTab(viewer, folder)
        self.inspect_tab, self.health_tab = InspectTab(viewer, player, renderer), HealthTab(viewer, player)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setDrawBase(False)
        self.tabs.tabBar().setExpanding(True)
        self._pages: list[QWidget] = [self.panel_tab, self.filters_tab, self.inspect_tab, self.health_tab]
        for page, title in zip(self._pages, ("Panel", "Filters", "Inspect", "Health"), strict=True):
            area = with_properties(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(page)
            self.tabs.addTab(area, title)
        reset = tool("Back to the paper's K = 4, τ = 5 s and τ′ = 150 µs", self.reset, "restore")
        top = column(
            row(self.name, 1, self.badge),
            self.facts,
            row(self._whose, 1, reset, margins=(0, 8, 0, 0)),
            self.volume,
            spacing=2,
            margins=(10, 6, 10, 4),
        )
        self.setLayout(column(top, self.tabs, 1, margins=(1, 1, 1, 4)))
        for signal in (viewer.changed, viewer.selected):
            signal.connect(self._follow)
        for signal in (viewer.sources_changed, viewer.selected, viewer.changed):
            signal.connect(self._describe)
        viewer.inspecting.connect(lambda: self.show_tab(self.inspect_tab))
        self._follow()
        self._describe()

    def show_tab(self, page: QWidget) -> None:
        self.show()
        self.tabs.setCurrentIndex(self._pages.index(page))

    def reset(self) -> None:
        if (panel := self._target()) is None:
            return

        def change(workspace: Workspace) -> Workspace:
            # τ′ goes out of the way first, so that no step has it above τ.
            for name, value in (("tau_prime", 1), *((each.name, each.default) for each in (TAU, TAU_PRIME, K))):
                workspace = editing.set_value(workspace, panel.id, name, value)
            return workspace

        self.viewer.attempt(self.viewer.edit, change)

    def _target(self) -> Panel | None:
        return self.viewer.panel_where(lambda panel: TAU_PRIME in kind_named(panel.kind).parameters)

    def _edit(self, name: str, value: int) -> None:
        if (panel := self._target()) is None:
            return
        if self.volume.sliders[name].isSliderDown():  # a dragged handle stops at the other's value
            value = {
                "tau": max(value, panel.values["tau_prime"] + 1),
                "tau_prime": min(value, panel.values["tau"] - 1),
            }.get(name, value)
        self.viewer.attempt(self.viewer.set_value, panel.id, name, value)

    def _follow(self) -> None:
        panel = self._target()
        self.volume.setEnabled(panel is not None)
        self._whose.setText(
            "TORE volume" + " (some for this panel only)" * bool(panel and (panel.own or not panel.linked))
        )
        self.volume.show_values(panel.values if panel else {})

    def _describe(self) -> None:
        viewer = self.viewer
        self.badge.setVisible(bool(viewer.sources))
        if not viewer.sources:
            self.name.setText("No recording")
            self.facts.setText("")
            return
        recording = viewer.source.recording
        length, notes = format_duration(recording.end - recording.start, 3), len(recording.notes)
        self.name.setText(full_name(recording.source))
        self.name.setToolTip(tip(str(recording.source.path or recording.source.name)))
        placement = viewer.context().placement
        size = " → ".join(dict.fromkeys(f"{width}×{height}" for width, height in (placement.sensor, placement.size)))
        self.facts.setText(f"{size} · {format_count(len(recording))} events · {length}")
        self.facts.setToolTip(tip(self.facts.text()))
        self.badge.setText(f"{notes} note{'s' * (notes > 1)}" if notes else "Details")
        restyle(self.badge, role="warning" if notes else "")
