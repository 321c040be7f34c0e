"""Dialogs that choose a file or a folder. None blocks.

Each starts in the folder last chosen under its title, unless `here` says that the one given is the user's own choice.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from tore_studio.window.controls.icons import icon
from tore_studio.window.controls.memory import Memory

Then = Callable[[Path], object]
_ARROWS = {"backButton": "arrow-left", "forwardButton": "arrow-right", "toParentButton": "arrow-up"}


def choose_file(
    parent: QWidget, title: str, folder: Path, filters: Mapping[str, tuple[str, ...]], then: Then, here: bool = False
) -> QFileDialog:
    dialog = _file_dialog(parent, title, folder, then, here)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    named = (f"{name} ({' '.join('*' + each for each in endings)})" for name, endings in filters.items())
    dialog.setNameFilters([*named, "All files (*)"])
    dialog.open()
    return dialog


def choose_folder(parent: QWidget, title: str, folder: Path, then: Then, here: bool = False) -> None:
    dialog = _file_dialog(parent, title, folder, then, here)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def choose_output(
    parent: QWidget, title: str, suggested: Path, kinds: Mapping[str, str], then: Then, here: bool = False
) -> None:
    """`kinds` maps an extension to its name. The dialog itself asks before replacing a file."""
    dialog = _file_dialog(parent, title, suggested.parent, then, here)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    dialog.setNameFilters(list(filters))
    dialog.setDefaultSuffix(suggested.suffix)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    dialog.selectFile(suggested.name)
    dialog.open()


def _file_dialog(parent: QWidget, title: str, folder: Path, then: Then, here: bool) -> QFileDialog:
    def chosen(name: str) -> None:
        if not here:
            memory.keep_folder(Path(name).parent)
        then(Path(name))

    memory = Memory(title)
    dialog = QFileDialog(parent, title, str(folder if here else memory.folder(folder)))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for each in dialog.findChildren(QToolButton):  # Qt's own dialog has black arrows, whatever the theme
        if name := _ARROWS.get(each.objectName()):
            each.setIcon(icon(name, color=parent.palette().text().color()))
    dialog.fileSelected.connect(chosen)
    return dialog
