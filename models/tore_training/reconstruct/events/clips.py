"""Short simulated recordings, with the true picture at any time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from tore_core.recording.recording import Recording
from tore_core.simulate.lamps import Lamps, random_lamps
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.scene import Scene
from tore_core.simulate.sensor import Sensor, random_settings
from tore_core.simulate.still import spark_scene, still_scene
from tore_training.reconstruct.examples import unsteady
from tore_training.reconstruct.interference import with_interference

_KINDS = {"moving": 0.76, "still": 0.18, "sparks": 0.06}
_NEAR = 14  # images
_FLICKER_STEP = 1_400  # µs between images under mains lighting


@dataclass(frozen=True, eq=False)
class Clip:
    recording: Recording
    moving: bool  # whether the camera moves, so that events tell of the whole picture
    times: np.ndarray  # of the images that the sensor saw; nothing moves more than a pixel between two
    pause: tuple[int, int] | None  # indices into `times`
    scene: Scene
    scene_times: np.ndarray  # the scene's own clock at `times`, which stands in a pause
    lamps: Lamps | None
    shades: np.ndarray  # the scene at `times` in steady light, as log intensity over the threshold, at half size

    def picture(self, t: int) -> np.ndarray:
        image = self.scene.render(self._scene_time(t))
        return image if self.lamps is None else self.lamps.steady(image)

    def changing(self, t: int) -> np.ndarray | float:
        """How much of each pixel shows something that moves or flickers, from 0 to 1."""
        if self.moving:
            return 1.0
        black = np.zeros((self.scene.height, self.scene.width), np.float32)
        white = black + 1
        for layer in self.scene.layers[1:]:
            for backdrop in (black, white):
                layer(backdrop, self._scene_time(t))
        return (1 - (white - black) + (0 if self.lamps is None else self.lamps.glow)).clip(0, 1)

    def swept(self, start: int, end: int) -> np.ndarray:
        """How far each pixel lies in what made events from `start` to `end`, from 0 to 1."""
        near = 3 * gaussian_filter(self._changed(slice(*self.times.searchsorted([start, end]))).astype(np.float32), 1)
        return (near.repeat(2, 0).repeat(2, 1) + (0 if self.lamps is None else self.lamps.glow)).clip(0, 1)

    def coverage(self, t: int, start: int, end: int) -> float:
        """The share of 8×8 cells in which motion makes events near `t`, counting only those from `start` to `end`."""
        moves = np.flatnonzero(np.diff(self.scene_times, prepend=-1))
        first, now, last = self.times[moves].searchsorted([start, t, end])
        changed = self._changed(moves[max(first, now - _NEAR) : min(last, now + _NEAR)])
        return float((changed.reshape(len(changed) // 4, 4, -1, 4).sum((1, 3)) >= 2).mean())

    def _changed(self, images: slice | np.ndarray) -> np.ndarray:
        shades = self.shades[images]
        return shades.max(0, initial=-np.inf) - shades.min(0, initial=np.inf) > 1.3

    def _scene_time(self, t: int) -> int:
        return round(np.interp(t, self.times, self.scene_times))


def between(random: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** random.random())


def simulate_clip(pictures: list[Image.Image], random: np.random.Generator, side: int) -> Clip:
    kind = random.choice(list(_KINDS), p=list(_KINDS.values()))
    flickers = random.random() < {"moving": 0.04, "still": 0.3, "sparks": 0.1}[kind]
    fast = random.random() < (0.7 if kind == "sparks" else 0.08)
    speed = between(random, 600, 10_000) if fast else between(random, 150 if flickers else 20, 600)
    travel = min(between(random, 70, 450), speed * (0.2 if flickers else 6))
    duration = round(1e6 * travel / speed)
    if kind == "moving":
        scene, scene_times = photo_scene(pictures, random, side, side, duration, travel, 8, random.random() < 0.5, 0)
    else:
        make = still_scene if kind == "still" else spark_scene
        scene, scene_times = make(pictures, random, side, side, duration, travel)

    settings = _settings(random, kind, speed)
    clean = random.random() < 0.25  # as in good light, or after a camera's own filter
    if clean:
        settings |= {name: min(settings[name], 0.05) for name in ("noise_rate", "leak_rate")} | {"dark_noise": 0}
    times, pause, lamps = scene_times, None, None
    if flickers:
        times = scene_times = np.union1d(times, np.arange(0, duration, _FLICKER_STEP))
        depth = min(settings["threshold_on"], 0.5) * random.uniform(0, 1.2)
        lamps = random_lamps(random, side, side, 0 if kind == "moving" else int(random.integers(4)), depth)
    elif random.random() < 0.3:
        times, scene_times, pause = _paused(scene_times, random)
    seconds = times[-1] / 1e6
    settings["noise_rate"] = min(settings["noise_rate"], 6 / seconds)
    settings["dark_noise"] = min(settings["dark_noise"], 15 / seconds)

    rendered = [scene.render(int(own)) for own in scene_times]
    shades = np.log(np.stack([image[::2, ::2] for image in rendered]) + np.float32(settings["dark_level"]))
    shades /= (settings["threshold_on"] + settings["threshold_off"]) / 2
    images: Iterator[tuple[int, np.ndarray]] = zip(times.tolist(), rendered, strict=True)
    if lamps is not None:
        images = ((t, lamps.at(image, t)) for t, image in images)
    if not clean and random.random() < (0.6 if kind == "moving" else 0.25):
        images = unsteady(images, random, side, settings)
    events, _ = Sensor(side, side, random, **settings).watch(images)
    if not clean and random.random() < (0.25 if pause is None else 0.6):
        interval = max(between(random, 30_000, 250_000), times[-1] / 30)
        readouts = np.arange(random.uniform(0, interval), times[-1], interval)
        events = with_interference(events, random, side, (0, times[-1]), readouts)
    return Clip(Recording(events, side, side), kind == "moving", times, pause, scene, scene_times, lamps, shades)


def _settings(random: np.random.Generator, kind: str, speed: float) -> dict[str, Any]:
    settings, per_pixel = random_settings(random), 1e6 / speed
    if random.random() < 0.25:
        threshold, ratio = between(random, 0.09, 1.1), between(random, 1 / 1.6, 1.6)
        settings["threshold_on"], settings["threshold_off"] = threshold * ratio**0.5, threshold / ratio**0.5
    if random.random() < 0.6:  # most real noise comes in ON and OFF pairs, which are added separately
        settings["noise_rate"], settings["noise_on"] = min(settings["noise_rate"], 0.3), 0.5
        settings["leak_rate"] /= 3
    noisy_in_the_dark = random.random() < (0.2 if kind == "moving" else 0.55)
    settings["dark_noise"] = between(random, 0.3, 20) * noisy_in_the_dark
    if random.random() < 0.2:
        settings["hot_rate"] = between(random, 100, 1_000)
    if kind == "sparks":  # a pixel that is still blind, or slow in the dark, leaves a trail of OFF events
        settings["lag"] = round(min(per_pixel * between(random, 0.1, 1.5), 9_000))
        settings["dark_lag"] = between(random, 1, 30)
        settings["refractory"] = round(min(per_pixel * between(random, 0.05, 3), 5_000))
    else:  # indoors a pixel is milliseconds late
        settings["lag"] = round(min(random.uniform(500, 9_000), random.uniform(0.1, 0.7) * per_pixel))
        settings["dark_lag"] = random.uniform(0, 3)
        settings["refractory"] = min(settings["refractory"], round(0.7 * per_pixel))
    return settings


def _paused(scene_times: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    """Slow the scene to a halt, or to a creep of one step, and let it go on. Returns both clocks and the pause."""
    steps = np.diff(scene_times)
    first = int(np.clip(random.uniform(-0.1, 1.1) * len(steps), 0, len(steps) - 1))
    length = between(random, 150_000, 4_000_000)
    count = min(int(length / 30_000), 40)
    steps = steps * (1 + random.uniform(0, 6) * np.exp(-np.abs(np.arange(len(steps)) - first) / 3))
    steps = np.insert(steps, first, np.full(count, length / count))
    creep = np.linspace(0, random.random() ** 2, count + 1)[1:] * (scene_times[first + 1] - scene_times[first])
    scene_times = np.insert(scene_times, first + 1, scene_times[first] + creep.astype(np.int64))
    return np.r_[0, np.cumsum(np.ceil(steps))].astype(np.int64), scene_times, (first, first + count)
