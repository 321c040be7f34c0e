"""Carries boxes and joints between the sensor's pixels and those that filters leave."""

import numpy as np

from tore_core.filters.placement import Placement, Route
from tore_core.inference.skeleton import MIRRORED
from tore_core.recording.filtered import Filtered
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

_SIDES = np.array([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)])


def unfiltered(recording: Recording) -> Recording:
    while isinstance(recording, Filtered):
        recording = recording.parent
    return recording


def placement_of(recording: Recording) -> Placement:
    """From the sensor itself, so the reading options' flips and turns count too."""
    if isinstance(recording, Filtered):
        return placement_of(recording.parent).then(recording.parent, recording)
    return Placement((recording.width, recording.height))


def moved_boxes(route: Route, boxes: np.ndarray) -> np.ndarray:
    """N×4. They go by the middles of their sides, so one that a lens bends does not grow on the way back."""
    boxes = np.asarray(boxes, float).reshape(-1, 4)
    if not (route and len(boxes)):
        return boxes
    sides = boxes[:, None, :2] + _SIDES * boxes[:, None, 2:]
    sides = route.points(sides.reshape(-1, 2) - 0.5).reshape(sides.shape) + 0.5
    return np.hstack([sides.min(1), np.ptp(sides, axis=1)])


def clipped(boxes: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Their parts on a sensor, and which of them have one."""
    first, last = boxes[:, :2].clip(0, size), (boxes[:, :2] + boxes[:, 2:]).clip(0, size)
    return np.hstack([first, last - first]), (last - first > 1e-6).all(1)


def mirrors(route: Route) -> bool:
    return bool(np.linalg.det(route.matrix) < 0)


def moved_joints(route: Route, joints: np.ndarray) -> np.ndarray:
    """…×13×2 or wider. In a mirror image, a left hand is a right hand."""
    if not (route and len(joints)):
        return joints
    joints = joints[..., MIRRORED, :] if mirrors(route) else joints.copy()
    joints[..., :2] = route.points(joints[..., :2].reshape(-1, 2)).reshape(*joints.shape[:-1], 2)
    return joints
