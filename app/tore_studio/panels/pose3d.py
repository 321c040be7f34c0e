"""A 3D skeleton on a floor grid."""

import numpy as np

from tore_core.inference.skeleton import FEET, HIPS, midpoint
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import ModelSpec
from tore_core.tasks.pose.pose3d import METHOD
from tore_core.tasks.pose.rig import usual_channels
from tore_studio.document.workspace import Orbit
from tore_studio.panels import ticks
from tore_studio.panels.content import RUNNING, Axis, Content, Scene
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import Kind
from tore_studio.panels.marks import SIDES_LEGEND, skeleton

_SIDE, _HEIGHT = 2000, 2200  # of the box, in millimetres
_FLOOR_STEP = 500  # the box follows a walking person in steps, so the grid shows their movement


def specs(context: PanelContext) -> list[ModelSpec]:
    """With cameras every recording is a view, and the panel's own comes first: its clock is the model's."""
    workspace, values = context.workspace, {"method": context.values["method"]}
    if not workspace.cameras:
        return [context.model("lift", context.model("pose"), **values)]
    inputs = sorted(enumerate(workspace.inputs), key=lambda pair: pair[1].id != context.panel.input)
    views = [context.on(input) for _, input in inputs]
    values["offsets"] = [view.t - context.t for view in views]
    usual = usual_channels(workspace.cameras, [source.recording for source in context.sources.values()])
    values["channels"] = [usual[n] if input.camera is None else input.camera for n, input in inputs]
    spec = context.model("lift", *(view.model("pose") for view in views), **values)
    return [ModelSpec(spec.task, spec.inputs, spec.values, spec.files | {"cameras": workspace.cameras})]


def build(context: PanelContext, evaluation: Evaluation) -> Content:
    if evaluation.value is None:
        return RUNNING
    joints, relative, found = evaluation.value.joints, evaluation.value.relative, evaluation.value.found
    points = joints[:, :3].astype(float)
    if found and not evaluation.node.knows_floor:  # so the lower foot stands on it
        points[:, 2] -= points[FEET, 2].min()
    centre = np.round(midpoint(points, HIPS)[:2] / _FLOOR_STEP) * _FLOOR_STEP if found else np.zeros(2)
    left, far = centre[0] - _SIDE / 2, centre[1] + _SIDE / 2
    placed = np.column_stack([(points[:, 0] - left) / _SIDE, points[:, 2] / _HEIGHT, (far - points[:, 1]) / _SIDE])
    views = "one camera, relative to the hips" if relative else f"{len(evaluation.node.poses)} cameras"
    return Scene(
        size=(1, _HEIGHT / _SIDE, 1),
        axes=(_metres("X", left, left + _SIDE), _metres("Z", 0, _HEIGHT), _metres("Y", far, far - _SIDE)),
        view=Orbit(-25, 14),
        strokes=skeleton(placed, joints[:, 3], outline=False) if found else (),
        legend=SIDES_LEGEND,
        tensor=joints,
        caption=views if found else "nobody seen",
    )


def _metres(name: str, start: float, end: float) -> Axis:
    return Axis(f"{name} (m)", ticks.linear(start, end, lambda mm: f"{mm / 1000:g}".replace("-", "−")))


KIND = Kind(
    "pose3d",
    "3D pose",
    "One person's skeleton, lifted from one to four cameras.",
    specs,
    build,
    options=(METHOD,),
    spatial=True,
)
