"""The flow panel and the motion-compensated view."""

from dataclasses import replace
from functools import partial

import numpy as np

from tore_core.inference import results
from tore_core.parameters import Choice
from tore_core.pipeline.evaluation import Evaluation
from tore_core.representations.motion.compensated import Compensated
from tore_core.representations.motion.flow import Flow
from tore_core.units import format_duration
from tore_studio.panels import representation
from tore_studio.panels.content import Content, Layers, Message, Overlay
from tore_studio.panels.context import PanelContext
from tore_studio.panels.motion import arrows
from tore_studio.panels.motion.specs import FlowSpec, SlowSpec

SHOW = Choice(
    "show",
    "Show",
    "colours",
    "Colours at the active pixels, colours everywhere, or arrows.",
    {"colours": "Colours", "dense": "Dense", "arrows": "Arrows"},
)
_MEASURING = Message(text="Measuring…")
_UNDER_ARROWS = 0.3


def flow(context: PanelContext, found: Evaluation) -> Content:
    return _MEASURING if found.value is None else flow_layers(found.value, context.values["show"])


def flow_layers(result: results.Flow, show: str, top: float | None = None) -> Layers:
    top, (x, y) = top or arrows.top_speed(result), result.active
    colours = np.zeros((3, *result.values.shape[1:]), np.float32)
    if show == "dense":
        colours = arrows.wheel(*result.values / np.float32(top))
    else:
        colours[:, y, x] = _UNDER_ARROWS if show == "arrows" else arrows.wheel(*result.values[:, y, x] / top)
    window = f" · window {format_duration(result.window, 2)}" * bool(result.window)
    return Layers(
        values=colours[None],
        rgb=True,
        tensor=result.values,
        numbers=Layers(values=result.values[None], tensor=result.values, labels=("x", "y")),
        overlay=Overlay(arrows.arrows(result, top)) if show == "arrows" else None,
        wheel=arrows.speed_words(top) if len(x) else "",
        rim=top if len(x) else 0,
        on_wheel=partial(flow_layers, result, show),
        caption=arrows.mean_words(result) + window,
        describe=lambda x, y: [arrows.velocity_words(*result.values[:, y, x].tolist())],
    )


def compensated(context: PanelContext, found: Evaluation) -> Content:
    return _MEASURING if found.value is None else replace(representation.build(context, found), colours="inferno")


FLOW = representation.kind_for(
    Flow, flow, specs=lambda context: [FlowSpec.of(context, Flow)], options=(SHOW,), quick=SHOW
)
COMPENSATED = representation.kind_for(
    Compensated, compensated, specs=lambda context: [SlowSpec.of(context, Compensated)]
)
