"""The demo's person, who walks up, waves, and does jumping jacks."""

from collections.abc import Callable
from math import cos, pi, sin

import numpy as np

from tore_core.inference.cameras import looking_at
from tore_core.simulate.body import Limb, posture, turned
from tore_core.simulate.outfit import Cloth, Outfit
from tore_core.simulate.person import Person
from tore_core.simulate.scene import Layer

CAMERA = looking_at((0, -6000, 1100), (0, 0, 0), 490, (170, 242))
_OUTFIT = Outfit(skin=Cloth(0.5), top=Cloth(0.04, 0.2, 70, 120), front=Cloth(0.8), trousers=Cloth(0.025, 0.2, 110, 50))


def routine(t: int) -> np.ndarray:
    """The body's points (21×3) at a time in microseconds."""
    seconds = t / 1e6
    walking = 1 - _ease(seconds, 0.9, 1.3)
    waving = _ease(seconds, 0.9, 1.4) - _ease(seconds, 2.0, 2.4)
    jumping = _ease(seconds, 2.1, 2.5)
    stride, jack = 2 * pi * 0.95 * seconds, 2 * pi * (seconds - 2.25) / 0.95
    spread, hop = jumping * (1 - cos(jack)) / 2, -jumping * cos(2 * jack)
    crouch = 0.04 + 0.3 * max(-hop, 0)
    arms, legs = [], []
    for side in (-1, 1):
        swing, wave = walking * side * sin(stride), waving * (side > 0)
        arms.append(
            Limb(
                0.16 + 1.7 * wave + 2.3 * spread,
                -0.4 * swing,
                wave * (0.85 + 0.5 * sin(11 * seconds)) + 0.35 * spread,
                0.3 * (1 - wave) * (1 - spread),
            )
        )
        lift = walking * max(side * cos(stride), 0) ** 2
        legs.append(Limb(0.02 + 0.3 * spread, crouch + 0.33 * swing + 0.2 * lift, 0, -1.9 * crouch - 0.9 * lift))
    points = posture((arms[0], arms[1]), (legs[0], legs[1]), -0.06 * waving, 0.4 * crouch)
    behind = 1100 * (1 - min(seconds / 1.3, 1)) ** 1.4
    return turned(points, 0.5 * walking) + np.array([-0.5 * behind, 0.85 * behind, 110 * max(hop, 0)])


def _ease(seconds: float, start: float, end: float) -> float:
    share = min(max((seconds - start) / (end - start), 0), 1)
    return share * share * (3 - 2 * share)


def walker(sway: Callable[[int], tuple[float, float]]) -> Layer:
    """`sway` is how far the camera has moved the picture at a time."""
    person = Person(routine, CAMERA, _OUTFIT)

    def layer(image: np.ndarray, t: int) -> None:
        shapes = person.shapes(routine(t))
        shapes[:, [0, 1, 4, 5]] += sway(t) * 2
        person.paint(image, shapes)

    return layer
