"""What a simulated scene shows: who is in it, what they do, and where the camera is."""

from dataclasses import dataclass, replace

import numpy as np

from tore_core.inference.cameras import looking_at, project
from tore_core.inference.skeleton import HEAD, HIPS
from tore_core.simulate.body import turned
from tore_core.simulate.photos import KNOTS, wander
from tore_training.pose.motions import Mocap, contraption, exercise, halted, sitting, waving

# How often each kind of scene is filmed.
KINDS = {
    "moving": 0.1,
    "walking": 0.1,
    "to and fro": 0.03,
    "exercising": 0.18,
    "waving": 0.07,
    "sitting": 0.1,
    "near": 0.04,
    "crossing": 0.04,
    "moving camera": 0.14,
    "nobody": 0.2,
}
_FRONT, _PROFILE, _BACK = 0, np.pi / 2, np.pi
_NEAREST = 500  # mm from the camera


@dataclass(frozen=True)
class Shot:
    """Bodies (N×T×21×3, where N may be 0) at `times`, and the camera that sees them."""

    times: np.ndarray
    bodies: np.ndarray
    camera: np.ndarray
    width: int
    height: int
    drift: np.ndarray | None = None  # T×2: the pixels by which a moving camera shifts the picture
    human: bool = True

    def joints(self, index: int) -> np.ndarray:
        """N×13×2, in pixels."""
        return project(self.camera, self.bodies[:, index, :13]) + (0 if self.drift is None else self.drift[index])

    def depths(self, index: int | slice) -> np.ndarray:
        """Of each body's joints, in millimetres."""
        return self.bodies[:, index, :13] @ self.camera[2, :3] + self.camera[2, 3]


