"""Which model a panel shows."""

from pathlib import Path

from tore_core.errors import ModelError, UnreadableModelError
from tore_core.inference.card import read_card
from tore_core.inference.runner import shipped
from tore_core.parameters import Choice, File
from tore_core.pipeline.specs import ModelSpec
from tore_core.tasks.reconstruct.using import SHIPPED as SOURCES
from tore_core.tasks.table import TASKS
from tore_studio.document.workspace import SHIPPED, Panel, Workspace
from tore_studio.panels.context import PanelContext

MODEL = File("model", "Model", None, "An .onnx file with its card. Load one in the Models menu.")
OURS = {  # each task's first is the one that a user's model is compared with
    f"{SHIPPED}reconstruct_events": ("reconstruct", "Shipped reconstruction"),
    f"{SHIPPED}reconstruct": ("reconstruct", "Shipped reconstruction, from earlier events"),
    f"{SHIPPED}pose": ("pose", "Shipped pose"),
    f"{SHIPPED}digits": ("classify", "Shipped digits"),
}
SHOWN_TASKS = tuple(name for name in TASKS if name != "lift")
_LAST_TASKS: dict[str, str] = {}  # for a card that is being written


def chosen(workspace: Workspace, panel: Panel) -> str:
    """Its own; or else the last that was loaded, or ours."""
    loaded = [path for task, path in workspace.models.items() if task in SHOWN_TASKS]
    return panel.values.get(MODEL.name) or (loaded[-1] if loaded else next(iter(OURS)))


def users_models(workspace: Workspace) -> list[str]:
    """Those in use for a task, and those of panels."""
    paths = [*workspace.models.values(), *(panel.values.get(MODEL.name) for panel in workspace.every_panel)]
    return [path for path in dict.fromkeys(paths) if path and path not in OURS]


def path_of(model: str) -> Path:
    return shipped(model.removeprefix(SHIPPED)) if model in OURS else Path(model)


def name_of(workspace: Workspace, model: str) -> str:
    """With its folder, if that is all that sets it apart, as between training runs."""
    if model in OURS:
        return OURS[model][1]
    path = Path(model)
    alike = sum(Path(each).stem == path.stem for each in users_models(workspace)) > 1
    return f"{path.parent.name}/{path.stem}" if alike else path.stem


def task_of(model: str) -> str:
    if model in OURS:
        return OURS[model][0]
    try:
        _LAST_TASKS[model] = read_card(Path(model)).task
    except UnreadableModelError:
        if model not in _LAST_TASKS:
            raise
    return _LAST_TASKS[model]


def menu(workspace: Workspace) -> Choice:
    """`MODEL` as a choice among those that are known."""
    models = [each for each in (*users_models(workspace), *OURS) if each != workspace.models.get("lift")]
    return Choice(MODEL.name, MODEL.label, None, MODEL.help, {each: name_of(workspace, each) for each in models})


def spec(context: PanelContext) -> ModelSpec:
    model = chosen(context.workspace, context.panel)
    if (task := task_of(model)) not in SHOWN_TASKS:
        raise ModelError(f"{Path(model).name} is for {task}, which this panel cannot show: choose another model.")
    values = context.model(task).values
    if model in OURS:  # with no path, so that copied code runs in any install
        sources = {SHIPPED + weights: {"using": using} for using, weights in SOURCES.items()}
        return ModelSpec(task, (context.events,), values | sources.get(model, {}))
    return ModelSpec(task, (context.events,), values, {"model": model})
