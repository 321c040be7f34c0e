"""Random scenes before a still camera: things that move across a photograph, and sparks in the dark."""

import numpy as np
from PIL import Image

from tore_core.simulate.photos import KNOTS, Look, photo_object, photo_texture, staged, wander
from tore_core.simulate.scene import Scene


def still_scene(
    photos: list[Image.Image], random: np.random.Generator, width: int, height: int, duration: int, travel: float
) -> tuple[Scene, np.ndarray]:
    """Objects move about `travel` pixels in `duration` µs. The camera may tremble by a pixel or so."""
    size = max(width, height)
    backdrop = photo_texture(photos, random, size * random.uniform(1.1, 3)) ** random.choice([0.3, 1, 1])
    tremor = wander(random, 100, 12, size)
    tremor *= (random.random() < 0.35) * random.uniform(0.2, 1.2) ** 2 / np.abs(tremor[:, :2]).max()
    paths = [np.array([width / 2, height / 2, 0, 0]) + tremor]
    looks: list[Look] = [((backdrop * np.exp(random.uniform(-2, 0))).astype(np.float32), None)]
    together = random.random() < 0.45  # or things that move as one would always mean a moving camera
    course = wander(random, travel, 50, size) * [1, random.uniform(0, 1), 1, 0]
    for _ in range(random.integers(1, 6) if random.random() < 0.9 else 0):
        own = course if together else wander(random, travel * random.uniform(0.3, 1), 25, size)
        look = photo_object(photos, random, round(size * random.uniform(0.2, 0.6 if together else 0.85) ** 2) + 8)
        place = np.array([*random.uniform(0.1, 0.9, 2) * (width, height), random.uniform(0, np.pi), 0])
        apart = np.array([*random.normal(0, 1, 2) * max(look[0].shape), 0, 0])
        for copy in range(random.integers(1, 4) if together else 1):
            looks.append(look)
            paths.append(place + copy * apart + tremor + own)
    return staged(width, height, duration, paths, looks)


def spark_scene(
    photos: list[Image.Image], random: np.random.Generator, width: int, height: int, duration: int, travel: float
) -> tuple[Scene, np.ndarray]:
    """Small bright things fly up to `travel` pixels in `duration` µs, on curves, across a nearly black backdrop."""
    backdrop = (photo_texture(photos, random, max(width, height) * 1.5) + 0.02) ** random.uniform(0, 0.7) ** 2
    paths = [np.tile([width / 2, height / 2, 0, 0], (KNOTS, 1))]
    looks: list[Look] = [((backdrop * np.exp(random.uniform(-6.5, -3.5))).astype(np.float32), None)]
    heading, scatter, largest = random.uniform(0, 2 * np.pi), random.uniform(0.1, 2), random.uniform(1, 2.3) ** 2
    for _ in range(random.integers(3, 30)):
        radius = random.uniform(0.7, largest)
        reach = np.arange(-int(2 * radius) - 2, int(2 * radius) + 3) / radius
        alpha = np.exp(-(np.hypot(*np.ix_(reach, reach)) ** random.uniform(2, 4))).astype(np.float32)
        looks.append((np.full_like(alpha, np.exp(random.uniform(-2, 0.7))), alpha))
        angle, phase = random.normal(heading, scatter), np.linspace(0, 1, KNOTS)[:, None] - random.random()
        flight = phase * [np.cos(angle), np.sin(angle)] + phase**2 * random.normal(0, 0.2, 2)
        path = random.random(2) * (width, height) + flight * travel * random.uniform(0.25, 1)
        paths.append(np.pad(path, ((0, 0), (0, 2))))
    return staged(width, height, duration, paths, looks)
