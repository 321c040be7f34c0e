"""A 3D skeleton on a floor grid."""

import numpy as np

from tore_core.inference.cameras import read_cameras
from tore_core.inference.skeleton import FEET, HIPS, midpoint
from tore_core.tasks.pose.lifter import REACH
from tore_core.tasks.pose.pose2d import GRID
from tore_core.tasks.pose.pose3d import METHOD, Pose3d
from tore_studio.document.workspace import Orbit
from tore_studio.panels import models, ticks
from tore_studio.panels.content import Axis, Content, Message, Scene
from tore_studio.panels.context import Context
from tore_studio.panels.kind import Kind
from tore_studio.panels.overlays import LEGEND, skeleton

_SIDE, _HEIGHT = 2000, 2200  # of the box, in millimetres
_FLOOR_STEP = 500  # the box follows a walking person in steps, so the grid shows their movement


def build(context: Context) -> Content:
    workspace, toolbox, method = context.workspace, context.toolbox, context.values["method"]
    own = context.panel.input
    inputs = range(len(context.sources)) if workspace.cameras else [own]
    recordings = tuple(context.recording(models.HISTORY, input) for input in inputs)
    offsets = [context.time_of(input) - context.t for input in inputs]
    settings = (
        recordings,
        workspace.cameras,
        workspace.channels,
        method,
        workspace.masks,
        *offsets,
        *workspace.models.items(),
    )

    def make() -> Pose3d:
        poses = [models.pose(toolbox, workspace, recording) for recording in recordings]
        cameras = read_cameras(workspace.cameras, workspace.channels) if workspace.cameras else None
        return Pose3d(poses, cameras, offsets, workspace.models.get("lift"), method)

    def work(t: int) -> tuple[np.ndarray, bool]:
        model = toolbox.tool(recordings[0], "lift", settings, make, keep=2)
        return model.at(t), model.relative

    result = context.slowly(("lift", method), settings, work)
    if result is None:
        return Message(text="Running the model…")
    if context.source.live and context.t > context.source.recording.end - (REACH + 1) * GRID:
        context.caveat("provisional")  # the lifter looks ahead
    joints, relative = result
    found = bool(joints[:, 3].any())
    points = joints[:, :3].astype(float)
    if relative and found:  # with no calibration the floor is not known, so the lower foot stands on it
        points[:, 2] -= points[FEET, 2].min()
    centre = np.round(midpoint(points, HIPS)[:2] / _FLOOR_STEP) * _FLOOR_STEP if found else np.zeros(2)
    left, far = centre[0] - _SIDE / 2, centre[1] + _SIDE / 2
    placed = np.column_stack([(points[:, 0] - left) / _SIDE, points[:, 2] / _HEIGHT, (far - points[:, 1]) / _SIDE])
    views = "one camera, relative to the hips" if relative else f"{len(recordings)} cameras"
    return Scene(
        size=(1, _HEIGHT / _SIDE, 1),
        axes=(_metres("X", left, left + _SIDE), _metres("Z", 0, _HEIGHT), _metres("Y", far, far - _SIDE)),
        view=Orbit(-25, 14),
        strokes=skeleton(placed, joints[:, 3], outline=False) if found else (),
        legend=LEGEND,
        caption=views if found else "nobody seen",
    )


def _metres(name: str, start: float, end: float) -> Axis:
    return Axis(f"{name} (m)", ticks.linear(start, end, lambda mm: f"{mm / 1000:g}".replace("-", "−")))


KIND = Kind(
    "pose3d",
    "3D pose",
    "One person's skeleton, lifted from one to four cameras.",
    build,
    options=(METHOD,),
    spatial=True,
)
