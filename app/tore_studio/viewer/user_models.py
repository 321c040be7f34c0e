"""Takes the user's own models and cameras into the workspace."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from tore_core.inference.cameras import read_cameras
from tore_core.inference.runner import shipped
from tore_core.pipeline.evaluator import Evaluator
from tore_core.tasks.table import TASKS
from tore_studio.document.workspace import Workspace
from tore_studio.panels import editing
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.views import model_task

# For each task that a card can name: its title, and its shipped model.
_USES = {name: (task.title, task.weights) for name, task in TASKS.items()} | {"denoise": ("Denoising", "denoise-fast")}


def load_model(viewer: ViewerModel, path: Path, handled: bool = False) -> Job:
    """It is tried on the open recording first, so a wrong one changes nothing."""
    context, evaluator, location = viewer.context() if viewer.sources else None, viewer.evaluator, str(path.absolute())

    def work(_: Job) -> str:
        task = model_task(path)
        if context is not None:
            workspace, raw = (
                editing.with_model(context.workspace, task, location),
                replace(context.panel, denoised=False, denoiser=""),
            )
            _try(replace(context, workspace=workspace, panel=raw), evaluator, task)
        return task

    def adopt(task: str) -> None:
        viewer.edit(lambda workspace: editing.with_model(workspace, task, location))
        viewer.told.emit(f"{_USES[task][0]} now uses {path.name}.")

    job = Job(f"Loading {path.name}", work)
    job.succeeded.connect(adopt)
    return viewer.run(job, handled)


def use_shipped(viewer: ViewerModel) -> None:
    viewer.edit(lambda start: reduce(lambda now, task: editing.with_model(now, task, None), start.models, start))


def in_use(workspace: Workspace) -> dict[str, Path]:
    """Each task's model, by the task's title."""
    return {title: Path(workspace.models.get(task) or shipped(weights)) for task, (title, weights) in _USES.items()}


def use_cameras(viewer: ViewerModel, path: Path, channels: Sequence[int] = ()) -> None:
    """`channels` has each recording's matrix, if they are not in the recordings' order."""
    read_cameras(path, channels)
    chosen = dict(enumerate(channels))
    inputs = tuple(replace(input, camera=chosen.get(n)) for n, input in enumerate(viewer.workspace.inputs))
    viewer.set(cameras=str(path.absolute()), inputs=inputs)


def _try(context: PanelContext, evaluator: Evaluator, task: str) -> None:
    recording = context.source.recording
    if task not in TASKS:
        evaluator.node(context.denoised).events(recording.start, recording.start + 1)
    else:
        inputs = [context.model("pose")] if task == "lift" else []
        evaluator.evaluate(context.model(task, *inputs), (recording.start + recording.end) // 2)
