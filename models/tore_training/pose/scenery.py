"""What lies behind and before the people of a simulated scene."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tore_core.simulate import demo
from tore_core.simulate.photos import photo_object, photo_texture
from tore_core.simulate.scene import Layer, Scene, Sprite
from tore_training.pose.shots import Shot, between

_SQUARE_STEP = 20_000


def passing(random: np.random.Generator, photos: list[Image.Image], shot: Shot) -> list[Layer]:
    """A backdrop and things before it, which follow the shot's drift and may loom as the camera goes forward."""
    assert shot.drift is not None
    if random.random() < 0.06:
        return [_square(random)]
    size, drift = np.array([shot.width, shot.height]), shot.drift
    looming = random.normal(0, 0.5) * np.abs(np.diff(drift, axis=0)).sum() / size.max() * (random.random() < 0.5)

    def sprite(texture: np.ndarray, alpha: np.ndarray | None, place: np.ndarray, nearness: float) -> Layer:
        tilt = random.normal(0, 0.06)

        def motion(t: int) -> tuple[float, ...]:
            zoom = np.exp(looming * nearness * (t / shot.times[-1] - 0.5))
            return *(size / 2 + place * zoom + nearness * drift[shot.times.searchsorted(t)]), tilt, zoom

        return Sprite(texture, motion, alpha)

    texture = photo_texture(photos, random, size.max() * random.uniform(0.9, 2.2))
    if random.random() < 0.45:
        texture = _cluttered(random, texture)
    far = 1 if random.random() < 0.5 else random.uniform(0.4, 1.5)
    layers = [sprite(texture, None, random.uniform(-0.2, 0.2, 2) * size, far)]
    for _ in range(random.choice([0, 0, 1, 2])):
        look = photo_object(photos, random, round(size.max() * random.uniform(0.2, 0.7)) + 8)
        layers.append(sprite(*look, random.uniform(-0.5, 0.5, 2) * size, random.uniform(0.7, 1.3)))
    return layers


def furniture(random: np.random.Generator, photos: list[Image.Image], shot: Shot) -> Layer:
    """Something low that stands before the first person and hides part of their legs."""
    joints = shot.joints(len(shot.times) // 2)[0]
    tall = float(np.clip(np.ptp(joints[:, 1]), 30, 200))
    texture, alpha = photo_object(photos, random, round(tall * random.uniform(0.4, 0.8)))
    place = joints[11:].mean(0) + random.normal(0, [0.15 * tall, 0.05 * tall])
    drift = np.zeros((len(shot.times), 2)) if shot.drift is None else shot.drift
    return Sprite(texture, lambda t: (*(place + drift[shot.times.searchsorted(t)]), 0, 1), alpha)


def _cluttered(random: np.random.Generator, texture: np.ndarray) -> np.ndarray:
    """With the poles, frames, railings and leaves of streets and rooms, which the photographs seldom show."""
    height, width = texture.shape
    picture = Image.fromarray((255 * np.sqrt(texture) * random.uniform(0.3, 1)).astype(np.uint8))
    draw = ImageDraw.Draw(picture)
    for kind in random.integers(4, size=random.integers(3, 12)):
        x, y = random.random(2) * (width, height)
        tall, shade = between(random, 20, height), int(random.integers(10, 255))
        wide, line = tall * between(random, 0.15, 1.2), int(between(random, 1, 9))
        if kind == 0:
            draw.line((x, y - tall / 2, x + random.normal(0, 0.06 * tall), y + tall / 2), shade, 2 * line)
        elif kind == 1:
            draw.rectangle((x, y - tall / 2, x + wide, y + tall / 2), None, shade, line)
        elif kind == 2:
            for across in x + np.arange(random.integers(2, 9)) * line * random.uniform(2.5, 5):
                draw.line((across, y, across, y + tall / 2), shade, line)
        else:
            for u, v, leaf in random.normal((x, y, shade), (wide / 2, tall / 4, 50), (60, 3)).tolist():
                draw.ellipse((u, v, u + line + 2, v + line / 2 + 2), min(max(int(leaf), 0), 255))
    return np.square(np.asarray(picture.filter(ImageFilter.BoxBlur(random.uniform(0.2, 0.8))), np.float32) / 255)


@cache
def _square_frames() -> np.ndarray:
    scene = Scene(demo.WIDTH, demo.HEIGHT, demo.layers()[:-1])
    return np.array([scene.render(t) for t in range(0, demo.DURATION, _SQUARE_STEP)])


def _square(random: np.random.Generator) -> Layer:
    """Part of the demo without its person."""
    frames, first, corner = _square_frames(), random.integers(100), random.random(2)

    def layer(image: np.ndarray, t: int) -> None:
        last = len(frames) - 1
        whole = frames[last - abs(last - (first + round(t / _SQUARE_STEP)) % (2 * last))]
        top, left = (corner * np.maximum(np.subtract(whole.shape, image.shape), 0)).astype(int)
        part = whole[top : top + image.shape[0], left : left + image.shape[1]]
        image[: part.shape[0], : part.shape[1]] = part

    return layer
