"""The 13 joints of DHP19, which the TORE paper uses. Left and right are the person's own."""

import math
from typing import NamedTuple

import numpy as np

JOINTS = (
    "head",
    "shoulderR",
    "shoulderL",
    "elbowR",
    "elbowL",
    "hipR",
    "hipL",
    "handR",
    "handL",
    "kneeR",
    "kneeL",
    "footR",
    "footL",
)
SIDES = ("centre", *("right", "left") * 6)
SIDE_COLOURS = {"left": "#2ee6a8", "right": "#ff5ca8", "centre": "#e8ebf0"}
_PERSON_COLOURS = ("#d8f04d", "#b48cff", "#ff6262", "#4be38a", "#ff8ae0", "#e8ebf0")  # orange and blue are ON and OFF
BONES = (
    (0, 1),
    (0, 2),
    (1, 2),
    (1, 3),
    (2, 4),
    (3, 7),
    (4, 8),
    (1, 5),
    (2, 6),
    (5, 6),
    (5, 9),
    (6, 10),
    (9, 11),
    (10, 12),
)
BONE_SIDES = tuple(SIDES[a] if SIDES[a] == SIDES[b] else "centre" for a, b in BONES)
MIRRORED = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11]  # each joint's twin
HEAD, SHOULDERS, HIPS, FEET = 0, [1, 2], [5, 6], [11, 12]
CONFIDENT = 0.1
USUAL_BONES = np.array([270, 270, 355, 285, 285, 245, 245, 495, 495, 180, 415, 415, 410, 410])  # mm, at 1.7 m tall
_STARTS, _ENDS = np.array(BONES).T


class Box(NamedTuple):
    """A square by its centre, in pixels. A pixel's centre has whole coordinates."""

    x: float
    y: float
    side: float

    @property
    def left(self) -> float:
        return self.x - self.side / 2

    @property
    def top(self) -> float:
        return self.y - self.side / 2


def nobody(columns: int = 3) -> np.ndarray:
    """Joints with no place (NaN) and no confidence (0, in the last column)."""
    joints = np.full((len(JOINTS), columns), np.nan, np.float32)
    joints[:, -1] = 0
    return joints


def person_colour(number: int) -> str:
    return _PERSON_COLOURS[(number - 1) % len(_PERSON_COLOURS)]


def midpoint(joints: np.ndarray, pair: list[int]) -> np.ndarray:
    return (joints[..., pair[0], :] + joints[..., pair[1], :]) / 2


def sided_like(joints: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`joints`, with left and right exchanged if they then lie nearer to `places` (13×2)."""
    straight, crossed = (np.nansum(np.hypot(*(each[:, :2] - places).T)) for each in (joints, joints[MIRRORED]))
    return joints[MIRRORED] if crossed < straight else joints


def bone_lengths(joints: np.ndarray) -> np.ndarray:
    """…×14, from …×13×2 or …×13×3."""
    return np.linalg.norm(joints[..., _STARTS, :] - joints[..., _ENDS, :], axis=-1)


def box_around(joints: np.ndarray) -> Box:
    """The crop for a person at `joints` (13×2). The bones' lengths keep one who crouches from being magnified."""
    (left, top), (right, bottom) = np.fmin.reduce(joints).tolist(), np.fmax.reduce(joints).tolist()
    points = joints.tolist()  # it is called for every look, and NumPy is slow on so few
    length = sum(bone for a, b in BONES if (bone := math.dist(points[a], points[b])) == bone)
    return Box((left + right) / 2, (top + bottom) / 2, max(1.27 * max(right - left, bottom - top), 0.36 * length, 16.0))
