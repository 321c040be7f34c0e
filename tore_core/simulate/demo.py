"""The recording that the window opens with: a simulated camera looking at a town square."""

from collections.abc import Iterator
from dataclasses import replace
from math import cos, pi, sin
from typing import Any

import numpy as np

from tore_core.recording.events import Events
from tore_core.recording.frames import Frames
from tore_core.recording.recording import Recording
from tore_core.recording.source import Source
from tore_core.simulate import demo_art, demo_person
from tore_core.simulate.scene import Layer, Scene, Sprite
from tore_core.simulate.sensor import Sensor

WIDTH, HEIGHT = 346, 260
DURATION = 4_000_000
HORIZON = 178  # the row where the square meets the houses
SENSOR = {"threshold_on": 0.3, "threshold_off": 0.3, "noise_rate": 0.25, "hot_pixels": 7e-5, "hot_rate": 300}
_STEP = 5_000  # µs between renderings
_STEPS_PER_FRAME = 8
_PREVIEW = 150_000  # µs that are shown while the rest is simulated


def sway(t: int) -> tuple[float, float]:
    """How far the hand-held camera has moved the picture. Add it to whatever stands in the scene."""
    seconds = t / 1e6
    return 13 * sin(1.9 * seconds - 0.6), 5 * cos(1.9 * seconds - 0.6) + 1.5 * sin(4.3 * seconds)


def _thing(cutout: tuple[np.ndarray, np.ndarray | None], place: Any) -> Sprite:
    """`place` gives x, y and the angle at a time in seconds."""

    def motion(t: int) -> tuple[float, float, float, float]:
        (x, y, angle), (right, down) = place(t / 1e6), sway(t)
        return x + right, y + down, angle, 1

    return Sprite(cutout[0], motion, cutout[1])


def layers() -> list[Layer]:
    """Back to front."""
    margin = 20
    town = demo_art.town(WIDTH + 2 * margin, HEIGHT + 2 * margin, HORIZON + margin)
    return [
        _thing((town, None), lambda s: (WIDTH / 2, HEIGHT / 2, 0)),
        _thing(demo_art.airship(120), lambda s: (105 + 42 * s, 38 + 5 * sin(2 * s), 0.05 * cos(2 * s))),
        _thing(demo_art.post(110), lambda s: (58, 183, 0)),
        _thing(demo_art.wheel(40), lambda s: (58, 128, 2.2 * s)),
        _thing(demo_art.ball(23), lambda s: (283 + 18 * sin(s), 220 - 85 * abs(sin(pi * s / 1.25)), 2.4 * s)),
        demo_person.walker(sway),
    ]


def demo(seed: int = 0, **settings: Any) -> Recording:
    """Four seconds at 346×260, with frames and labels. `settings` change the sensor's."""
    *_, (whole, _) = growing(seed, **settings)
    return whole


def growing(seed: int = 0, **settings: Any) -> Iterator[tuple[Recording, float]]:
    """Its beginning and then the whole, each with the fraction done."""
    scene, sensor = Scene(WIDTH, HEIGHT, layers()), Sensor(WIDTH, HEIGHT, seed, **SENSOR | settings)
    steps, images, times = [], [], []
    for index, (t, image) in enumerate(scene.images(range(0, DURATION + 1, _STEP))):
        steps.append(sensor.see(t, image))
        if index % _STEPS_PER_FRAME == _STEPS_PER_FRAME // 2:
            images.append((255 * np.minimum(image, 1) ** np.float32(1 / 2.2) + 0.5).astype(np.uint8))
            times.append(t)
        if t in (_PREVIEW, DURATION):
            events, labels = zip(*steps, strict=True)
            frames = Frames(np.stack(images), np.array(times, np.int64))
            so_far = as_recording(Events.join(events), frames, np.concatenate(labels))
            yield replace(so_far, complete=t == DURATION), t / DURATION


def as_recording(events: Events, frames: Frames, labels: np.ndarray) -> Recording:
    note = "This recording is simulated: the scene, the sensor and its noise are all generated."
    return Recording(events, WIDTH, HEIGHT, frames, [note], Source("Demo (simulated)", "simulated"), labels=labels)
