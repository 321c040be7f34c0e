"""The controls that repeat a figure's panels for times, recordings or values."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from tore_core.errors import ToreError
from tore_core.parameters import Parameter, find
from tore_core.units import format_duration, parse_time
from tore_studio.document.figure import PANELS_IN, REPEAT
from tore_studio.document.workspace import Workspace
from tore_studio.viewer.figures import edits, grid
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.composer.panel_list import Edit
from tore_studio.window.controls.form import Form, Menu
from tore_studio.window.controls.widgets import button, column, label, row, tip

LABELS = 96  # the width of the column of labels


@dataclass(frozen=True)
class _Several(Parameter):
    separator: str = ","

    def parse(self, text: str) -> tuple[Any, ...]:
        words = [each.strip() for each in re.split(f"[;{self.separator}]", text)] if text.strip() else []
        return tuple(words if self.separator == ";" else filter(None, words))

    def format(self, value: Any) -> str:
        return f"{self.separator} ".join(value)


class _Times(_Several):
    def parse(self, text: str) -> tuple[int, ...]:
        return tuple(map(parse_time, super().parse(text)))

    def format(self, value: Any) -> str:
        return super().format(map(format_duration, value))


_TIMES = _Times("times", "Times", (), "As the window's clock shows them, such as 20 ms, 40 ms, 60 ms.")
_VALUES = _Several("values", "Values", (), "With commas between them.")
_HEADINGS = _Several("headings", "Headings", (), "Your own, with semicolons between them.", ";")


class Repeats(QWidget):
    def __init__(self, viewer: ViewerModel, edit: Edit) -> None:
        super().__init__()
        self._viewer, self._edit = viewer, edit
        self.forms = [Form(each) for each in ([REPEAT], [_TIMES], [_VALUES], [_HEADINGS, PANELS_IN])]
        self.choice, self.times, self.values, self.words = self.forms
        self.fewer, self.more = (button(text, partial(self._spread, by)) for text, by in (("Fewer", -1), ("More", 1)))
        self.now = button("Add this time", self._add_now)
        for each in self.fewer, self.more:
            each.setToolTip(tip("At even steps between the in and out marks, or over the whole recording"))
        self.now.setToolTip(tip("The time that the window shows. You can move it while this is open."))
        self.parameter, name = Menu({}), label("Parameter")
        self.parameter.setAccessibleName("Parameter")
        name.setFixedWidth(LABELS)
        self._timing, self._varying = QWidget(), QWidget()
        self._timing.setLayout(column(self.times, row(0, self.fewer, self.more, self.now, spacing=4), spacing=4))
        self._varying.setLayout(column(row(name, self.parameter, 1, spacing=8), self.values, spacing=5))
        self.setLayout(column(self.choice, self._timing, self._varying, self.words, spacing=5))
        self.words.controls["headings"].setPlaceholderText("automatic")
        for form in self.forms:
            form.align_labels(LABELS)
            form.edited.connect(self._edited)
        self.parameter.activated.connect(lambda _: edit(partial(edits.varying, name=self.parameter.value())))

    def show_figure(self, workspace: Workspace) -> None:
        figure = workspace.figure
        for form in self.forms:
            form.show_values(vars(figure))
        self._timing.setVisible(figure.repeat == "times")
        self._varying.setVisible(figure.repeat == "values")
        self.words.setVisible(figure.repeat != "none")
        self.fewer.setEnabled(len(figure.times) > 1)
        with suppress(ToreError):  # the preview says that there is no panel
            self.parameter.offer({each.name: each.label for each in grid.variable(workspace)})
            self.parameter.show_value(figure.parameter)

    def _edited(self, name: str, value: Any) -> None:
        def change(workspace: Workspace) -> Workspace:
            if name == "repeat":
                return edits.repeated(workspace, value, self._viewer.marked)
            for text in value if name == "values" else ():
                find(grid.variable(workspace), workspace.figure.parameter).parse(text)
            return edits.with_settings(workspace, **{name: value})

        self._edit(change)

    def _spread(self, by: int) -> None:
        self._edit(lambda workspace: edits.spread(workspace, len(workspace.figure.times) + by, self._viewer.marked))

    def _add_now(self) -> None:
        self._edit(lambda each: edits.with_settings(each, times=sorted({*each.figure.times, each.time})))
