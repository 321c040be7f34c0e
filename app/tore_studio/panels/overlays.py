"""What can be switched on over any 2D panel."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from tore_core.filters.placement import Route
from tore_core.inference.joint_files import joints_beside
from tore_core.inference.results import Skeleton
from tore_core.inference.skeleton import BONES, FEET, SIDE_COLOURS, SIDES
from tore_core.parameters import Switch
from tore_core.pipeline.specs import JointsSpec, Spec, TrailSpec
from tore_core.representations.motion.flow import Flow
from tore_core.tasks.pose.agreeing import as_in_space
from tore_core.tasks.pose.settings import PEOPLE
from tore_core.tasks.table import SHIPPED_TASKS, TASKS
from tore_studio.panels.content import Overlay, Stroke
from tore_studio.panels.context import PanelContext
from tore_studio.panels.marks import glow, marks
from tore_studio.panels.motion.specs import FlowSpec

_TRAILED = (7, 8, *FEET)
_HEAT = "#ff40c0"
_COLOURS = ("#c8f050", "#b48cff", "#2fc9b0", "#ff5ca8", "#e8ebf0")


class Layer(NamedTuple):
    spec: Spec
    draw: Callable[[Any], Overlay]  # from the spec's value
    guide: "Guide | None" = None
    key: Hashable = None  # all else that `draw` depends on, if its drawing is to be kept while the value stays


class Guide(NamedTuple):
    """Another panel's result, which a layer's value is made to agree with, if and when there is one."""

    context: PanelContext
    spec: Spec
    agree: Callable[[Any, Any], Any]  # from the layer's value and its own


def _result(task: str, name: str, context: PanelContext) -> Layer:
    size = context.placement.size
    return Layer(context.model(task), lambda result: marks(result, name, _COLOURS[0], size), key=(name, size))


def _skeleton(context: PanelContext) -> Iterator[Layer]:
    layer = _result("pose", "", context)
    yield layer._replace(guide=next(_lifts(context, layer.spec), None))
    path = context.source.recording.source.path
    if path and (joints := joints_beside(path)):
        yield Layer(JointsSpec(str(joints)), lambda found: _moved(_true_joints(found), context.placement.from_sensor))


def _lifts(context: PanelContext, pose: Spec) -> Iterator[Guide]:
    """The 3D poses on show that have this one among their views."""
    workspace = context.workspace
    for panel in workspace.panels:
        if panel.kind == "pose3d" and panel.shift == context.panel.shift and workspace.maximised in (None, panel.id):
            other = replace(context, panel=panel)
            if panel.input in context.sources and pose in (spec := other.lift()).inputs:
                yield Guide(other, spec, partial(as_in_space, view=spec.inputs.index(pose)))


def _classes(context: PanelContext) -> Iterator[Layer]:
    yield _result("classify", "class" if "classify" in context.workspace.models else "digit", context)


def _flow(context: PanelContext) -> Iterator[Layer]:
    size = context.placement.size
    yield Layer(FlowSpec.of(context, Flow), lambda result: marks(result, "flow", _COLOURS[0], size), key=("flow", size))


def _own_results(context: PanelContext) -> Iterator[Layer]:
    for task in context.workspace.models:
        if task not in SHIPPED_TASKS:
            yield _result(task, TASKS[task].title.lower(), context)


def _true_joints(joints: np.ndarray) -> Overlay:
    strokes = [Stroke(joints[list(bone), :2], _COLOURS[0], 1.0, dot=1.5) for bone in BONES]
    return Overlay(strokes, legend=[(_COLOURS[0], "from the file")], poses=[joints] * bool(joints[:, 2].any()))


def _trails(people: dict[int, np.ndarray]) -> Overlay:
    return Overlay(
        [
            Stroke(track[step : step + 2, joint, :2], SIDE_COLOURS[SIDES[joint]], 1.4, 0.9 * (step + 1) / len(track))
            for track in people.values()
            for joint in _TRAILED
            for step in range(len(track) - 1)
        ]
    )


def _heat_maps(result: Skeleton) -> Overlay:
    return Overlay(
        images=[
            (glow(maps.max(0), _HEAT), (box.left + 0.5, box.top + 0.5, box.side, box.side))
            for box, maps in result.crops
        ]
    )


OVERLAYS: dict[Switch, Callable[[PanelContext], Any]] = {
    Switch("skeleton", "Skeleton", False, "Each person's pose. Fainter joints are less certain."): _skeleton,
    Switch("trails", "Trails", False, "Where the hands and feet have just been."): (
        lambda context: [Layer(TrailSpec(context.model("pose")), _trails)]
    ),
    Switch("heat_maps", "Heat maps", False, "The pose network's belief in each joint's place."): (
        lambda context: [Layer(context.model("pose"), _heat_maps)]
    ),
    Switch("classes", "Class", False, "The likeliest class, averaged over the last 225 ms."): _classes,
    Switch("flow", "Flow", False, "Arrows for the optical flow, and the speed under the pointer."): _flow,
    Switch("labels", "Labels", True, "Your own labels, and those that the data set comes with."): lambda _: (),
    Switch("results", "Your models", False, "The boxes, mask, joints, flow or map of each loaded model."): _own_results,
}
OVERLAID = (*OVERLAYS, PEOPLE)  # the controls of every 2D panel
POSED = "skeleton", "trails", "heat_maps"  # the overlays that show people


def layers(context: PanelContext) -> list[Layer]:
    values = context.values
    found = [layer for switch, make in OVERLAYS.items() if values[switch.name] for layer in make(context)]
    found.sort(key=lambda layer: not isinstance(layer.spec, TrailSpec))  # trails lie under the skeleton
    if (values["trails"] or values["heat_maps"]) and not values["skeleton"]:  # which says so itself
        pose = _result("pose", "", context)
        found.insert(0, Layer(pose.spec, lambda result: Overlay() if result.found else pose.draw(result)))
    return found


def annotations(context: PanelContext, size: tuple[int, int]) -> Iterator[Overlay]:
    """A script's results at the panel's time. They are in the pixels that the recording's filters leave."""
    route = (
        context.source.placement(context.input.filters).to(context.placement) if context.source.annotations else None
    )
    for (name, annotation), colour in zip(context.source.annotations.items(), cycle(_COLOURS)):
        if (result := annotation.at(context.t)) is not None:
            yield _moved(marks(result, name, colour, size), route)


def _moved(overlay: Overlay, route: Route | None) -> Overlay:
    """Images cannot follow, and are left out."""
    if not route:
        return overlay
    strokes = [replace(each, points=route.points(each.points)) for each in overlay.strokes]
    texts, tags = (
        [
            (x, y, words, colour)
            for (x, y), (_, _, words, colour) in zip(
                route.points(np.reshape([each[:2] for each in named], (-1, 2))), named, strict=True
            )
        ]
        for named in (overlay.texts, overlay.tags)
    )
    poses = [np.column_stack([route.points(each[:, :2]), each[:, 2]]) for each in overlay.poses]
    overlay = replace(overlay, poses=poses, tags=tags)
    return replace(overlay, strokes=strokes, texts=texts, images=(), legend=() if overlay.images else overlay.legend)
