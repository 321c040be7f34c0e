"""What the lifting network gets: 2D tracks from any number of cameras, in a form that depends on none of them."""

from typing import NamedTuple

import numpy as np

from tore_core.inference.cameras import axes
from tore_core.inference.skeleton import JOINTS, USUAL_BONES, bone_lengths
from tore_core.tasks.pose.triangulation import matched_sides, triangulate

REACH = 13  # frames on either side of the one that is lifted
CHANNELS = 10 * len(JOINTS) + 1
_GUESSED = 0.01  # the confidence of a joint that is copied from another frame
_UPPER = np.triu_indices(3)
_FLAT_SHARE = 0.85  # of a skeleton's length that one view usually shows


class Lifting(NamedTuple):
    """The network's space is in metres for a person 1.7 m tall, along the first camera's right, forward and up."""

    input: np.ndarray  # 131×T: each joint's rough place (39), its information (78), its rays' miss (13); 1 for one view
    to_world: np.ndarray  # 3×3
    origin: np.ndarray

    def world(self, points: np.ndarray) -> np.ndarray:
        return points @ self.to_world + self.origin

    def local(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) @ np.linalg.inv(self.to_world)


def prepare(tracks: np.ndarray, cameras: np.ndarray | None) -> Lifting:
    """`tracks` is V×T×13×3, and every view shows somebody at some time. With no `cameras` there is one view."""
    tracks = matched_sides(np.array([_filled(track) for track in tracks]), cameras)
    if cameras is None:
        x, y, confidence = np.moveaxis(tracks[0], -1, 0)
        points, miss, turn = np.stack([x, 0 * x, -y], -1), 0 * x, np.eye(3)
        information = confidence[..., None, None] * np.diag([1, 0, 1])
    else:
        points, information, miss = triangulate(tracks, cameras)
        ahead = np.sign(np.median(points @ cameras[0, 2, :3] + cameras[0, 2, 3])) or 1  # a matrix may have either sign
        turn = axes(cameras[0] * ahead)
    usual = USUAL_BONES.sum() / 1000 * (_FLAT_SHARE if cameras is None else 1)
    size = (np.median(bone_lengths(points).sum(-1)) + 1e-9) / usual
    origin = np.median(points, (0, 1))
    columns = (
        ((points - origin) @ turn.T / size).clip(-8, 8),
        (turn @ information @ turn.T)[..., *_UPPER],
        np.minimum(miss / size, 0.5),
        np.full(len(points), cameras is None),
    )
    features = np.hstack([column.reshape(len(points), -1) for column in columns], dtype=np.float32)
    return Lifting(features.T, 1000 * turn if cameras is None else size * turn, origin)


def _filled(track: np.ndarray) -> np.ndarray:
    """A frame with nobody takes the joints of the nearest frame that has them."""
    seen = track[..., 2].any(1)
    known = np.flatnonzero(seen)
    filled = track[known[np.abs(known - np.arange(len(track))[:, None]).argmin(1)]]
    filled[~seen, :, 2] = _GUESSED
    return filled
