"""Edits that put a user's model on screen."""

from contextlib import suppress
from dataclasses import replace

from tore_core.errors import ToreError
from tore_core.inference.card import read_card
from tore_core.tasks.table import SHIPPED_TASKS
from tore_studio.document import arrange
from tore_studio.document.workspace import Workspace
from tore_studio.panels import editing, presets
from tore_studio.panels.layouts import tabs
from tore_studio.panels.models import choice

MOST_COMPARED = 4  # of a user's
_PANELS = {"reconstruct": "reconstruction"}  # the other tasks of ours are overlays or filters


def using(workspace: Workspace, task: str, model: str, input: int) -> Workspace:
    """It becomes its task's model. It gets a panel if its results would otherwise have none."""
    shown = any(panel.values.get("model") == model or panel.kind == _PANELS.get(task) for panel in workspace.panels)
    workspace = editing.with_model(workspace, task, model)
    if shown or (task in ("denoise", *SHIPPED_TASKS) and task not in _PANELS):
        return workspace
    return arrange.add(workspace, editing.new_panel(workspace, "model", {"model": model}, input=input))


def comparing(workspace: Workspace, task: str, model: str, input: int) -> Workspace:
    """Ours, the user's others for that task and this one, over the events and each one's difference from the first."""
    others = [each for each in choice.users_models(workspace) if each != model and _is_for(task, each)]
    ours = [name for name, (each, _) in choice.OURS.items() if each == task][:1]
    workspace = tabs.blank(workspace, "Models", "models", "rows")
    blank = replace(workspace, panels=())
    top = [editing.new_panel(blank, "flow", {"show": "dense"})] * (task == "flow")
    for each in (*ours, *others[1 - MOST_COMPARED :], model):
        top.append(editing.new_panel(blank, "model", {"model": each, "in_step": not _has_steps(each)}))
    below = [replace(each, compare=arrange.next_id(workspace), difference=True) for each in top[1:]]
    events = editing.new_panel(blank, "events")
    rows = [[*top], [events, *below]] if below else [[events, *top]]
    workspace = presets.laid_out(workspace, [[replace(each, input=input) for each in row] for row in rows])
    return editing.with_model(workspace, task, None if task in SHIPPED_TASKS else model)


def _has_steps(model: str) -> bool:
    with suppress(ToreError):
        return read_card(choice.path_of(model)).stepped
    return False


def _is_for(task: str, model: str) -> bool:
    with suppress(ToreError):
        return choice.task_of(model) == task
    return False
