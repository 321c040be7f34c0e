"""Takes the user's own models and cameras into the workspace."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tore_core.errors import ModelError, ParameterError
from tore_core.filters.denoise.methods import METHOD
from tore_core.inference.cameras import read_cameras
from tore_core.inference.card import card_path
from tore_core.inference.runner import shipped
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import FilterSpec, enabled
from tore_core.tasks.table import TASKS
from tore_studio.document import chains
from tore_studio.document.workspace import Workspace
from tore_studio.panels import editing
from tore_studio.panels.context import PanelContext
from tore_studio.panels.models import choice, layouts
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.views import model_task

# For each task that a card can name: its title, and its shipped model.
_USES = {name: (task.title, task.weights) for name, task in TASKS.items()} | {"denoise": ("Denoising", "denoise-fast")}


def load_model(viewer: ViewerModel, path: Path, handled: bool = False, compare: bool = False) -> Job:
    """It is tried on the open recording first, so a wrong one changes nothing. `compare` puts it beside the others."""
    context, evaluator, location = viewer.context() if viewer.sources else None, viewer.evaluator, str(path.absolute())

    def work(_: Job) -> str | None:
        if not handled and path.is_file() and not card_path(path).exists():
            return None
        task = model_task(path, choice.SHOWN_TASKS) if compare else model_task(path)
        if context is not None:
            workspace = editing.with_model(context.workspace, task, location)
            _try(replace(context, workspace=workspace).denoising(False), evaluator, task, location)
        return task

    def adopt(task: str | None) -> None:
        if task is None:
            viewer.card_wanted.emit(path)
            return
        show, input = layouts.comparing if compare else layouts.using, viewer.input.id if viewer.sources else 0
        viewer.edit(lambda workspace: show(workspace, task, location, input))
        off = task == "denoise" and not any(map(chains.network_of, enabled(chains.every_filter(viewer.workspace))))
        words = f"{_USES[task][0]} now uses {path.name}." + " Switch it on in the Filters tab." * off
        viewer.told.emit(f"{path.name} is loaded again whenever its file changes." if compare else words)
        if task in choice.SHOWN_TASKS and not compare:
            viewer.model_loaded.emit(words, path)

    def explain(error: Exception) -> None:
        if isinstance(error, ModelError) and path.is_file() and card_path(path).is_file():
            viewer.card_refused.emit(str(error), path)
        else:
            viewer.refused.emit(str(error))

    job = Job(f"Loading {path.name}", work)
    job.succeeded.connect(partial(viewer.attempt, adopt))
    if not handled:
        job.failed.connect(explain)
    return viewer.run(job, handled=True)


def selected_model(viewer: ViewerModel) -> Path:
    """The user's own: that of the selected panel, or else the last that was loaded."""
    own = choice.users_models(viewer.workspace)
    if not own:
        raise ParameterError("No model of your own is loaded: choose Load model first.")
    shown = viewer.selection.values.get("model") if viewer.selection else None
    return Path(shown if shown and shown in own else own[-1])


def use_shipped(viewer: ViewerModel) -> None:
    viewer.edit(editing.with_shipped_models)


def in_use(workspace: Workspace) -> dict[str, Path]:
    """Each task's model, by the task's title, and then those that only panels show."""
    models = editing.models_of(workspace)
    shown = [each for each in choice.users_models(workspace) if each not in models.values()]
    return {
        title: Path(models.get(task) or shipped(weights))
        for task, (title, weights) in _USES.items()
        if weights or task in models
    } | {choice.name_of(workspace, each): Path(each) for each in shown}


def use_cameras(viewer: ViewerModel, path: Path, channels: Sequence[int] = ()) -> None:
    """`channels` has each recording's matrix, if they are not in the recordings' order."""
    read_cameras(path, channels)
    chosen = dict(enumerate(channels))
    inputs = tuple(replace(input, camera=chosen.get(n)) for n, input in enumerate(viewer.workspace.inputs))
    viewer.set(cameras=str(path.absolute()), inputs=inputs)


def _try(context: PanelContext, evaluator: Evaluator, task: str, path: str) -> None:
    recording = context.source.recording
    if task not in TASKS:
        network = FilterSpec.of(METHOD.default, {"model": path})
        evaluator.node(context.events.then(network)).events(recording.start, recording.start + 1)
    else:
        inputs = [context.model("pose")] if task == "lift" else []
        evaluator.hurried(context.model(task, *inputs)).result((recording.start + recording.end) // 2)
