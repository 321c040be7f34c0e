"""The panels that a figure may show: a tick, a caption, the layers and the order of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QMenu, QToolButton, QVBoxLayout, QWidget

from tore_studio.document import arrange
from tore_studio.document.figure import LAYERS
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.panels import editing, table
from tore_studio.viewer.figures import edits, grid
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.widgets import column, menu_text, row, tip, tool

Edit = Callable[..., object]  # takes a change of the workspace and, for typing, its gesture


class PanelRow(QWidget):
    def __init__(self, edit: Edit) -> None:
        super().__init__()
        self.id, self._offered = 0, dict[str, str]()
        self.tick, self.caption, self.layers = QCheckBox(), QLineEdit(), Menu({})
        self.up = tool("Earlier in the figure", lambda: edit(lambda each: edits.moved(each, self.id, -1)), "arrow-up")
        self.down = tool("Later in the figure", lambda: edit(lambda each: edits.moved(each, self.id, 1)), "arrow-down")
        helps = "Show it in the figure", "Its caption: type your own", "The layers that it shows"
        for widget, help in zip((self.tick, self.caption, self.layers), helps, strict=True):
            widget.setToolTip(tip(help))
            widget.setAccessibleName(help)
        self.layers.setFixedWidth(92)
        self.setLayout(row(self.tick, self.caption, 1, self.layers, self.up, self.down, spacing=3))
        self.tick.clicked.connect(lambda on: edit(partial(edits.with_choice, id=self.id, shown=on)))
        self.caption.textEdited.connect(
            lambda text: edit(partial(arrange.change, id=self.id, label=text), ("caption", self.id))
        )
        self.layers.activated.connect(
            lambda _: edit(partial(edits.with_choice, id=self.id, layers=self.layers.value()))
        )

    def show_panel(self, workspace: Workspace, panel: Panel, labels: Sequence[str]) -> None:
        self.id, chosen = panel.id, panel.figure.layers
        self.tick.setChecked(panel.figure.shown)
        self.caption.setPlaceholderText(editing.title(workspace, replace(panel, label="")))
        if self.caption.text() != panel.label:
            self.caption.setText(panel.label)
        each = {str(number): ", ".join(text.split("  ")) for number, text in enumerate(labels)}
        offered = {"": "Layers…", **({chosen: chosen} if chosen else {}), **LAYERS.choices, **each}
        if offered != self._offered:
            self._offered = offered
            self.layers.offer(offered)
        self.layers.show_value(chosen)
        self.layers.setVisible(panel.figure.shown and (len(labels) > 1 or bool(chosen)))


class PanelList(QWidget):
    def __init__(self, edit: Edit) -> None:
        super().__init__()
        self.rows: list[PanelRow] = []
        self._edit, self._list = edit, QVBoxLayout()
        self._list.setSpacing(2)
        self.add = tool("Add a panel to the window, and so to the figure", text="Add a panel…")
        self.add.setProperty("role", "link")
        self.add.setMenu(menu := QMenu(self))
        self.add.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for kind in (table.MAIN | table.others()).values():
            menu.addAction(menu_text(kind.title), partial(edit, partial(edits.with_panel, kind=kind.name)))
        self.setLayout(column(self._list, row(self.add, 0), spacing=2))

    def show_panels(self, workspace: Workspace, labels: Mapping[int, Sequence[str]]) -> None:
        """`labels` name the layers of each panel, by its id."""
        panels = grid.candidates(workspace)
        while len(self.rows) < len(panels):
            self.rows.append(PanelRow(self._edit))
            self._list.addWidget(self.rows[-1])
        for index, each in enumerate(self.rows):
            each.setVisible(index < len(panels))
            if index < len(panels):
                each.show_panel(workspace, panels[index], labels.get(panels[index].id, ()))
                each.up.setEnabled(index > 0)
                each.down.setEnabled(index + 1 < len(panels))
