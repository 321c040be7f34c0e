"""Controls made from declared parameters."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QLineEdit,
    QSlider,
    QStyle,
    QStyledItemDelegate,
    QToolButton,
    QWidget,
)

from tore_core.errors import ParameterError
from tore_core.parameters import Choice, Duration, File, Integer, Number, Parameter, Rows, Switch
from tore_core.recording.recording import MAX_SIDE
from tore_studio.window.controls.choosers import choose_file
from tore_studio.window.controls.widgets import label, tip, tool, with_properties

_NOTCHES = 240
_HANDLE = 12


class Slider(QSlider):
    """Logarithmic for times and for wide ranges, where it picks values of two significant digits."""

    def __init__(self, parameter: Number) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        with_properties(self, focusPolicy=Qt.FocusPolicy.TabFocus)
        self._parameter = parameter
        low, high = parameter.slider if isinstance(parameter, Duration) else (parameter.low, parameter.high)
        self._whole = isinstance(parameter, Integer | Duration)
        self._logarithmic = (
            low >= 0 and high / max(low, 1) >= 1000 and (high > MAX_SIDE or isinstance(parameter, Duration))
        )
        self._ends = (math.log(max(low, 1)), math.log(high)) if self._logarithmic else (low, high)
        self.setMaximum(int(high - low) if self._whole and high - low <= _NOTCHES else _NOTCHES)
        self.setSingleStep(1 if self.maximum() < _NOTCHES else 3)

    def number(self) -> float:
        low, high = self._ends
        value = low + (high - low) * self.value() / self.maximum()
        if self._logarithmic:
            value = 0 if self.value() == 0 == self._parameter.low == low else float(f"{math.exp(value):.2g}")
        value = round(value) if self._whole else float(f"{value:.3g}")
        return min(max(value, self._parameter.low), self._parameter.high)

    def show_number(self, value: float) -> None:
        if value != self.number():  # several notches can give one value, and the handle must not jump among them
            low, high = self._ends
            place = math.log(max(value, 1)) if self._logarithmic else value
            self.setValue(round(min(max((place - low) / ((high - low) or 1), 0), 1) * self.maximum()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The handle comes to the mouse, ready to be dragged."""
        place = round(event.position().x()) - _HANDLE // 2
        self.setSliderDown(True)
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), place, self.width() - _HANDLE))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the side bar scrolls


