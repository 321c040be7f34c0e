"""A shot to pictures, and those to the events of a random sensor with the flaws of real ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from tore_core.filters.denoise.classical import SHORTEST
from tore_core.filters.table import apply_filter
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.simulate.outfit import Cloth, Outfit
from tore_core.simulate.person import Light, Person
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.scene import Layer
from tore_core.simulate.sensor import Sensor, random_settings
from tore_training.pose.scenery import furniture, passing
from tore_training.pose.shots import Shot, between

_GRAIN = np.random.default_rng(0).standard_normal(1 << 21, np.float32)
_MOST_ECHOED = 60_000  # events; a busier scene is left as it is, which keeps it cheap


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


def _varied(random: np.random.Generator, outfit: Outfit) -> Outfit:
    """At times in a thick coat, with a rucksack, or so plain or dark that only the outline shows."""
    rucksack = replace(outfit.shoes, pattern=outfit.top.pattern) if random.random() < 0.05 else None
    shoes = outfit.trousers if random.random() < 0.3 else outfit.shoes
    outfit = replace(outfit, depth=random.uniform(0.9, 1.15), rucksack=rucksack, shoes=shoes)
    if random.random() < 0.2:
        outfit = replace(outfit, girth=random.uniform(1.1, 1.4), looseness=random.uniform(1, 2.5), sleeves=1.95)
    if random.random() < 0.5:
        weaker, dark = random.uniform(0.05, 0.5), between(random, 0.005, 0.04) * (random.random() < 0.5)
        top, trousers = (
            replace(cloth, pattern=cloth.pattern * weaker, shade=dark * random.uniform(0.7, 1.5) or cloth.shade)
            for cloth in (outfit.top, outfit.trousers)
        )
        outfit = replace(outfit, top=top, trousers=trousers)
    return outfit


def _dimmed(outfit: Outfit, most: float) -> Outfit:
    """As against the light, with nothing brighter than `most`."""
    cloths = {name: each for name, each in vars(outfit).items() if isinstance(each, Cloth)}
    changes: dict = {name: replace(each, shade=most * each.shade**0.25) for name, each in cloths.items()}
    return replace(outfit, **changes)


def _actor(
    random: np.random.Generator, shot: Shot, points: np.ndarray, calm: bool, backlit: bool = False
) -> Callable[..., None]:
    """Paints a body and perhaps its shadow into an image, given the frame's index."""
    x, y = random.normal([0, -0.4], 0.5)
    direction = np.array([x, y, 0.7]) / np.linalg.norm([x, y, 0.7])
    light = Light(tuple(direction), random.uniform(0.25, 0.9), random.uniform(1, 2.2))
    outfit = random_outfit(random) if calm else _varied(random, random_outfit(random))
    outfit = _dimmed(outfit, between(random, 0.015, 0.2)) if backlit else outfit
    person = Person(lambda t: points[shot.times.searchsorted(t)], shot.camera, outfit, light, random.normal(0, 0.45))

    def shapes_of(body: np.ndarray) -> np.ndarray:
        shapes = person.shapes(body)
        if shot.drift is not None:
            shapes[..., [0, 1, 4, 5]] += np.tile(shot.drift, 2)[:, None]
        return shapes

    shapes = shapes_of(points)
    shadows = shapes_of(_shadow(random, points)) if random.random() < (0.3 if calm else 0.2) else None
    darkness = random.uniform(0.15, 0.6)

    def paint(image: np.ndarray, index: int) -> None:
        if shadows is not None:
            image *= 1 - darkness * person.silhouette(image.shape, shadows[index])
        person.paint(image, shapes[index])

    return paint


def _shadow(random: np.random.Generator, points: np.ndarray) -> np.ndarray:
    """The body cast on the floor, or shifted as if on a wall."""
    if random.random() < 0.3:
        return points + random.normal(0, [300, 300, 60])
    return points + points[..., 2:] * [*random.normal(0, 0.5, 2), -1]


