"""Mains lighting: lamps in view, and a room whose light flickers with them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Lamps:
    glow: np.ndarray  # H×W: the mean light of the lamps themselves
    glow_depth: float  # by what fraction of its mean that light swings either way
    room_depth: np.ndarray  # H×W: the same for everything else
    hertz: float

    def steady(self, image: np.ndarray) -> np.ndarray:
        """What an exposure of whole cycles shows."""
        return image + self.glow

    def at(self, image: np.ndarray, t: int) -> np.ndarray:
        wave = float(np.sin(2e-6 * np.pi * self.hertz * t))
        return image * (1 + self.room_depth * wave) + self.glow * (1 + self.glow_depth * wave)


def random_lamps(random: np.random.Generator, width: int, height: int, count: int, room_depth: float) -> Lamps:
    """`count` round or long lamps, in a room whose light swings by up to `room_depth`, more on one side."""
    y, x = np.mgrid[:height, :width].astype(np.float32)
    glow = np.zeros((height, width), np.float32)
    for _ in range(count):
        radius, stretch = random.uniform(1.5, 7), 1 if random.random() < 0.7 else random.uniform(1, 6)
        distance = np.hypot((x - random.uniform(0, width)) / stretch, y - random.uniform(0, height)) / radius
        glow += random.uniform(0.6, 2) / (1 + distance ** random.uniform(3, 8))
    away = np.hypot(x - random.uniform(0, width), y - random.uniform(0, height)) / max(width, height)
    room = room_depth * np.exp(-random.uniform(0, 1.5) * away)
    return Lamps(glow, random.uniform(0.3, 0.95), room, float(random.choice([100, 120])))
