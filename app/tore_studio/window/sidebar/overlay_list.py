"""A panel's overlays: one line that names those that are on, and opens the list of them all."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy, QWidget, QWidgetAction

from tore_studio.panels.overlays import OVERLAYS
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import label, row, tip, with_properties


class OverlayList(QWidget):
    def __init__(self, label_width: int) -> None:
        super().__init__()
        self.form, self.button, name = Form(tuple(OVERLAYS)), QPushButton(), label("Overlays")
        self.form.setContentsMargins(8, 6, 8, 6)
        with_properties(self.button, objectName="list", accessibleName="Overlays", focusPolicy=Qt.FocusPolicy.TabFocus)
        self.button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.button.setToolTip(tip("What is drawn over this panel: skeletons, flow, labels and your models' results."))
        menu = QMenu(self)
        action = QWidgetAction(menu)  # so that it stays open while several are ticked
        action.setDefaultWidget(self.form)
        menu.addAction(action)
        menu.aboutToShow.connect(lambda: self.form.setMinimumWidth(self.button.width() - 10))
        self.button.setMenu(menu)
        name.setFixedWidth(label_width)
        self.setLayout(row(name, self.button, 1, spacing=8))

    def show_values(self, values: Mapping[str, Any]) -> None:
        self.form.show_values(values)
        chosen = [each.label for each in OVERLAYS if values.get(each.name)]
        more = len(chosen) > 2
        words = f"{chosen[0]} and {len(chosen) - 1} more" if more else ", ".join(chosen) or "None"
        self.button.setText(f" {words}")  # a button with a menu ignores its padding