def images(
    random: np.random.Generator, photos: list[Image.Image], shot: Shot, calm: bool = False
) -> Iterator[np.ndarray]:
    """The picture at each of the shot's times. In a `calm` one only the people move."""
    width, height, duration, empty = shot.width, shot.height, int(shot.times[-1]) + 1, not len(shot.bodies)
    behind: list[Layer] = []
    if shot.drift is None:
        travel = between(random, 4, 200 if empty else 60) * duration / 1e6
        backdrop = photo_scene(photos, random, width, height, duration, travel)[0].render(0)
        if not calm and random.random() < (0.75 if empty else 0.12):
            behind = photo_scene(photos, random, width, height, duration, travel, still_share=1)[0].layers[1:3]
    else:
        backdrop, behind = np.full((height, width), 0.3, np.float32), passing(random, photos, shot)
        behind[0](backdrop, 0)
    backdrop = (backdrop + 0.01) ** np.float32(random.choice([0.08, 0.2, 0.4, 0.7, 1]))
    backdrop *= between(random, 0.04 if random.random() < 0.35 else 0.2, 0.7) / backdrop.mean()
    if backlit := not calm and not empty and shot.drift is None and random.random() < 0.3:
        backdrop = np.sqrt(backdrop / backdrop.mean()) * np.float32(random.uniform(0.35, 0.8))
    grain = between(random, 0.001, 0.008) if random.random() < 0.14 else 0
    flicker = None
    if not calm and random.random() < (0.3 if empty and shot.drift is None else 0.05):
        flicker = between(random, 0.05, 0.6) * np.minimum(backdrop / backdrop.mean() / 2, 1) ** random.uniform(0, 4)
    actors = [_actor(random, shot, points, calm, backlit) for points in shot.bodies]
    before = furniture(random, photos, shot) if not calm and not empty and random.random() < 0.06 else None
    for index, t in enumerate(shot.times.tolist()):
        image = backdrop.copy()
        for layer in behind:
            layer(image, t)
        for actor in np.argsort(-shot.depths(index).mean(1)) if len(actors) > 1 else range(len(actors)):
            actors[actor](image, index)
        if before:
            before(image, t)
        if flicker is not None:
            image *= 1 + flicker * random.uniform(-1, 1)
        if grain:
            image += grain * _GRAIN[random.integers(len(_GRAIN) - image.size) :][: image.size].reshape(image.shape)
            np.abs(image, out=image)
        yield image


def film(random: np.random.Generator, photos: list[Image.Image], shot: Shot, calm: bool = False) -> Recording:
    """With a label for each event. Noise may begin before time 0."""
    settings = random_settings(random)
    settings["noise_rate"] *= random.uniform(0.2, 1)
    settings["dark_noise"] = between(random, 0.5, 25) if not calm and random.random() < 0.12 else 0
    if random.random() < 0.35:
        settings = {"threshold_on": (threshold := between(random, 0.13, 0.36)), "threshold_off": threshold}
    sensor = Sensor(shot.width, shot.height, random, **settings)
    frames = list(zip(shot.times.tolist(), images(random, photos, shot, calm), strict=True))
    if random.random() < (0.7 if shot.drift is None else 0.3):
        rate = sensor.settings["noise_rate"] + sensor.settings["dark_noise"] / 3
        frames.insert(0, (-int(1e6 * min(3, 1 / rate)), frames[0][1]))
    events, labels = sensor.watch(frames)
    if not calm and random.random() < 0.22:  # as when a bus is saturated, or the light is poor
        keep = random.random(len(events)) < (between(random, 0.15, 1) * random.uniform(0.6, 1.4, 2))[events.p]
        events, labels = events[keep], labels[keep]
    if not calm and random.random() < 0.12 and len(events) < _MOST_ECHOED:
        events, labels = _echoed(random, events, labels, shot)
    return Recording(events, shot.width, shot.height, labels=labels)


def _echoed(random: np.random.Generator, events: Events, labels: np.ndarray, shot: Shot) -> tuple[Events, np.ndarray]:
    """A badly biased pixel rings after it fires, in both polarities, and sets off its neighbours."""
    causes = np.repeat(np.arange(len(events)), random.poisson(between(random, 0.4, 2.5), len(events)))
    echoes = events[causes]
    scatter = random.normal(0, between(random, 0.4, 3), (2, len(causes))) * (random.random(len(causes)) < 0.4)
    echoes = Events(
        echoes.t + random.exponential(between(random, 1e3, 6e4), len(causes)).astype(np.int64),
        np.rint(echoes.x + scatter[0]).clip(0, shot.width - 1).astype(np.uint16),
        np.rint(echoes.y + scatter[1]).clip(0, shot.height - 1).astype(np.uint16),
        echoes.p ^ (random.random(len(causes)) < random.uniform(0.3, 0.8)),
    )
    joined = Events.join([events, echoes])
    order = joined.t.argsort(kind="stable")
    return joined[order], np.concatenate([labels, labels[causes] * (scatter[0] == 0)])[order]


def denoised(random: np.random.Generator, recording: Recording) -> Recording:
    """By one of the product's own methods, more or less strictly. The rules get their shortest default window."""
    threshold = 0.5 if random.random() < 0.5 else random.uniform(0.25, 0.75)
    method = str(random.choice(["fast", "baf", "stcf", "stcf"]))
    return apply_filter(recording, method, threshold=threshold, **({} if method == "fast" else {"window": SHORTEST}))