class Menu(QComboBox):
    def __init__(self, choices: Mapping[Any, str]) -> None:
        super().__init__(minimumContentsLength=5, maxVisibleItems=20)
        with_properties(self, focusPolicy=Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setItemDelegate(QStyledItemDelegate(self))  # the usual one ignores the style sheet
        self.offer(choices)

    def offer(self, choices: Mapping[Any, str]) -> None:
        self._values = list(choices)
        self.clear()
        self.addItems(list(choices.values()))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)

    def value(self) -> Any:
        return self._values[self.currentIndex()]

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Form(QWidget):
    """It only reports edits: its owner decides, and shows what then holds."""

    edited = Signal(str, object)
    refused = Signal(str)

    def __init__(self, parameters: Sequence[Parameter], sliders: bool = True) -> None:
        super().__init__()
        self.parameters = tuple(parameters)
        self.controls: dict[str, Any] = {}
        self.sliders: dict[str, Slider] = {}
        self.choosers: dict[str, QToolButton] = {}
        self.folder: Callable[[], Path] = Path.cwd  # gives where a file chooser starts
        self._shown: Mapping[str, Any] = {}
        grid = self._grid = QGridLayout(self)
        grid.setHorizontalSpacing(8)
        grid.setVerticalSpacing(5)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        for index, parameter in enumerate(parameters):
            control = self.controls[parameter.name] = self._control(parameter)
            widgets: list[tuple[QWidget, int, int]] = [(label(parameter.label), 0, 1), (control, 1, 2)]
            if isinstance(parameter, Switch):
                widgets = [(control, 0, 3)]
            elif isinstance(parameter, Number) and sliders:
                slider = self.sliders[parameter.name] = Slider(parameter)
                slider.valueChanged.connect(
                    lambda _, name=parameter.name: self.edited.emit(name, self.sliders[name].number())
                )
                control.setFixedWidth(68)
                widgets[1:] = (slider, 1, 1), (control, 2, 1)
            elif isinstance(parameter, File):
                browse = self.choosers[parameter.name] = tool("", partial(self._choose_file, parameter), text="Choose…")
                widgets[1:] = (control, 1, 1), (browse, 2, 1)
            for widget, first, span in widgets:
                widget.setToolTip(tip(parameter.help[:1].upper() + parameter.help[1:]))
                widget.setAccessibleName(parameter.label)
                grid.addWidget(widget, index, first, 1, span)

    def show_values(self, values: Mapping[str, Any]) -> None:
        self._shown = values
        self.blockSignals(True)
        for parameter in self.parameters:
            control, value = self.controls[parameter.name], values.get(parameter.name, parameter.default)
            if isinstance(control, QCheckBox):
                control.setChecked(value)
            elif isinstance(control, Menu):
                control.show_value(value)
            elif not control.isModified():
                control.setText("" if value is None else parameter.format(value))
            if parameter.name in self.sliders:
                self.sliders[parameter.name].show_number(value)
        self.blockSignals(False)

    def grey_out(self, names: Collection[str]) -> None:
        """These controls and no others. What was typed in them and not taken is dropped."""
        for index, name in enumerate(self.controls):
            if name in names and isinstance(field := self.controls[name], QLineEdit):
                Form._withdraw(self, field)
            for item in filter(None, (self._grid.itemAtPosition(index, column) for column in range(3))):
                if widget := item.widget():
                    widget.setEnabled(name not in names)

    def align_labels(self, width: int) -> None:
        self._grid.setColumnMinimumWidth(0, width)

    def finish_typing(self) -> bool:
        """Take what is typed but not yet entered. False if any of it is refused."""
        return all([self._typed(each) for each in self.parameters if isinstance(self.controls[each.name], QLineEdit)])  # noqa: C419

    def _control(self, parameter: Parameter) -> QWidget:
        name = parameter.name
        if isinstance(parameter, Switch):
            box = with_properties(QCheckBox(parameter.label), focusPolicy=Qt.FocusPolicy.TabFocus)
            box.clicked.connect(lambda checked: self.edited.emit(name, checked))
            return box
        if isinstance(parameter, Choice):
            menu = Menu(({None: "Automatic"} if parameter.default is None else {}) | dict(parameter.choices))
            menu.activated.connect(lambda _: self.edited.emit(name, self.controls[name].value()))
            return menu
        empty = "none" if isinstance(parameter, File | Rows) else "automatic" * (parameter.default is None)
        field = QLineEdit(placeholderText=empty, maxLength=1 << 30)
        field.editingFinished.connect(lambda: self._typed(parameter))
        field.returnPressed.connect(field.clearFocus)
        return field

    def _choose_file(self, parameter: File) -> None:
        now = self._shown.get(parameter.name)
        folder, name = Path(now).parent if now else self.folder(), parameter.name
        dialog = choose_file(
            self.window(), parameter.label, folder, {}, lambda path: self.edited.emit(name, str(path)), bool(now)
        )
        self.destroyed.connect(dialog.reject)

    def _typed(self, parameter: Parameter) -> bool:
        field = self.controls[parameter.name]
        if not field.isModified():
            return True
        try:
            blank = parameter.default is None and not field.text().strip()
            value = None if blank else parameter.parse(field.text())
        except ParameterError as error:
            self._withdraw(field)
            self.refused.emit(str(error))
            return False
        field.setModified(False)
        self.edited.emit(parameter.name, value)
        return True

    def _withdraw(self, field: QLineEdit) -> None:
        """After a refusal, show the value that still holds."""
        field.setModified(False)
        self.show_values(self._shown)


class Settings(Form):
    """A form that keeps its own values, for dialogs."""

    def __init__(self, parameters: Sequence[Parameter], values: Mapping[str, Any] | None = None) -> None:
        super().__init__(parameters, sliders=False)
        self.values = {each.name: (values or {}).get(each.name, each.default) for each in parameters}
        self.edited.connect(self._keep)
        self.show_values(self.values)

    def _withdraw(self, field: QLineEdit) -> None:
        """The refused text stays, so that the dialog cannot go ahead on the old value."""

    def _keep(self, name: str, value: Any) -> None:
        self.values[name] = value
        self.show_values(self.values)
