"""Loading the user's own models, and showing the cards of those in use."""

from pathlib import Path

from PySide6.QtWidgets import QTabWidget, QWidget

from tore_core.errors import ModelError, ToreError
from tore_core.inference.cameras import read_cameras
from tore_core.inference.card import read_card
from tore_core.inference.runner import Model, shipped
from tore_core.parameters import Choice
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import Studio
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.parts import having
from tore_studio.window.dialogs.base import Dialog, text_box

# Each task's name in words, and the model that comes with the package.
TASKS = {
    "reconstruct": ("Reconstruction", "reconstruct"),
    "denoise": ("Denoising", "denoise-fast"),
    "pose": ("Pose", "pose"),
    "lift": ("3D pose", "lift"),
    "classify": ("Classification", "digits"),
}


def load_model(studio: Studio, path: Path) -> None:
    """It is tried on the open recording first, so a wrong one changes nothing."""
    recordings = [source.recording for source in studio.sources[studio.input :][:1]]

    def work(_: Job) -> str:
        import tore_core as tc

        task = Model(path).card.task
        if task not in TASKS:
            raise ModelError(f"{path.name} is for another task: expected one of {', '.join(TASKS)}, found {task}.")
        for recording in recordings:
            t = (recording.start + recording.end) // 2
            if task == "denoise":
                tc.Denoiser(recording, "fast", path).scores(recording.start, recording.start + 1)
            elif task != "lift":
                {"reconstruct": tc.Reconstruction, "pose": tc.Pose, "classify": tc.Classification}[task](
                    recording, path
                ).at(t)
        return task

    def adopt(task: str) -> None:
        studio.set(models=studio.workspace.models | {task: str(path.absolute())})
        studio.told.emit(f"{TASKS[task][0]} now uses {path.name}.")

    job = Job(f"Loading {path.name}", work)
    job.succeeded.connect(adopt)
    studio.run(job)


def load_cameras(parent: QWidget, studio: Studio, path: Path) -> None:
    """Asks which matrix belongs to each open recording."""
    try:
        matrices = {str(number): f"Camera {number}" for number in range(len(read_cameras(path)))}
    except ToreError as error:
        studio.refused.emit(str(error))
        return
    names = [source.recording.source.name for source in studio.sources]
    form = Settings(
        [Choice(str(n), name, str(n % len(matrices)), "Its matrix.", matrices) for n, name in enumerate(names)]
    )

    def use() -> None:
        studio.set(cameras=str(path.absolute()), channels=tuple(map(int, form.values.values())))

    Dialog(parent, "Which camera is which?", form, verb="Use them", act=use).open()


def show_cards(parent: QWidget, studio: Studio) -> None:
    tabs = having(QTabWidget(), minimumWidth=640)
    for task, (title, name) in TASKS.items():
        tabs.addTab(text_box(_card_text(Path(studio.workspace.models.get(task) or shipped(name))), height=340), title)
    Dialog(parent, "Model cards", tabs).open()


def _card_text(model: Path) -> str:
    try:
        card = read_card(model)
    except ToreError as error:
        return str(error)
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
