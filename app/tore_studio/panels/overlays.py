"""Skeletons and class names over a 2D panel."""

from typing import TYPE_CHECKING

import numpy as np

from tore_core.errors import ToreError
from tore_core.inference.skeleton import BONE_SIDES, BONES, FEET, SIDES
from tore_studio.panels import models
from tore_studio.panels.content import Overlay, Stroke
from tore_studio.panels.context import Context

if TYPE_CHECKING:
    from tore_core.tasks.pose.pose2d import PoseResult

SIDE_COLOURS = {"left": "#2ee6a8", "right": "#ff5ca8", "centre": "#e8ebf0"}
LEGEND = ((SIDE_COLOURS["left"], "left"), (SIDE_COLOURS["right"], "right"))
_TRAILED = (7, 8, *FEET)


def overlay(context: Context) -> Overlay:
    """In the window a model that fails says so in a caveat, and leaves the picture under it alone."""
    values, strokes, words, legend, glow = context.values, [], [], [], {}
    try:
        if values["skeleton"] or values["trails"] or values["heat_maps"]:
            result = posed(context)
            if result is not None and not result.found:
                words.append("nobody seen")
            if values["trails"]:
                strokes += _trails(context)
            if values["skeleton"] and (truth := _true_joints(context)) is not None:
                strokes += [Stroke(truth[list(bone), :2], "#ffe14d", 1.0, dot=1.5) for bone in BONES]
                legend.append(("#ffe14d", "from the file"))
            if values["skeleton"] and result is not None and result.found:
                strokes += skeleton(result.joints[:, :2], result.joints[:, 2])
                legend[:0] = LEGEND
                words.append(f"confidence {result.joints[:, 2].mean():.2f}")
            if values["heat_maps"] and result is not None and result.heat_maps is not None and (box := result.box):
                glow = {
                    "glow": result.heat_maps.max(0),
                    "glow_box": (box.left + 0.5, box.top + 0.5, box.side, box.side),
                }
        if values["classes"]:
            words += _likeliest(context)
    except ToreError as error:
        if context.exact:
            raise
        context.caveat(str(error))
    return Overlay(strokes, words=" · ".join(words), legend=legend, **glow)


def posed(context: Context) -> "PoseResult | None":
    toolbox, workspace, recording = context.toolbox, context.workspace, context.recording(models.HISTORY)
    version = recording, workspace.models.get("pose"), workspace.masks
    return context.slowly("pose", version, lambda t: models.pose(toolbox, workspace, recording).result(t))


def skeleton(joints: np.ndarray, confidence: np.ndarray, outline: bool = True) -> list[Stroke]:
    """Less certain joints are fainter. A dark outline keeps it readable over any image."""
    opacity = np.clip(0.3 + 1.4 * confidence, 0, 1)
    strokes = [Stroke(joints[list(bone)], "#000000", 4.5, 0.55) for bone in BONES if outline]
    for bone, side in zip(BONES, BONE_SIDES, strict=True):
        colour = SIDE_COLOURS[side] if outline or side != "centre" else "text"
        strokes.append(Stroke(joints[list(bone)], colour, 2.2, float(opacity[list(bone)].min())))
    for index, side in enumerate(SIDES):
        colour = SIDE_COLOURS[side] if outline or side != "centre" else "text"
        strokes.append(Stroke(joints[index : index + 1], colour, 0, float(opacity[index]), 3.2 if index else 5))
    return strokes


def _trails(context: Context) -> list[Stroke]:
    toolbox, workspace, recording = context.toolbox, context.workspace, context.recording(models.HISTORY)
    version = recording, workspace.models.get("pose"), workspace.masks
    tracks = context.slowly("trails", version, lambda t: models.pose(toolbox, workspace, recording).trail(t)[1])
    if tracks is None:
        return []
    return [
        Stroke(tracks[step : step + 2, joint, :2], SIDE_COLOURS[SIDES[joint]], 1.4, 0.9 * (step + 1) / len(tracks))
        for joint in _TRAILED
        for step in range(len(tracks) - 1)
    ]


def _true_joints(context: Context) -> np.ndarray | None:
    from tore_core.inference.joint_files import joints_beside, read_joints

    recording = context.source.recording

    def read() -> list:
        path = recording.source.path and joints_beside(recording.source.path)
        return [read_joints(path)] if path else []

    tracks = context.toolbox.tool(recording, "true joints", None, read)
    return tracks[0].at(context.t) if tracks else None


def _likeliest(context: Context) -> list[str]:
    toolbox, workspace, recording = context.toolbox, context.workspace, context.recording(models.HISTORY)
    version = recording, workspace.models.get("classify")
    odds = context.slowly("classify", version, lambda t: models.classification(toolbox, workspace, recording).at(t))
    if odds is None:
        return []
    if not any(odds.values()):
        return ["no events to classify"]
    best = max(odds, key=odds.__getitem__)
    return [f"{'class' if version[1] else 'digit'} {best}: {odds[best]:.0%}"]
