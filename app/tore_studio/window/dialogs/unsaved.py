"""Asks before bookmarks or masks are discarded, or a stream's recording is ended."""

from collections.abc import Callable, Iterable, Sequence

from PySide6.QtWidgets import QDialogButtonBox, QWidget

from tore_studio.panels.context import Source
from tore_studio.viewer.model import Studio
from tore_studio.window.controls.parts import label
from tore_studio.window.dialogs.base import Dialog

Action = Callable[[], object]


def ended_recordings(sources: Iterable[Source]) -> list[str]:
    """A sentence for each recording that closing these would end."""
    recorders = (source.stream.status().recorder for source in sources if source.stream)
    return [
        f"This ends the recording of the stream. What has come so far is kept in {recorder.path}."
        for recorder in recorders
        if recorder is not None and recorder.active
    ]


def unsaved_work(studio: Studio) -> list[str]:
    """A sentence, if there are bookmarks or masks that no workspace file holds."""
    workspace, saved = studio.workspace, studio.saved
    counts = {
        "bookmark": len(set(workspace.bookmarks) - set(saved.bookmarks)),
        "pose mask": len(set(workspace.masks) - set(saved.masks)),
    }
    words = " and ".join(f"{count} {name}{'s' * (count > 1)}" for name, count in counts.items() if count)
    return [f"You have {words} that no saved workspace holds."] if words else []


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
