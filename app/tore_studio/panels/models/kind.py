"""Any model's result, with the time that it takes."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tore_core.inference.results import Result
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import RepresentationSpec, Spec
from tore_core.units import format_duration
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.panels.content import RUNNING, Content, Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind
from tore_studio.panels.models import choice
from tore_studio.panels.models.pacing import IN_STEP
from tore_studio.panels.models.pictures import WITH_EVENTS, picture

BACKDROP = {"window": 30_000}


def specs(context: PanelContext) -> list[Spec]:
    model = choice.spec(context)
    return [model, *[RepresentationSpec(context.events, "event_count", BACKDROP)] * (model.task in WITH_EVENTS)]


def build(context: PanelContext, found: Evaluation, counts: Evaluation | None = None) -> Content:
    if found.value is None:
        return RUNNING
    layers = content(found.node, found.value, found.seconds, counts.value if counts else None)
    if context.values[IN_STEP.name] and not found.node.steps:
        layers = replace(layers, caption=f"{layers.caption} · at {_elapsed(found.node, found.t)}")
    if choice.chosen(context.workspace, context.panel) not in choice.OURS:
        with suppress(OSError):
            changed = time.localtime(found.node.model.path.stat().st_mtime)
            saved = time.strftime("model saved %d %b, %H:%M:%S", changed)
            layers = replace(layers, caption=f"{layers.caption} · {saved}", of_machine=[*layers.of_machine, saved])
    return layers


def content(view: Any, result: Result, seconds: float, counts: np.ndarray | None) -> Layers:
    """`view` is the task's object, and `counts` are the latest events, by polarity."""
    layers = picture(result, np.empty(0) if counts is None else counts.sum(0))
    if view.steps and result.t is None and view.card.task != "pose":
        return replace(layers, caveat="before its first step")
    framed = any(each.representation == "frame" for each in (view.card, *view.card.inputs.values()))
    if framed and not len(view.recording.frames):
        layers = replace(layers, caveat="no camera frame yet: it gets a black one")
    taken = format_duration(1e6 * (result.seconds or seconds), 2)
    words = [f"{taken} a {'step' if view.steps else 'run'} on {view.model.provider}", layers.caption]
    if view.steps and result.t is not None:
        words.append(f"step at {_elapsed(view, result.t)}")
    return replace(layers, caption=" · ".join(filter(None, words)), of_machine=words[:1])


def _elapsed(view: Any, t: int) -> str:
    return format_duration(t - view.recording.origin, 5)


def title(workspace: Workspace, panel: Panel) -> str:
    other = workspace.panel(panel.compare)
    name = choice.name_of(workspace, choice.chosen(workspace, panel))
    return f"Difference: {name}" if panel.difference and other else name


KIND = Kind(
    "model",
    "Model result",
    "What a model gives: an image, a map, flow, boxes, a class mask, joints or classes.",
    specs,
    build,
    options=(choice.MODEL, COLOURS, IN_STEP),
    titled=title,
)
