"""Random scenes with one person or nobody, filmed by a random sensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from tore_core.inference.cameras import looking_at, project
from tore_core.inference.skeleton import HIPS
from tore_core.recording.events import Events
from tore_core.simulate import demo
from tore_core.simulate.body import LENGTHS, assemble
from tore_core.simulate.outfit import Cloth, Outfit
from tore_core.simulate.person import Light, Person
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.scene import Layer, Scene
from tore_core.simulate.sensor import Sensor, random_settings

_SQUARE_STEP = 20_000
_GRAIN = np.random.default_rng(0).standard_normal(1 << 21, np.float32)


@dataclass(frozen=True)
class Shot:
    """Points (T×21×3, or None for an empty stage) at `times`, and the camera that sees them."""

    times: np.ndarray
    points: np.ndarray | None
    camera: np.ndarray
    width: int
    height: int
    handheld: bool = False


def between(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def frame(random: np.random.Generator, times: np.ndarray, points: np.ndarray, tall: float, spread: float) -> Shot:
    """A view in which a standing person is `tall` pixels high. `spread` is that of its bearing from their front."""
    bearing, rise = random.normal(0, spread), random.normal(0.1, 0.13)
    distance = between(random, 2800, 9000)
    target = points[:, :13].mean((0, 1))
    position = target + distance * np.array([np.sin(bearing), -np.cos(bearing), np.tan(rise)])
    focal, roll = tall * distance / np.cos(rise) / 1700, random.normal(0, 0.04)
    pixels = project(looking_at(position, target, focal, (0, 0), roll), points[:, :13])
    margins = random.uniform(0.05, 0.6 if tall < 90 else 0.25, (2, 2)) * tall + [0.25 * tall, 0.05 * tall]
    if random.random() < 0.15:  # cut off by the sensor's edge
        margins[random.integers(2), random.integers(2)] = -random.uniform(-0.05, 0.25) * tall
    low = np.maximum(pixels.min((0, 1)) - margins[0], -1.3 * tall)
    high = np.minimum(pixels.max((0, 1)) + margins[1], 1.3 * tall)
    if tall > 120 and random.random() < 0.15:  # from the thighs up, as at a desk
        high[1] = max(np.median(pixels[:, HIPS, 1]) + random.uniform(0, 0.25) * tall, low[1])
    width, height = np.maximum(high - low, 48).astype(int).tolist()
    return Shot(times, points, looking_at(position, target, focal, -low, roll), width, height)


def contraption(random: np.random.Generator, seconds: np.ndarray) -> np.ndarray:
    """A person's parts joined at random: something that moves and is nobody."""
    sway = np.sin(seconds[:, None, None] * random.uniform(1, 6, (21, 3)) + random.uniform(0, 7, (21, 3)))
    directions = random.normal(size=(21, 3)) + sway * random.uniform(0, 0.7)
    pelvis = seconds[:, None] * random.normal(0, 500, 3)
    lengths = LENGTHS * np.exp(random.normal(0, 0.7, 21))
    if random.random() < 0.5:  # only an arm or a leg, or a pole
        directions[..., 2] += random.choice([-2, 0, 2])
        limb = random.choice([[3, 7, 19], [9, 11, 17], [3, 7, 14]])
        lengths = np.where(np.isin(np.arange(21), limb), 2 * lengths, 5)
    return assemble(directions, pelvis, lengths)


def random_outfit(random: np.random.Generator) -> Outfit:
    def cloth(low: float = 0.012, high: float = 0.9) -> Cloth:
        pattern = between(random, 0.08, 0.6) if random.random() < 0.85 else random.uniform(0.6, 1.2)
        return Cloth(between(random, low, high), pattern, between(random, 25, 200), between(random, 25, 200))

    def sometimes(chance: float, low: float, high: float, otherwise: float = 0.0) -> float:
        return random.uniform(low, high) if random.random() < chance else otherwise

    top, skin = cloth(), Cloth(between(random, 0.08, 0.6), random.uniform(0.05, 0.3), 40, 40)
    return Outfit(
        skin=skin,
        hair=cloth(0.008, 0.08 if random.random() < 0.75 else 0.5),
        top=top,
        trousers=top if random.random() < 0.12 else cloth(high=0.2 if random.random() < 0.6 else 0.8),
        shoes=cloth(),
        belt=cloth() if random.random() < 0.3 else None,
        front=cloth() if random.random() < 0.3 else None,
        sleeves=sometimes(0.4, 0, 1.6, 1.95),
        leggings=sometimes(0.2, 0.4, 1.7, 2.0),
        hem=random.uniform(0.05, 1.4),
        skirt=sometimes(0.07, 0.4, 1.3),
        mane=sometimes(0.25, 0.3, 1.1),
        girth=between(random, 0.8, 1.25),
        belly=random.uniform(0.88, 1.2),
        looseness=random.uniform(0, 1.5),
        sole=random.uniform(10, 60),
        head=random.uniform(0.92, 1.15),
    )


