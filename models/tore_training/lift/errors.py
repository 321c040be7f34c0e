"""The 2D model's own mistakes on simulated people, kept so that they can be laid over other motion."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from tore_core.inference.cameras import project
from tore_core.inference.skeleton import MIRRORED, bone_lengths
from tore_core.simulate.body import turned
from tore_core.tasks.pose.pose2d import GRID, Pose
from tore_training.pose.filming import film
from tore_training.pose.motions import Mocap, exercise
from tore_training.pose.shots import between, frame

FRAMES = 56
_WARM_UP = 8  # frames before the volume has anything in it


@dataclass(frozen=True)
class Mistakes:
    errors: np.ndarray  # T×13×3: x and y in skeleton lengths, and confidence; NaN and 0 where nobody was found
    swapped: np.ndarray  # T: left and right were the wrong way round
    facing: float

    @classmethod
    def of(cls, found: np.ndarray, true: np.ndarray) -> "Mistakes":
        straight, crossed = (np.linalg.norm(found[..., :2] - each, axis=2).sum(1) for each in (true, true[:, MIRRORED]))
        errors = found.copy()
        errors[..., :2] = (found[..., :2] - _sided(true, crossed < straight)) / _size(true)
        return cls(errors, crossed < straight, facing(true))

    def on(self, true: np.ndarray, strength: float, mirror: bool) -> np.ndarray:
        """What the 2D model might make of the joints `true` (T×13×2)."""
        track = self.errors[:, MIRRORED] * [-1, 1, 1] if mirror else self.errors.copy()
        track[..., :2] = _sided(true, self.swapped) + track[..., :2] * _size(true) * strength
        return track


def facing(true: np.ndarray) -> float:
    """Above 0 for a person seen from the front, and below from behind."""
    return float((true[:, 2, 0] - true[:, 1, 0]).mean() / _size(true))


def _size(true: np.ndarray) -> float:
    return float(np.median(bone_lengths(true).sum(1)))


def _sided(joints: np.ndarray, swapped: np.ndarray) -> np.ndarray:
    return np.where(swapped[:, None, None], joints[:, MIRRORED], joints)


def motion(random: np.random.Generator, mocap: Mocap, seconds: np.ndarray) -> np.ndarray:
    """Points at all of `seconds`."""
    for _ in range(20 * (random.random() < 0.88)):
        if len(points := mocap.excerpt(random, seconds)) == len(seconds):
            return points
    return exercise(random, seconds)


def observe(
    random: np.random.Generator, mocap: Mocap, photos: list[Image.Image], model: Path | None
) -> Mistakes | None:
    """None if the person left the picture, or was hardly found."""
    times = np.arange(2 * (FRAMES + _WARM_UP)) * (GRID // 2)
    points = turned(motion(random, mocap, times / 1e6), random.normal(0, 1.0 if random.random() < 0.6 else 2.0))
    shot = frame(random, times, points[None], between(random, 80, 180))
    true = project(shot.camera, points[2 * _WARM_UP :: 2, :13])
    if ((true < 0) | (true > (shot.width, shot.height))).any(2).mean() > 0.03:
        return None
    pose = Pose(film(random, photos, shot, calm=True), model)
    found = np.array([pose.seen(t) for t in times[2 * _WARM_UP :: 2]])
    return Mistakes.of(found, true) if found[:, 0, 2].astype(bool).mean() > 0.5 else None
