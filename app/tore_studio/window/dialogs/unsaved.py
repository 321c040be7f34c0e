"""Asks before bookmarks or masks are discarded, or a stream's recording is ended."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QDialogButtonBox, QWidget

from tore_studio.window.controls.widgets import label
from tore_studio.window.dialogs.base import Dialog

Action = Callable[[], object]


def ask(
    parent: QWidget, verb: str, losses: Sequence[str], go_on: Action, save: Callable[[Action], object] | None
) -> None:
    """`save`, if there is something to save, is given what to do once that has worked."""
    words = (label(sentence, wrap=True) for sentence in losses)
    dialog = Dialog(parent, f"{verb}?", *words, verb=f"{verb} without saving" if save else verb, act=go_on)
    safest = dialog.buttons.button(QDialogButtonBox.StandardButton.Cancel)
    if save:
        safest = dialog.buttons.addButton("Save workspace…", QDialogButtonBox.ButtonRole.ActionRole)
        safest.clicked.connect(dialog.reject)
        safest.clicked.connect(lambda: save(go_on))
    safest.setDefault(True)
    safest.setFocus()
    dialog.open()
