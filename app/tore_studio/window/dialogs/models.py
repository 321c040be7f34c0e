"""Asks which camera took which recording, and shows the cards of the models in use."""

from pathlib import Path

from PySide6.QtWidgets import QTabWidget, QWidget

from tore_core.errors import ToreError
from tore_core.inference.cameras import read_cameras
from tore_core.inference.card import read_card
from tore_core.parameters import Choice
from tore_core.recording.calibration import Camera
from tore_core.recording.streams import full_name
from tore_studio.viewer import user_models
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.widgets import with_properties
from tore_studio.window.dialogs.base import Dialog, text_box
from tore_studio.wording import for_window


def ask_cameras(parent: QWidget, viewer: ViewerModel, path: Path) -> None:
    from tore_core.formats.calibration.choice import title
    from tore_core.tasks.pose.rig import usual_channels

    cameras = {
        str(number): title(each) if isinstance(each, Camera) else f"Camera {number}"
        for number, each in enumerate(read_cameras(path))
    }
    recordings = [source.recording for source in viewer.sources.values()]
    form = Settings(
        [
            Choice(
                str(n), full_name(recordings[n].source), str(usual % len(cameras)), "The camera that took it.", cameras
            )
            for n, usual in enumerate(usual_channels(path, recordings))
        ]
    )

    def use() -> None:
        user_models.use_cameras(viewer, path, [int(channel) for channel in form.values.values()])

    Dialog(parent, "Which camera is which?", form, verb="Use them", act=use).open()


def show_cards(parent: QWidget, viewer: ViewerModel) -> None:
    tabs = with_properties(QTabWidget(), minimumWidth=640)
    for title, model in user_models.in_use(viewer.workspace).items():
        tabs.addTab(text_box(_card_text(model), height=340), title)
    Dialog(parent, "Model cards", tabs).open()


def _card_text(model: Path) -> str:
    try:
        card = read_card(model)
    except ToreError as error:
        return for_window(str(error))
    parts = {
        card.name: str(model),
        "Input": f"{card.representation} {', '.join(_lines(card.parameters))}",
        "Output": card.output,
        "Training data": card.training_data,
        "Scores": "\n".join(_lines(card.scores)),
        "Notes": card.notes,
        "Licence": card.licence,
    }
    return "\n\n".join(f"{heading}\n{text}" for heading, text in parts.items() if text)


def _lines(values: dict) -> list[str]:
    return [
        f"{name}: {', '.join(_lines(value))}" if isinstance(value, dict) else f"{name} {value}"
        for name, value in values.items()
    ]
