"""The sheet of keys, the credits, and the dialog for an unexpected error."""

import html
import platform
import traceback
from importlib.metadata import version

from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QDialogButtonBox, QTextBrowser, QWidget

from tore_studio.widgets.dialogs import Dialog, text_box
from tore_studio.widgets.parts import button, having, label

_MOUSE = {
    "Scroll": "Zoom an image, a 3D view or the timeline",
    "Drag": "Pan when zoomed in; orbit in 3D",
    "Shift+drag": "Choose a region",
    "Ctrl+drag": "Mask an area from the pose model",
    "Click": "Inspect a pixel",
    "Double-click": "Enlarge a layer, or maximise a panel",
    "Drag a title": "Move the panel",
}
_ABOUT = """TORE Studio {}, under the MIT licence.

It follows two papers:
Baldwin, Liu, Almatrafi, Asari and Hirakawa, Time-Ordered Recent Event (TORE) Volumes for Event Cameras.
Baldwin, Almatrafi, Kaufman, Asari and Hirakawa, Inceptive Event Time-Surfaces for Object Classification Using \
Neuromorphic Cameras.

The models are this project's own, not the papers'. Their cards credit the data that they learned from."""


def show_shortcuts(window: QWidget) -> None:
    """Made from the menus, so it cannot fall behind them."""
    keyed = [each for each in window.actions() if each.shortcuts()]
    keys = [
        (each.shortcut().toString(QKeySequence.SequenceFormat.NativeText), each.text().replace("&", ""))
        for each in keyed
    ]
    cells = [
        f"<td><b>{html.escape(key)}</b></td><td>{html.escape(words)}&nbsp;&nbsp;</td>"
        for key, words in (*_MOUSE.items(), *keys)
    ]
    rows = -(-len(cells) // 3)
    sheet = having(QTextBrowser(), minimumWidth=1060, minimumHeight=520)
    sheet.setHtml(
        f"<table cellspacing=4>{''.join('<tr>' + ''.join(cells[n::rows]) + '</tr>' for n in range(rows))}</table>"
    )
    Dialog(window, "Keys and mouse", sheet).open()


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