def between(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def random_shot(random: np.random.Generator, mocap: Mocap, kind: str) -> Shot:
    if kind == "nobody":
        return _nobody(random, mocap)
    while True:
        shot = _people(random, mocap, kind)
        if shot.depths(slice(None)).min() > _NEAREST:
            return shot


def frame(
    random: np.random.Generator,
    times: np.ndarray,
    bodies: np.ndarray,
    tall: float,
    room: float = 1.3,
    furthest: float = 9000,
) -> Shot:
    """A view along y in which a standing person is `tall` pixels high. It reaches `room` heights from its middle."""
    rise = random.normal(0.1, 0.13) if random.random() < 0.93 else random.uniform(-0.2, 0.65)
    distance, target = between(random, 2400, furthest), bodies[0, :, :13].mean((0, 1))
    position = target + distance * np.array([0, -1, np.tan(rise)])
    focal, roll = tall * distance / np.cos(rise) / 1700, random.normal(0, 0.04)
    pixels = project(looking_at(position, target, focal, (0, 0), roll), bodies[:, :, :13]).reshape(-1, 2)
    margins = random.uniform(0.05, 0.5 if tall < 90 else 0.2, (2, 2)) * tall + [0.2 * tall, 0.05 * tall]
    low = np.maximum(pixels.min(0) - margins[0], -room * tall)
    high = np.minimum(pixels.max(0) + margins[1], room * tall)
    width, height = np.maximum(high - low, 48).astype(int).tolist()
    return Shot(times, bodies, looking_at(position, target, focal, -low, roll), width, height)


def _people(random: np.random.Generator, mocap: Mocap, kind: str) -> Shot:
    size = random.random()
    tall = between(random, 36, 85) if size < 0.78 else between(random, 85, 130 if size < 0.94 else 200)
    seconds = _seconds(random, random.uniform(0.9, 2) if random.random() < 0.85 else random.uniform(2, 4))
    count, moves = 1, random.random() < 0.13
    if kind == "sitting":
        tall, seconds = min(tall, between(random, 45, 130)), np.arange(0, random.uniform(2, 5), 1 / 25)
    elif kind == "waving":
        tall, seconds = min(tall, 110), np.arange(0, random.uniform(1.2, 3), 1 / 25)
    elif kind == "to and fro":  # the trail that they leave is of another size than they are
        tall, seconds = between(random, 50, 95), np.arange(0, random.uniform(2.5, 4.5), 1 / 25)
    elif kind == "near":
        tall, seconds = between(random, 110, 240), np.arange(0, random.uniform(0.6, 1.6), 1 / 30)
    elif kind == "crossing":
        tall, count = min(tall, 100), random.choice([2, 2, 3])
    elif kind == "moving camera":
        count, moves = random.choice([1, 1, 2, 3]), True
        tall = between(random, 55, 200 if count == 1 else 150)
        brief = random.random() < 0.65  # were all brief, a long trail of background would mean nobody
        seconds = (
            np.arange(random.integers(7, 18)) / random.uniform(35, 80) if brief else np.arange(0, seconds[-1], 1 / 25)
        )
    motions = [_motion(random, mocap, seconds, kind) for _ in range(count)]
    frames = min(map(len, motions))
    bodies, times = np.array([each[:frames] for each in motions]), np.rint(seconds[:frames] * 1e6).astype(np.int64)
    for body in bodies[1:]:
        body += [random.choice([-1, 1]) * random.uniform(200, 1500), random.choice([-0.5, 1, 2]) * 900, 0]
    shot = frame(random, times, bodies, tall, 1.3 if tall < 120 else 0.8, 4000 if kind == "to and fro" else 9000)
    if kind == "near" or random.random() < 0.09:
        shot = _cut(random, shot, kind == "near")
    if moves:
        return _drifting(random, shot, between(random, 15, 200) if seconds[-1] < 0.55 else between(random, 2, 60))
    return shot


def _seconds(random: np.random.Generator, duration: float) -> np.ndarray:
    return np.arange(0, duration, 1 / random.choice([25, 25, 25, 30, 40, 60] if duration < 2 else [25]))


def _motion(random: np.random.Generator, mocap: Mocap, seconds: np.ndarray, kind: str) -> np.ndarray:
    """Turned as people are seen: the weights are for the front, the profile, the back and any side."""
    if kind in ("near", "crossing", "moving camera"):
        odds = (0.45, 0.2, 0.25, 0.1, 0) if kind == "near" else (0.25, 0.5, 0.05, 0.05, 0.15)
        kind = random.choice(["moving", "walking", "waving", "sitting", "exercising"], p=odds)
    if kind in ("moving", "walking", "exercising") and seconds[-1] > 1.5 and random.random() < 0.25:
        seconds = halted(random, seconds)
    if kind == "walking":
        points, weights = mocap.excerpt(random, seconds, walking=True), (0.3, 0.35, 0.13, 0.22)
    elif kind == "to and fro":
        points, weights = mocap.excerpt(random, seconds, walking=True), (0.45, 0, 0.55, 0)
    elif kind == "moving":
        points, weights = mocap.excerpt(random, seconds), (0.55, 0.15, 0.03, 0.27)
    elif kind == "sitting":
        points, weights = sitting(random, seconds), (0.2, 0.58, 0, 0.22)
    elif kind == "waving":
        points, weights = waving(random, seconds), (0.92, 0.03, 0, 0.05)
    else:
        points, weights = exercise(random, seconds), (0.88, 0.07, 0, 0.05)
    bearing = random.choice([_FRONT, _PROFILE, _BACK, random.uniform(0, np.pi)], p=weights)
    return turned(points, random.choice([-1, 1]) * bearing + random.normal(0, random.choice([0.12, 0.45])))


def _cut(random: np.random.Generator, shot: Shot, near: bool) -> Shot:
    """With an edge of the sensor moved in across the first person: if `near`, the lower one to the waist or thighs."""
    joints = shot.joints(len(shot.times) // 2)[0]
    edges = np.array([[0.0, 0.0], [shot.width, shot.height]])
    if near:
        trunk = joints[HIPS, 1].mean() - joints[HEAD, 1]
        edges[1, 1] = joints[HEAD, 1] + abs(trunk) * random.uniform(0.7, 1.8)
    if not near or random.random() < 0.3:
        side, axis = random.integers(2, size=2)
        share = random.uniform(-0.05, 0.55 if axis == 0 else 0.4 if side else 0.16)
        low, high = joints[:, axis].min(), joints[:, axis].max()
        edges[side, axis] = high - share * (high - low) if side else low + share * (high - low)
    return _window(shot, edges)


def _window(shot: Shot, edges: np.ndarray) -> Shot:
    width, height = np.clip(edges[1] - edges[0], 48, 320).astype(int).tolist()
    shift = np.array([[1, 0, -edges[0, 0]], [0, 1, -edges[0, 1]], [0, 0, 1]])
    return replace(shot, camera=shift @ shot.camera, width=width, height=height)


def _drifting(random: np.random.Generator, shot: Shot, speed: float) -> Shot:
    """`speed` is in pixels a second."""
    path = wander(random, speed * shot.times[-1] / 1e6, 20, max(shot.width, shot.height))
    knots = shot.times / shot.times[-1] * (KNOTS - 1)
    return replace(shot, drift=np.column_stack([np.interp(knots, np.arange(KNOTS), path[:, axis]) for axis in (0, 1)]))


def _nobody(random: np.random.Generator, mocap: Mocap) -> Shot:
    """An empty stage, a contraption, or legs alone, which are too little to hang a skeleton on."""
    kind, seconds = random.random(), _seconds(random, between(random, 0.2, 2.5))
    if kind < 0.32:
        legs = kind < 0.18
        body = _motion(random, mocap, seconds, "moving") if legs else contraption(random, seconds)
        body = turned(body, random.uniform(0, 2 * np.pi))
        times = np.rint(seconds[: len(body)] * 1e6).astype(np.int64)
        shot = frame(random, times, body[None], between(random, 110, 200) if legs else between(random, 50, 140), 0.8)
        if legs:
            waist = shot.joints(len(times) // 2)[0, HIPS, 1].mean() - random.uniform(-0.05, 0.12) * shot.height
            return _window(shot, np.array([[0, waist], [shot.width, shot.height]]))
        shot = replace(shot, human=False)
    else:
        width, height = (np.array([1.2, 1]) * between(random, 70, 220) * random.uniform(0.8, 1.1, 2)).astype(int)
        times = np.rint(seconds * 1e6).astype(np.int64)
        times = times[:: 1 + len(times) * width // 4000]  # large stages get few renderings, which keeps them cheap
        shot = Shot(times, np.empty((0, len(times), 21, 3)), np.eye(3, 4), int(width), int(height))
    if random.random() < (0.2 if len(shot.bodies) else 0.7):
        fastest = 4e6 / shot.times[1]
        return _drifting(random, shot, between(random, 0.3 if random.random() < 0.2 else fastest / 20, fastest))
    return shot
