"""Random scenes made of photographs: a moving, pausing or still camera, and objects at other depths."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tore_core.errors import ReadError
from tore_core.simulate.scene import Layer, Scene, Sprite

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png")
KNOTS = 512  # poses along a track
Look = tuple[np.ndarray, np.ndarray | None]  # a sprite's texture and alpha


def load_photos(folder: Path) -> list[Image.Image]:
    """Every photograph in a folder, in grey and at most 640 pixels a side."""
    photos = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in PHOTO_SUFFIXES:
            try:
                with Image.open(path) as file:
                    photos.append(file.convert("L"))
            except OSError as error:
                raise ReadError(f"{path} cannot be read as a photograph: remove or replace it.") from error
            photos[-1].thumbnail((640, 640))
    return photos


@dataclass(frozen=True, eq=False)
class Track:
    """A `Motion` through poses spaced evenly over `duration` µs."""

    poses: np.ndarray
    duration: int

    def __call__(self, t: int) -> np.ndarray:
        place = min(max(t / self.duration, 0), 1) * (len(self.poses) - 1)
        knot = min(int(place), len(self.poses) - 2)
        return self.poses[knot] + (place - knot) * (self.poses[knot + 1] - self.poses[knot])


def photo_scene(
    photos: list[Image.Image],
    random: np.random.Generator,
    width: int,
    height: int,
    duration: int,
    travel: float,
    swing: float = 20,
    level: bool = False,
    still_share: float = 0.08,
) -> tuple[Scene, np.ndarray]:
    """A scene in which things move about `travel` pixels in `duration` µs, and the times at which to render it.

    `swing` is how many pixels the smallest shakes cover, there and back. A `level` camera is upright and pans,
    so that level edges make hardly any events.
    """
    size = max(width, height)
    still = random.random() < still_share
    camera = wander(random, travel, swing, size) * (not still)
    centre = np.array([width / 2, height / 2, 0, 0])
    tilt = random.normal(0, 0.1) if random.random() < 0.7 else random.uniform(0, np.pi)
    if level:
        camera, tilt = camera * [1, *[random.uniform(0, 0.5) ** 2] * 2, 0.5], random.normal(0, 0.03)
    backdrop = photo_texture(photos, random, size * random.uniform(1.1, 3.5))
    shift = random.uniform(-0.35, 0.35, 2) * np.maximum(np.array(backdrop.shape[::-1]) - size, 0)
    depth = random.uniform(0.5, 1) if random.random() < 0.5 else 1  # below 1, nearer objects slide past the backdrop
    paths = [centre + [*shift, tilt, 0] + camera * depth]
    looks: list[Look] = [(backdrop, None)]
    for _ in range(random.integers(1, 5) if still or random.random() < 0.65 else 0):
        texture, alpha = photo_object(photos, random, round(size * random.uniform(0.2, 0.9)) + 8)
        place = centre + np.array([*random.uniform(-0.5, 0.5, 2) * (width, height), tilt, 0])
        if still or random.random() < 0.15:
            paths.append(place + wander(random, travel * random.uniform(0.4, 1), swing, size))
        else:
            nearness = random.uniform(depth, 1)
            paths.append(place + camera * [nearness, nearness, depth, depth])
        looks.append((texture, alpha))
    return staged(width, height, duration, paths, looks)


def staged(
    width: int, height: int, duration: int, paths: list[np.ndarray], looks: list[Look]
) -> tuple[Scene, np.ndarray]:
    """A scene of sprites whose `paths` are `KNOTS` rows of x, y, angle and log scale, and the times to render it at."""
    layers: list[Layer] = [
        Sprite(texture, Track(np.column_stack([path[:, :3], np.exp(path[:, 3])]), duration), alpha)
        for path, (texture, alpha) in zip(paths, looks, strict=True)
    ]
    return Scene(width, height, layers), _render_times(paths, max(width, height), duration)


def wander(random: np.random.Generator, travel: float, swing: float, size: int) -> np.ndarray:
    """Offsets in x, y, angle and log scale: a glide, a sway or a shake, at times with a pause."""
    phase = np.linspace(0, 1, KNOTS)[:, None, None]
    cycles = travel / np.exp(random.uniform(np.log(swing), np.log(300))) * random.uniform(0.3, 1.6, (4, 3))
    velocity = (np.sin(2 * np.pi * (cycles * phase + random.random((4, 3)))) * random.normal(size=(4, 3))).sum(2)
    velocity *= [1, random.uniform(0.3, 1), random.uniform(0, 1) ** 2 / size, random.uniform(0, 0.8) ** 2 / size]
    if random.random() < 0.25:
        heading = random.uniform(0, 2 * np.pi) if random.random() < 0.5 else random.integers(4) * np.pi / 2
        velocity = velocity * random.uniform(0, 0.2) ** 2 + [np.cos(heading), np.sin(heading), 0, 0]
    if random.random() < 0.2:
        velocity *= np.clip((abs(phase[:, 0] - random.uniform(0.4, 1)) - random.uniform(0.03, 0.2)) * 15, 0, 1)
    path = np.cumsum(velocity, 0) * travel / _lengths(velocity, size).sum()
    return path - path[KNOTS // 2]


def _lengths(steps: np.ndarray, size: int) -> np.ndarray:
    """About how many pixels each step in pose moves the picture."""
    return np.hypot(steps[..., 0], steps[..., 1]) + np.hypot(steps[..., 2], steps[..., 3]) * size / 2


def _render_times(paths: list[np.ndarray], size: int, duration: int) -> np.ndarray:
    """Times between which nothing moves more than about a pixel."""
    moved = np.concatenate([[0], np.cumsum(_lengths(np.diff(paths, axis=1), size).max(0) + 8 / KNOTS)])
    marks = np.linspace(0, moved[-1], int(moved[-1]) + 2)
    return np.unique(np.interp(marks, moved, np.linspace(0, duration, KNOTS)).astype(np.int64))


def photo_texture(photos: list[Image.Image], random: np.random.Generator, side: float) -> np.ndarray:
    """A photograph in linear light, about `side` pixels on its shorter side."""
    photo = photos[random.integers(len(photos))]
    zoom = side / min(photo.size)
    photo = photo.resize((round(photo.width * zoom) + 2, round(photo.height * zoom) + 2), Image.Resampling.BILINEAR)
    if random.random() < 0.5:
        photo = photo.filter(ImageFilter.BoxBlur(random.uniform(0.1, 0.8)))
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    levels = (levels if random.random() < 0.85 else levels[::-1]) ** np.float32(random.uniform(1.3, 2.6))
    return levels[np.asarray(photo)]


def photo_object(photos: list[Image.Image], random: np.random.Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The texture and alpha of a box, an ellipse or a polygon, from plain to fully textured."""
    width, height = side, max(8, round(side * random.uniform(0.15, 1)))
    mask = Image.new("L", (3 * width, 3 * height))
    draw, box, kind = ImageDraw.Draw(mask), (6, 6, 3 * width - 7, 3 * height - 7), random.random()
    if kind < 0.45:
        draw.rounded_rectangle(box, int(height * random.random() ** 3), 255)
    elif kind < 0.65:
        draw.ellipse(box, 255)
    else:
        angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(4, 12)))
        corners = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.5, 0.9, (len(angles), 1))
        draw.polygon(((corners + 1) * (1.5 * width, 1.5 * height)).ravel().tolist(), 255)
    alpha = np.asarray(mask.reduce(3).filter(ImageFilter.BoxBlur(random.uniform(0, 0.7))), np.float32) / 255
    photo = photo_texture(photos, random, side * random.uniform(1, 2))
    top, left = random.integers(0, np.array(photo.shape) - (height, width) + 1)
    texture = (photo[top : top + height, left : left + width] + 0.01) ** random.choice([0.1, 0.3, 0.7, 1, 1])
    texture = np.minimum(texture * (np.exp(random.uniform(-4.2, 0)) / texture.mean()), 1.5).astype(np.float32)
    return (texture.T.copy(), alpha.T.copy()) if random.random() < 0.5 else (texture, alpha)
