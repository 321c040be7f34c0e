"""Pictures like the rooms that event cameras are used in: plain surfaces, straight edges and uneven light.

In photographs, texture drowns the weak, soft edges that set the brightness of a wall or a floor.
"""

import numpy as np
from PIL import Image

_SIDE = 384


def interior(photos: list[Image.Image], random: np.random.Generator) -> Image.Image:
    y, x = np.mgrid[:_SIDE, :_SIDE].astype(np.float32) / _SIDE

    def paint(width: int, height: int, texture: float) -> np.ndarray:
        """Log grey levels: a photograph, its contrast scaled by `texture`, on a gentle slope."""
        photo = photos[random.integers(len(photos))].resize((width, height), Image.Resampling.BILINEAR)
        levels = np.log(np.asarray(photo, np.float32) + 20)
        slope = random.normal(0, 0.2) * x[:height, :width] + random.normal(0, 0.2) * y[:height, :width]
        return texture * (levels - levels.mean()) + slope

    def beyond(softness: float) -> np.ndarray:
        """0 on one side of a line and 1 on the other. Most lines are nearly level or upright."""
        angle = random.integers(4) * np.pi / 2 + random.normal(0, 0.06 if random.random() < 0.7 else 1)
        distance = (x - 0.5) * np.cos(angle) + (y - 0.5) * np.sin(angle) - random.uniform(-0.35, 0.35)
        return 0.5 + 0.5 * np.tanh(distance / softness)

    picture = paint(_SIDE, _SIDE, random.uniform(0, 1) ** 2)
    for _ in range(random.integers(1, 4)):  # walls, floors and tables
        other = paint(_SIDE, _SIDE, random.uniform(0, 0.8) ** 3) + random.normal(0, 0.35)
        picture += beyond(0.002 * 10 ** random.random()) * (other - picture)
    for _ in range(random.integers(2, 10)):  # boxes, screens and posters
        width, height = (_SIDE * random.uniform(0.15, 0.7, 2) ** 2 + 4).astype(int)
        top, left = random.integers(0, (_SIDE - height, _SIDE - width))
        patch = paint(width, height, random.choice([0.05, 0.3, 0.8, 1.1])) + random.normal(-0.25, 0.4)
        cover = np.ones_like(patch)
        if random.random() < 0.3:
            radius = np.hypot(*np.ix_(np.linspace(-1, 1, height), np.linspace(-1, 1, width)))
            cover = ((1 - radius) * min(width, height) / 2).clip(0, 1)
        region = picture[top : top + height, left : left + width]
        region += cover * (patch - region)
    for _ in range(random.integers(0, 4)):  # light and shade
        picture += random.normal(0, 0.22) * beyond(random.uniform(0.02, 0.3))
    grey = 255 * np.exp(picture - np.percentile(picture, 99)) + random.random(picture.shape)
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8))
