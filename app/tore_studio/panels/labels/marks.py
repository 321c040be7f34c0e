"""How labels are drawn over a panel."""

import zlib
from functools import lru_cache

import numpy as np

from tore_core.inference.skeleton import BONES, JOINTS, SIDE_COLOURS, SIDES
from tore_core.labels.collection import Collection, joints_id, pose_array
from tore_core.labels.geometry import moved_boxes, moved_joints
from tore_core.labels.items import Joints, Rectangle, Segment, Track
from tore_studio.panels.content import Overlay, Stroke
from tore_studio.panels.context import PanelContext

NO_CLASS = "no class"
CORRECTED = "#ffffff"
NEAR = 25_000  # µs around a key in which its box is shown faintly, so that playback does not skip it

# No orange and no blue, which are ON and OFF.
_COLOURS = ("#4be38a", "#ff8ae0", "#b79bff", "#e3f05a", "#3fe0e0", "#ff6262", "#f2e6c9")
_GREY = "#c3c9d4"
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])


@lru_cache(8)
def class_colours(labels: Collection) -> dict[str, str]:
    """A name has the same colour in every recording, unless an older one there has taken it."""
    colours = {"": _GREY}
    for name in dict.fromkeys(each.name for each in labels.items.values() if isinstance(each, Segment | Track)):
        first = zlib.crc32(name.encode(errors="replace")) % len(_COLOURS)
        turn = _COLOURS[first:] + _COLOURS[:first]
        colours.setdefault(name, next((each for each in turn if each not in colours.values()), turn[0]))
    return colours


def title(track: Track) -> str:
    return f"{track.name or NO_CLASS} #{track.identity}"


def outline(box: np.ndarray) -> np.ndarray:
    """For a `Stroke`, whose pixels have their centres at whole numbers."""
    return box[:2] - 0.5 + _CORNERS * box[2:]


def shown_boxes(labels: Collection, t: int) -> dict[str, tuple[Rectangle, bool]]:
    """Each on the sensor, and whether it is there or only near."""
    shown = {}
    for id in labels.tracks_near(t, NEAR):
        track = labels.tracks[id]
        if (key := track.at(t)) is not None:
            shown[id] = key.box, True
        elif abs((nearest := track.nearest(t)) - t) <= NEAR:
            shown[id] = track.keys[nearest].box, False
    return shown


def overlay(context: PanelContext) -> Overlay | None:
    opened, t = context.source.labels, context.t
    if not (labels := opened.all).items:
        return None
    placement, colours, shown = opened.placement(context.placement), class_colours(labels), shown_boxes(labels, t)
    boxes = moved_boxes(placement.from_sensor, np.array([box for box, _ in shown.values()]))
    strokes, tags = [], []
    for (id, (_, there)), box in zip(shown.items(), boxes, strict=True):
        track = labels.tracks[id]
        if (there or not context.exact) and (box[:2] < placement.size).all() and (box[:2] + box[2:] > 0).all():
            strokes += [Stroke(outline(box), "#000000", 3.2, 0.5)] * there
            strokes.append(Stroke(outline(box), colours[track.name], 1.6, 1 if there else 0.4))
            tags += [(box[0], box[1], title(track), colours[track.name])] * there
    names = dict.fromkeys(each.name for each in labels.segments.values() if each.start <= t <= each.end)
    drawn = Overlay(strokes, tags=tags, legend=[(colours[name], name or NO_CLASS) for name in names])
    if pose := labels.poses.get(joints_id(t)):
        drawn += _corrected(pose, context)
    return drawn if drawn.strokes or drawn.legend else None


def _corrected(pose: Joints, context: PanelContext) -> Overlay:
    """The joints that were moved have a ring."""
    joints = pose_array(pose)
    joints[:, 2] = [name in pose.corrected for name in JOINTS]
    joints = moved_joints(context.source.labels.placement(context.placement).from_sensor, joints)
    strokes = [
        Stroke(joints[list(bone), :2], colour, width)
        for colour, width in (("#000000", 4), (CORRECTED, 1.8))
        for bone in BONES
    ]
    strokes.append(Stroke(joints[joints[:, 2] > 0, :2], CORRECTED, 0, dot=5.2))
    strokes += [
        Stroke(joints[index : index + 1, :2], SIDE_COLOURS[side], 0, dot=3.2) for index, side in enumerate(SIDES)
    ]
    return Overlay(strokes, legend=[(CORRECTED, "corrected")])
