"""The selected panel's controls."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from tore_core.parameters import Choice, Duration, Parameter, Switch
from tore_core.representations.inceptive import TAU_MINUS
from tore_core.representations.tore import TAU_PRIME
from tore_core.tasks.pose.settings import PEOPLE
from tore_studio.document import arrange, chains
from tore_studio.document.workspace import Chain, Panel, Workspace
from tore_studio.panels import editing
from tore_studio.panels.models import choice
from tore_studio.panels.overlays import POSED
from tore_studio.panels.table import kind_named
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.renderer import Renderer
from tore_studio.viewer.tuning import VOLUME, suggest_for
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import ElidedLabel, column, label, row, tip, tool
from tore_studio.window.sidebar.overlay_list import OverlayList

_LABEL_WIDTH = 76
_FAR = 10**12
EVENTS = Choice(
    "source",
    "Input",
    "filtered",
    "The events that this panel gets. The Filters tab shows its filters, whether they are its own or its recording's.",
    {
        "filtered": "The recording's filters",
        "before": "Before denoising",
        "raw": "Raw events",
        "chain": "Its own filters",
    },
)
LINKED = Switch("linked", "Link parameters with other panels", True, "Linked panels change together.")
SHIFT = Duration("shift", "Time shift", 0, "Added to the time for this panel alone.", -_FAR, _FAR)
OFFSET = Duration("offset", "Clock offset", 0, "Added to the time for every panel of this recording.", -_FAR, _FAR)
MODE = Choice("mode", "Compare by", "wipe", "How the two are compared.", {"wipe": "Wipe", "difference": "Difference"})


class PanelTab(QWidget):
    def __init__(self, viewer: ViewerModel, renderer: Renderer, volume: QWidget) -> None:
        super().__init__()
        self.viewer, self.renderer = viewer, renderer
        self._facts = label(role="note", wrap=True)
        self._facts.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.forms: list[Form] = []
        self.overlays, self._volume = OverlayList(_LABEL_WIDTH), volume
        self.overlays.form.edited.connect(self._set)
        self._title = ElidedLabel("heading")
        self._headings = [label(words, "section") for words in ("Parameters", "Display", "Source")]
        self._sections = [column(each, spacing=5) for each in self._headings]
        self._sections[1].addWidget(self.overlays)
        self.suggester = tool("Set τ⁻ and τ⁺ from the intervals between events", self._suggest, text="Suggest")
        self.suggester.setProperty("role", "link")
        reset = tool("Back to this panel's defaults", self._reset, "restore")
        heading = row(self._title, 1, self.suggester, reset, spacing=1)
        self.setLayout(column(heading, volume, *self._sections, self._facts, 1, spacing=8, margins=(10, 6, 10, 6)))
        for signal in (viewer.changed, viewer.selected):
            signal.connect(self._follow)
        self._soon = QTimer(self, singleShot=True, interval=200)  # at every frame it would be a blur, and a cost
        self._soon.timeout.connect(self._show_statistics)
        renderer.delivered.connect(self._delivered)
        viewer.selected.connect(self._show_statistics)
        self._follow()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_statistics()

    def _delivered(self) -> None:
        if not self.renderer.playing:
            self._show_statistics()
        elif not self._soon.isActive():
            self._soon.start()

    def _show_statistics(self) -> None:
        """With the whole of a caption, which a small panel shortens."""
        if self.isVisible():
            picture = self.renderer.pictures.get(self.viewer.selection.id) if self.viewer.selection else None
            self._facts.setText(f"{picture.content.caption}\n{picture.statistics}".strip() if picture else "")

    def control(self, name: str) -> Any:
        return next(form.controls[name] for form in (*self.forms, self.overlays.form) if name in form.controls)

    def _groups(self, panel: Panel) -> list[tuple[Parameter, ...]]:
        kind, workspace = kind_named(panel.kind), self.viewer.workspace
        left_out = (*VOLUME, *kind.unused(panel.values))
        numbers, looks = (
            tuple(choice.menu(workspace) if each is choice.MODEL else each for each in group if each not in left_out)
            for group in (kind.parameters, kind.options)
        )
        looks += (PEOPLE,) * any(panel.values.get(name) for name in POSED)
        named = {name: f"Denoised by {title}" for name, title in chains.methods(workspace).items()}
        placing: list[Parameter] = [replace(EVENTS, choices={**EVENTS.choices, **named}), SHIFT]
        if len(workspace.inputs) > 1:
            sources = enumerate(self.viewer.sources.items(), 1)
            names = {
                str(id): f"{workspace.input(id).name or n}: {source.recording.source.name}"
                for n, (id, source) in sources
            }
            placing[:0] = Choice("input", "Recording", next(iter(names)), "Which recording it shows.", names), OFFSET
        flat = [each for each in workspace.panels if each.id != panel.id and not kind_named(each.kind).spatial]
        if flat and not kind.spatial:
            titles = {"": "Nothing"} | {str(each.id): editing.title(workspace, each) for each in flat}
            placing += [
                Choice("compare", "Compare", "", "Another panel of the same shape, to wipe or subtract.", titles)
            ]
            placing += [MODE] * (panel.compare is not None)
        return [numbers, looks, (*placing, *[LINKED] * bool(kind.parameters))]

    def _follow(self) -> None:
        panel, workspace = self.viewer.selection, self.viewer.workspace
        groups = self._groups(panel) if panel else [(), (), ()]
        for index, group in enumerate(groups):  # only a group that differs is made anew, so a dragged slider lives on
            if index < len(self.forms) and self.forms[index].parameters == group:
                continue
            form = Form(group, sliders=index < 2)
            form.edited.connect(self._place if index == 2 else self._set)
            form.align_labels(_LABEL_WIDTH)
            form.refused.connect(self.viewer.refused)
            self._sections[index].insertWidget(1, form)
            form.setVisible(bool(group))
            for old in self.forms[index : index + 1]:
                old.blockSignals(True)
                old.hide()
                self._sections[index].removeWidget(old)
                old.deleteLater()
            self.forms[index : index + 1] = [form]
        self._title.setText(editing.title(workspace, panel) if panel else "No panel")
        self._title.setToolTip(tip(kind_named(panel.kind).help) if panel else "")
        self.suggester.setVisible(bool(panel and TAU_MINUS in kind_named(panel.kind).parameters))
        kind = kind_named(panel.kind) if panel else None
        flat = kind is not None and not kind.spatial
        volume = bool(panel and kind and TAU_PRIME in kind.parameters and TAU_PRIME not in kind.unused(panel.values))
        self._volume.setVisible(volume)
        self.overlays.setVisible(flat)
        for heading, shown in zip(
            self._headings, (groups[0] and not volume, groups[1] or flat, groups[2]), strict=True
        ):
            heading.setVisible(bool(shown))
        if panel is None:
            return
        self.overlays.show_values(panel.values)
        placing = {
            "input": str(panel.input),
            "offset": workspace.input(panel.input).offset if workspace.inputs else 0,
            "source": _source(workspace, panel),
            "shift": panel.shift,
            "compare": str(panel.compare or ""),
            "mode": "difference" if panel.difference else "wipe",
            "linked": panel.linked,
        }
        for form, values in zip(self.forms, (panel.values, panel.values, placing), strict=True):
            form.show_values(values)

    def _set(self, name: str, value: Any) -> None:
        if (panel := self.viewer.selection) is not None:
            self.viewer.attempt(self.viewer.set_value, panel.id, name, value)

    def _place(self, name: str, value: Any) -> None:
        if (panel := self.viewer.selection) is not None:
            self.viewer.attempt(self.viewer.edit, lambda workspace: _placed(workspace, panel, name, value))

    def _suggest(self) -> None:
        suggest_for(self.viewer, self.viewer.selection, for_iets=True)

    def _reset(self) -> None:
        if (panel := self.viewer.selection) is None:
            return

        def change(workspace: Workspace) -> Workspace:
            defaults = {each.name: each.default for each in kind_named(panel.kind).controls}
            workspace = editing.set_values(workspace, panel.id, defaults)
            return arrange.change(workspace, panel.id, orbit=None, enlarged=None, compare=None, shift=0)

        self.viewer.attempt(self.viewer.edit, change)


def _source(workspace: Workspace, panel: Panel) -> str:
    if panel.filters is None:
        return "before" if panel.before_denoising else "filtered"
    if chains.denoises(panel.filters):
        method = chains.method_name(chains.leading_method(panel.filters))
        return method if panel.filters == _own_filters(workspace, panel, method) else "chain"
    return "chain" if panel.filters else "raw"


def _own_filters(workspace: Workspace, panel: Panel, source: str) -> Chain | None:
    usual = chains.chain_of(workspace, replace(panel, filters=None))
    match source:
        case "filtered" | "before":
            return None
        case "raw":
            return ()
        case "chain":
            return panel.filters or usual
    return *chains.without_denoising(usual), chains.method_named(workspace, usual, source)


def _placed(workspace: Workspace, panel: Panel, name: str, value: Any) -> Workspace:
    match name:
        case "linked":
            return editing.set_linked(workspace, panel, value)
        case "offset":
            return workspace.with_input(panel.input, offset=value)
        case "input":
            moved = chains.moved_to(panel, workspace.input(int(value)))
            return arrange.change(workspace, panel.id, input=moved.input, filters=moved.filters)
        case "source":
            filters = _own_filters(workspace, panel, value)
            return arrange.change(workspace, panel.id, filters=filters, before_denoising=value == "before")
        case "mode":
            return arrange.change(workspace, panel.id, difference=value == "difference")
    return arrange.change(workspace, panel.id, **{name: None if value == "" else int(value)})
