"""What can be done to a panel, and its menu."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from tore_core.errors import ParameterError
from tore_core.parameters import Choice, Duration, Integer, Number, Parameter, Switch
from tore_studio.document import arrange
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.panels import code, editing, presets, table
from tore_studio.panels.layouts import tabs
from tore_studio.panels.models import choice
from tore_studio.panels.overlays import POSED
from tore_studio.panels.table import kind_named
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.memory import Memory
from tore_studio.window.controls.widgets import label, menu_text, row, with_properties
from tore_studio.window.dialogs.base import Dialog


class PanelActions:
    """Each acts on the selected panel."""

    def __init__(self, window: QWidget, viewer: ViewerModel) -> None:
        self.window, self.viewer = window, viewer

    def add(self, name: str, values: dict[str, Any] | None = None, **fields: Any) -> None:
        self.viewer.select(self.viewer.add_panel(name, values, **fields))

    def edit(self, change: Callable[[Workspace, Panel], Workspace]) -> None:
        if (panel := self.viewer.selection) is not None:
            self.viewer.edit(lambda workspace: change(workspace, panel))

    def close(self) -> None:
        self.edit(lambda workspace, panel: arrange.remove(workspace, panel.id))

    def duplicate(self) -> None:
        self.edit(editing.duplicate)

    def share_values(self) -> None:
        self.edit(lambda workspace, panel: editing.with_values_of(workspace, [replace(panel, linked=True, own=())]))

    def toggle_floating(self) -> None:
        self.edit(
            lambda workspace, panel: (
                arrange.dock(workspace, panel) if panel.floating else arrange.change(workspace, panel.id, floating=True)
            )
        )

    def toggle_maximised(self) -> None:
        if (panel := self.viewer.selection) is not None:
            self.viewer.set(maximised=None if self.viewer.workspace.maximised else panel.id)

    def select_next(self, direction: int) -> None:
        panels, selection = self.viewer.workspace.panels, self.viewer.selection
        if selection is not None:
            id = panels[(panels.index(selection) + direction) % len(panels)].id
            self.viewer.select(id)
            if self.viewer.workspace.maximised:
                self.viewer.set(maximised=id)

    def show_model_input(self) -> None:
        if (panel := self.viewer.selection) is not None:
            values = panel.values
            posing = panel.kind == "pose3d" or any(values.get(name) for name in POSED)
            task = "pose" if posing else "classify" if values.get("classes") else "reconstruct"
            fields = {name: getattr(panel, name) for name in ("filters", "before_denoising", "shift", "linked")}
            names = "k", "tau", "tau_prime", "sliders", "using"
            shared = {name: values[name] for name in names if "sliders" in values}
            if panel.kind == "model":
                shared = {"model": choice.chosen(self.viewer.workspace, panel)}
            self.add("model_input", shared | {"task": task}, **fields)

    def copy_code(self, python: bool) -> None:
        viewer = self.viewer
        if viewer.selection is not None and viewer.sources:
            QGuiApplication.clipboard().setText((code.as_python if python else code.as_command)(viewer.context()))
            viewer.told.emit(f"The {'Python' if python else 'command'} for this panel's array is on the clipboard.")

    def rename(self) -> None:
        if (panel := self.viewer.selection) is not None:
            field = QLineEdit(panel.label, placeholderText="Leave empty for the usual title")
            Dialog(
                self.window,
                "Rename panel",
                field,
                verb="Rename",
                act=lambda: self.viewer.set_panel(panel.id, label=field.text().strip()),
            ).open()

    def sweep(self) -> None:
        panel = self.viewer.selection
        if panel is None or not (parameters := kind_named(panel.kind).parameters):
            self.viewer.refused.emit("A sweep needs a panel with parameters: select one first.")
            return
        menu, field = (
            Menu({index: each.label for index, each in enumerate(parameters)}),
            with_properties(QLineEdit(), accessibleName="Values"),
        )

        def suggest() -> None:
            each = parameters[menu.value()]
            usual = ", ".join(map(each.format, _suggestions(each, panel.values[each.name])))
            field.setText(memory.text(f"values/{each.name}", usual))

        def apply() -> None:
            each = parameters[menu.value()]
            values = [each.parse(text) for text in field.text().replace(";", ",").split(",") if text.strip()]
            if not 2 <= len(values) <= 16:
                raise ParameterError("Give from 2 to 16 values, with commas between them.")
            swept = presets.sweep(tabs.blank(self.viewer.workspace, f"Sweep of {each.label}"), panel, each, values)
            self.viewer.edit(lambda _: swept)
            memory.keep_text("parameter", each.name)
            memory.keep_text(f"values/{each.name}", field.text())

        memory, names = Memory(f"Sweep {panel.kind}"), [each.name for each in parameters]
        if (last := memory.text("parameter", names[0])) in names:
            menu.show_value(names.index(last))
        menu.activated.connect(suggest)
        suggest()
        words = label(
            f"A new layout gets one {kind_named(panel.kind).title} panel for each value.",
            "muted",
            wrap=True,
        )
        Dialog(self.window, "Sweep a parameter", words, row(menu, 1, field, 3), verb="Compare", act=apply).open()

    def fill_kinds(self, menu: QMenu, act: Callable[[str], object]) -> None:
        """It is filled when first opened, as listing the representations imports other packages' ones."""

        def fill() -> None:
            if menu.isEmpty():
                for group in (table.MAIN, table.others()):
                    for kind in group.values():
                        menu.addAction(menu_text(kind.title), partial(self.viewer.attempt, act, kind.name)).setToolTip(
                            kind.help
                        )
                    menu.addSeparator()

        menu.setToolTipsVisible(True)
        menu.aboutToShow.connect(fill)

    def change_kind(self, name: str) -> None:
        self.edit(lambda workspace, panel: editing.set_kind(workspace, panel, name))


def _suggestions(parameter: Parameter, value: Any) -> list[Any]:
    if isinstance(parameter, Choice | Switch):
        return list(parameter.choices) if isinstance(parameter, Choice) else [False, True]
    assert isinstance(parameter, Number)
    factors = (0.001, 0.01, 0.1, 1) if isinstance(parameter, Duration) and value >= 10**6 else (0.25, 0.5, 1, 2)
    values = (min(max((value or 20_000) * factor, parameter.low), parameter.high) for factor in factors)
    return list(dict.fromkeys(round(each) if isinstance(parameter, Integer | Duration) else each for each in values))