def images(
    random: np.random.Generator, photos: list[Image.Image], shot: Shot, calm: bool = False
) -> Iterator[np.ndarray]:
    """The picture at each of the shot's times. In a `calm` one only the person moves."""
    width, height, duration = shot.width, shot.height, int(shot.times[-1]) + 1
    travel = between(random, 4, 200 if shot.points is None else 60) * duration / 1e6
    scene, _ = photo_scene(photos, random, width, height, duration, travel)
    moving: list[Layer] = []
    if shot.handheld:
        moving = [_square(random)] if random.random() < 0.2 else scene.layers
    elif not calm and random.random() < (0.85 if shot.points is None else 0.15):
        moving = photo_scene(photos, random, width, height, duration, travel)[0].layers[1:3]
    backdrop = (scene.render(0) + 0.01) ** np.float32(random.choice([0.08, 0.2, 0.4, 0.7, 1]))
    backdrop *= between(random, 0.04 if random.random() < 0.35 else 0.2, 0.7) / backdrop.mean()
    grain = between(random, 0.001, 0.008) if random.random() < 0.14 else 0
    flickers = not calm and random.random() < (0.2 if shot.points is None else 0.04)
    flicker = (
        between(random, 0.05, 0.6) * np.minimum(backdrop / backdrop.mean() / 2, 1) ** random.uniform(0, 4)
        if flickers
        else None
    )
    if shot.points is not None:
        x, y = random.normal([0, -0.4], 0.5)
        direction = np.array([x, y, 0.7]) / np.linalg.norm([x, y, 0.7])
        light = Light(tuple(direction), random.uniform(0.25, 0.9), random.uniform(1, 2.2))
        points, outfit = shot.points, random_outfit(random)
        person = Person(
            lambda t: points[shot.times.searchsorted(t)], shot.camera, outfit, light, random.normal(0, 0.45)
        )
        shapes = person.shapes(points)
        shadows = person.shapes(_shadow(random, points)) if random.random() < 0.3 else None
        darkness = random.uniform(0.15, 0.6)
    for index, t in enumerate(shot.times):
        image = backdrop.copy()
        for layer in moving:
            layer(image, int(t))
        if shot.points is not None:
            if shadows is not None:
                image *= 1 - darkness * person.silhouette(image.shape, shadows[index])
            person.paint(image, shapes[index])
        if flicker is not None:
            image *= 1 + flicker * random.uniform(-1, 1)
        if grain:
            image += grain * _GRAIN[random.integers(len(_GRAIN) - image.size) :][: image.size].reshape(image.shape)
            np.abs(image, out=image)
        yield image


@cache
def _square_frames() -> np.ndarray:
    scene = Scene(demo.WIDTH, demo.HEIGHT, demo.layers()[:-1])
    return np.array([scene.render(t) for t in range(0, demo.DURATION, _SQUARE_STEP)])


def _square(random: np.random.Generator) -> Layer:
    """Part of the demo without its person: windows, tiles and poles, which the photographs seldom show."""
    frames, first, corner = _square_frames(), random.integers(100), random.random(2)

    def layer(image: np.ndarray, t: int) -> None:
        last = len(frames) - 1
        whole = frames[last - abs(last - (first + round(t / _SQUARE_STEP)) % (2 * last))]
        top, left = (corner * np.maximum(np.subtract(whole.shape, image.shape), 0)).astype(int)
        part = whole[top : top + image.shape[0], left : left + image.shape[1]]
        image[: part.shape[0], : part.shape[1]] = part

    return layer


def shaken(random: np.random.Generator, seconds: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Moved as a hand-held camera would make them seem to."""
    waves = np.sin(seconds[:, None, None] * random.uniform(1, 5, 3) + random.uniform(0, 7, 3))
    return points + waves * random.normal(0, [110, 110, 55])


def _shadow(random: np.random.Generator, points: np.ndarray) -> np.ndarray:
    """The body cast on the floor, or shifted as if on a wall."""
    if random.random() < 0.3:
        return points + random.normal(0, [300, 300, 60])
    return points + points[..., 2:] * [*random.normal(0, 0.5, 2), -1]


def film(
    random: np.random.Generator, photos: list[Image.Image], shot: Shot, calm: bool = False
) -> Iterator[tuple[Events, np.ndarray]]:
    """The events that lead up to each of the shot's times, and their labels. Noise may begin before time 0."""
    settings = random_settings(random)
    settings["noise_rate"] *= random.uniform(0.2, 1)
    settings["dark_noise"] = between(random, 0.5, 25) if not calm and random.random() < 0.15 else 0
    if random.random() < 0.3:
        settings = {"threshold_on": (threshold := between(random, 0.15, 0.4)), "threshold_off": threshold}
    sensor = Sensor(shot.width, shot.height, random, **settings)
    kept = random.uniform(0.25, 1, 2) if not calm and random.random() < 0.2 else None  # as when a bus is saturated
    for t, image in zip(shot.times, images(random, photos, shot, calm), strict=True):
        if t == 0 and random.random() < 0.7:
            sensor.see(
                -int(1e6 * min(3, 1.5 / (sensor.settings["noise_rate"] + sensor.settings["dark_noise"] / 3))), image
            )
        events, labels = sensor.see(int(t), image)
        if kept is not None:
            keep = random.random(len(events)) < kept[events.p]
            events, labels = events[keep], labels[keep]
        yield events, labels
