"""The dialog that connects to a camera or a network stream."""

from difflib import get_close_matches
from typing import Any

from PySide6.QtWidgets import QLineEdit, QListWidget, QWidget

from tore_core.errors import ToreError
from tore_core.parameters import Number
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.opening.opener import Opener
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.memory import Memory
from tore_studio.window.controls.widgets import label, row, with_properties
from tore_studio.window.dialogs.base import Dialog


def ask_stream(parent: QWidget, viewer: ViewerModel, opener: Opener) -> None:
    from tore_core.live.address import Address
    from tore_core.live.sources.camera import list_cameras
    from tore_core.live.sources.table import KINDS
    from tore_core.live.stream import DEFAULT_MEMORY

    entries = [(kind.example, kind.help) for kind in KINDS]
    choices, url = with_properties(QListWidget(), minimumHeight=150), with_properties(QLineEdit(), accessibleName="URL")
    choices.addItems([kind.title for kind in KINDS])
    words, cameras = label(role="muted", wrap=True), label("Looking for cameras…", "muted", wrap=True)
    words.setMinimumHeight(48)
    help = "The oldest events are dropped beyond this."
    settings = (Number("memory", "Memory (GB)", DEFAULT_MEMORY / 1e9, help, 0.01, 1000),)
    last = Memory("Connect to a stream")
    form = Settings(settings, last.values(settings, {}))

    def choose(index: int) -> None:
        url.setText(entries[index][0])
        words.setText(entries[index][1])

    def connect() -> None:
        Address.parse(url.text().strip())
        opener.open([url.text().strip()], {"memory": round(form.values["memory"] * 1e9)})
        last.keep_text("url", url.text().strip())
        last.keep_values(settings, form.values)

    dialog = Dialog(
        parent,
        "Connect to a stream",
        choices,
        words,
        row(label("URL"), url, 1),
        form,
        cameras,
        verb="Connect",
        act=connect,
    )
    dialog.setMinimumWidth(520)
    gone: list[bool] = []
    dialog.finished.connect(lambda: gone.append(True))

    def list_found(found: Any) -> None:
        if gone:
            return
        cameras.setText(str(found) if isinstance(found, ToreError) else f"USB cameras found: {len(found)}.")
        for camera in [] if isinstance(found, ToreError) else found:
            entries.append((camera.url, camera.problem or "A camera that is plugged in here."))
            choices.addItem(str(camera))

    choices.currentRowChanged.connect(choose)
    choices.setSpacing(2)
    address = last.text("url", next(kind.example for kind in KINDS if kind.scheme == "dv"))
    examples = [kind.example for kind in KINDS]
    choices.setCurrentRow(examples.index(get_close_matches(address, examples, 1, 0)[0]))
    url.setText(address)
    url.setFocus()
    viewer.analysis.submit("cameras", list_cameras, list_found)
    dialog.open()
