"""A body of 21 points, in millimetres with z up. At rest it faces −y, so its right is −x.

The first 13 points are the joints of `inference.skeleton`.
"""

from dataclasses import dataclass

import numpy as np

PELVIS, SPINE, NECK, CROWN = 13, 14, 15, 16
TOES, FINGERS = (17, 18), (19, 20)
PARENTS = np.array([15, 14, 14, 1, 2, 13, 13, 3, 4, 5, 6, 9, 10, 13, 13, 14, 0, 11, 12, 7, 8])
# From each point's parent, for a person 1.7 m tall.
LENGTHS = np.array(
    [178, 246, 246, 285, 285, 135, 135, 245, 245, 415, 415, 410, 410, 0, 240, 215, 50, 140, 140, 125, 125]
)
LEGS = slice(9, 13)
_PARENTS_FIRST = (14, 15, 0, 16, 1, 2, 3, 4, 7, 8, 19, 20, 5, 6, 9, 10, 11, 12, 17, 18)
_ANKLE_HEIGHT = 80
Angle = float | np.ndarray


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


def assemble(directions: np.ndarray, pelvis: np.ndarray, lengths: np.ndarray = LENGTHS) -> np.ndarray:
    """Points (…×21×3) from the direction in which each lies from its parent."""
    points = unit(directions) * lengths[:, None]
    points[..., PELVIS, :] = pelvis
    for point in _PARENTS_FIRST:
        points[..., point, :] += points[..., PARENTS[point], :]
    return points


def turned(points: np.ndarray, angle: Angle) -> np.ndarray:
    """Points (…×N×3) turned about the z axis, anticlockwise from above."""
    cosine, sine = np.cos(angle)[..., None], np.sin(angle)[..., None]
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([cosine * x - sine * y, sine * x + cosine * y, z], -1)


@dataclass(frozen=True)
class Limb:
    """Radians from hanging straight down: `out` to the side, `forward`, and what the lower half adds to each."""

    out: Angle = 0.0
    forward: Angle = 0.0
    bend_out: Angle = 0.0
    bend_forward: Angle = 0.0

    def directions(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        lower = _swung(side * (self.out + self.bend_out), self.forward + self.bend_forward)
        return _swung(side * self.out, self.forward), lower


def _swung(out: Angle, forward: Angle) -> np.ndarray:
    out, forward = np.broadcast_arrays(out, forward)
    return np.stack([np.sin(out) * np.cos(forward), -np.sin(forward), -np.cos(out) * np.cos(forward)], -1)


def posture(
    arms: tuple[Limb, Limb], legs: tuple[Limb, Limb], lean: Angle, stoop: Angle, lengths: np.ndarray = LENGTHS
) -> np.ndarray:
    """Points above the origin, with the lower foot on the floor. Pairs are right, then left; `lean` is to the left."""
    up = -_swung(-lean, -stoop)
    across = unit(np.cross([0, 1, 0], up))
    directions = np.zeros((*up.shape[:-1], len(PARENTS), 3))
    directions[..., [SPINE, NECK, 0, CROWN], :] = up[..., None, :]
    for index, side in enumerate((-1, 1)):
        directions[..., 1 + index, :] = up * 0.98 + side * across
        directions[..., 5 + index, :] = side * 0.68, -0.1, -0.73
        directions[..., 3 + index, :], directions[..., 7 + index, :] = arms[index].directions(side)
        directions[..., 9 + index, :], directions[..., 11 + index, :] = legs[index].directions(side)
        directions[..., FINGERS[index], :] = directions[..., 7 + index, :]
        directions[..., TOES[index], :] = directions[..., 11 + index, :] * 0.4 + (side * 0.25, -1, 0)
    points = assemble(directions, np.zeros(3), lengths)
    points[..., 2] += _ANKLE_HEIGHT - points[..., 11:13, 2].min(-1, keepdims=True)
    return points
