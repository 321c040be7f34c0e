"""Beside the panels: the recording, and a tab for each job."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from tore_core.recording.streams import full_name
from tore_core.units import format_count, format_duration
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.controls.widgets import ElidedLabel, column, restyle, row, tip, tool, with_properties
from tore_studio.window.sidebar.filters_tab import FiltersTab
from tore_studio.window.sidebar.health_tab import HealthTab
from tore_studio.window.sidebar.inspect_tab import InspectTab
from tore_studio.window.sidebar.labels_tab import LabelsTab
from tore_studio.window.sidebar.panel_tab import PanelTab
from tore_studio.window.sidebar.volume.controls import VolumeControls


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
        self.volume = VolumeControls(viewer, player)
        self.panel_tab, self.filters_tab = PanelTab(viewer, renderer, self.volume), FiltersTab(viewer, folder)
        self.inspect_tab, self.health_tab = InspectTab(viewer, player, renderer), HealthTab(viewer, player)
        self.labels_tab = LabelsTab(viewer, player)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setDrawBase(False)
        self.tabs.tabBar().setExpanding(True)
        self._pages: list[QWidget] = [
            self.panel_tab,
            self.filters_tab,
            self.inspect_tab,
            self.health_tab,
            self.labels_tab,
        ]
        for page, title in zip(self._pages, ("Panel", "Filters", "Inspect", "Health", "Labels"), strict=True):
            area = with_properties(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(page)
            self.tabs.addTab(area, title)
        top = column(row(self.name, 1, self.badge), self.facts, spacing=2, margins=(10, 6, 10, 4))
        self.setLayout(column(top, self.tabs, 1, spacing=2, margins=(1, 1, 1, 4)))
        for signal in (viewer.sources_changed, viewer.selected, viewer.changed):
            signal.connect(self._describe)
        viewer.inspecting.connect(lambda: self.inspect("Pixel"))
        viewer.region_chosen.connect(lambda: self.inspect("Region"))
        for signal in (viewer.picked, viewer.naming, viewer.label_added):
            signal.connect(lambda: self.show_tab(self.labels_tab))
        viewer.naming.connect(self.labels_tab.ask_name)
        viewer.label_added.connect(self.labels_tab.offer_name)
        self._describe()

    def show_tab(self, page: QWidget) -> None:
        self.show()
        self.tabs.setCurrentIndex(self._pages.index(page))

    def inspect(self, what: str) -> None:
        self.inspect_tab.show_picked(what)
        self.show_tab(self.inspect_tab)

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
        restyle(self.badge, role="link" if notes else "")
