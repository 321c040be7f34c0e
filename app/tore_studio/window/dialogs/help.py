"""The sheet of keys, the credits, and the dialog for an unexpected error."""

import platform
import traceback
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QGridLayout, QMainWindow, QWidget

from tore_studio.window.controls.widgets import button, label
from tore_studio.window.dialogs.base import Dialog, text_box

_MOUSE = {
    "Scroll": "Zoom, also on the timeline",
    "Drag": "Pan when zoomed in; orbit in 3D",
    "Shift+drag": "Choose a region",
    "Shift+drag on the timeline": "Set both marks",
    "Ctrl+drag": "Mask an area from the pose model",
    "Click": "Inspect a pixel",
    "Double-click": "Enlarge a layer or a panel",
    "Drag a title": "Move the panel",
    "Drag a recording's row": "Move it in time",
}
_ABOUT = """TORE Studio {}, under the MIT licence.

It follows two papers:
Baldwin, Liu, Almatrafi, Asari and Hirakawa, Time-Ordered Recent Event (TORE) Volumes for Event Cameras.
Baldwin, Almatrafi, Kaufman, Asari and Hirakawa, Inceptive Event Time-Surfaces for Object Classification Using \
Neuromorphic Cameras.

The models are this project's own, not the papers'. Their cards credit the data that they learned from."""


def show_shortcuts(window: QMainWindow) -> None:
    """Made from the menus, so it cannot fall behind them."""
    groups = {"Mouse": list(_MOUSE.items())}
    for action in window.menuBar().actions():
        groups[action.text().replace("&", "")] = list(_keyed(action.menu()))
    sheet = QGridLayout()
    sheet.setHorizontalSpacing(10)
    sheet.setVerticalSpacing(2)
    lines = [line for title, entries in groups.items() if entries for line in ((title, ""), *entries)]
    rows = -(-len(lines) // 3)
    for index, (keys, words) in enumerate(lines):
        line, first = index % rows, 2 * (index // rows)
        sheet.addWidget(label(keys, "muted" if words else "heading"), line, first)
        sheet.addWidget(label(words + "    "), line, first + 1)
    dialog = Dialog(window, "Keys and mouse", sheet)
    dialog.setMinimumWidth(dialog.sizeHint().width())  # Qt would stop at two thirds of the screen, and cut the words
    dialog.open()


def _keyed(menu: Any) -> Iterator[tuple[str, str]]:
    for action in menu.actions():
        if action.menu() is not None and (keys := action.menu().property("keys")):  # one line stands for them all
            yield keys, action.text().replace("&", "")
        elif action.menu() is not None:
            yield from _keyed(action.menu())
        elif action.shortcuts():
            yield action.shortcut().toString(QKeySequence.SequenceFormat.NativeText), action.text().replace("&", "")


def show_about(window: QWidget) -> None:
    Dialog(window, "About TORE Studio", label(_ABOUT.format(version("tore-studio")), wrap=True)).open()


def error_dialog(window: QWidget, error: BaseException) -> Dialog:
    system = f"TORE Studio {version('tore-studio')}, Python {platform.python_version()}, {platform.platform()}"
    details = "".join([system, "\n\n", *traceback.format_exception(error)])
    words = label(
        "Something went wrong that should not have. Your recordings are untouched, and you can go on.", wrap=True
    )
    dialog = Dialog(window, "Unexpected error", words, text_box(details, fixed_width=True, height=240))
    copy = button("Copy details", lambda: QGuiApplication.clipboard().setText(details))
    dialog.buttons.addButton(copy, QDialogButtonBox.ButtonRole.ActionRole)
    dialog.setMinimumWidth(680)
    return dialog
