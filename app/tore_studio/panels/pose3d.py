"""3D skeletons on a floor grid."""

import numpy as np

from tore_core.inference.results import Skeleton
from tore_core.inference.skeleton import FEET, HEAD, HIPS, midpoint, person_colour
from tore_core.pipeline.evaluation import Evaluation
from tore_core.tasks.pose.pose3d import METHOD
from tore_core.tasks.pose.settings import PEOPLE
from tore_studio.document.workspace import Orbit
from tore_studio.panels import ticks
from tore_studio.panels.content import RUNNING, Axis, Content, Scene
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import Kind
from tore_studio.panels.marks import SIDES_LEGEND, skeleton

_SIDE, _HEIGHT = 2000, 2200  # of the box, in millimetres
_FLOOR_STEP = 500  # the box follows a walking person in steps, so the grid shows their movement
_APART, _MARGIN = (
    1100,
    1000,
)  # between people whom one camera sees, and the room that the box leaves around the outermost


def build(context: PanelContext, evaluation: Evaluation) -> Content:
    if (result := evaluation.value) is None:
        return RUNNING
    people = _standing(result, evaluation.node.knows_floor)
    hips = np.array([midpoint(each, HIPS)[:2] for each in people.values()] or [np.zeros(2)])
    centre = np.round((hips.min(0) + hips.max(0)) / 2 / _FLOOR_STEP) * _FLOOR_STEP
    side = _SIDE + _MARGIN * np.ceil(np.ptp(hips, axis=0).max() / _MARGIN)
    left, far = centre[0] - side / 2, centre[1] + side / 2
    strokes, texts = [], []
    for number, joints in people.items():
        placed = np.column_stack([(joints[:, 0] - left) / side, joints[:, 2] / _HEIGHT, (far - joints[:, 1]) / side])
        strokes += skeleton(placed, joints[:, 3], outline=False)
        texts += [(placed[HEAD], str(number), person_colour(number))] * (result.people is not None)
    views = "one camera, relative to the hips" if result.relative else f"{len(evaluation.node.poses)} cameras"
    return Scene(
        size=(1, _HEIGHT / side, 1),
        axes=(_metres("X", left, left + side), _metres("Z", 0, _HEIGHT), _metres("Y", far, far - side)),
        view=Orbit(-25, 14),
        strokes=strokes,
        texts=texts,
        legend=SIDES_LEGEND,
        tensor=result.joints,
        caption=views if result.found else "nobody seen",
    )


def _standing(result: Skeleton, knows_floor: bool) -> dict[int, np.ndarray]:
    """With no known floor, the lower foot is on it. One camera cannot place people, so they are put in a row."""
    people = {number: joints.astype(float) for number, joints in result.everybody.items()}
    for joints in () if knows_floor else people.values():
        joints[:, 2] -= joints[FEET, 2].min()
    if result.relative:
        across = {number: joints[:, 0].mean() for number, joints in result.views[0].items()}
        for place, number in enumerate(sorted(people, key=lambda number: across.get(number, np.inf))):
            people[number][:, 0] += _APART * (place - (len(people) - 1) / 2)
    return people


def _metres(name: str, start: float, end: float) -> Axis:
    return Axis(f"{name} (m)", ticks.linear(start, end, lambda mm: f"{mm / 1000:g}".replace("-", "−")))


KIND = Kind(
    "pose3d",
    "3D pose",
    "Skeletons lifted from one to four cameras.",
    lambda context: [context.lift()],
    build,
    options=(METHOD, PEOPLE),
    spatial=True,
)
