"""Training examples, simulated from photographs or cut from recordings, and the pool that batches are drawn from."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter1d

from tore_core.recording.recording import Recording
from tore_core.representations.tore import Tore
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.sensor import Sensor, random_settings
from tore_training.reconstruct.interference import with_interference
from tore_training.reconstruct.interiors import interior
from tore_training.reconstruct.network import PARAMETERS

# Square examples of a given side, without end: a 2K×S×S volume and an S×S image of linear intensity.
Examples = Callable[[np.random.Generator, int], Iterator[tuple[np.ndarray, np.ndarray]]]
_POOL_PIXELS = 2**25  # 1.2 GB
_PER_SCENE = 12
_USES = 4  # of each example on average, in different orientations


def picture_source(photos: list[Image.Image]) -> Callable[[np.random.Generator], list[Image.Image]]:
    """Gives the pictures for one scene: the photographs, or rooms drawn from them."""
    # Plain surfaces are the hard part, and collections of photographs are full of grass and fur.
    busyness = [np.median(np.abs(np.diff(np.asarray(photo.resize((160, 120)), np.float32)))) for photo in photos]
    photos = [photo for photo, busy in zip(photos, busyness, strict=True) for _ in range(1 + int(10 / (busy + 1.5)))]
    rooms: deque[Image.Image] = deque(maxlen=200)

    def pictures(random: np.random.Generator) -> list[Image.Image]:
        if not rooms or random.random() < 0.3:
            rooms.append(interior(photos, random))
        return list(rooms) if random.random() < 0.55 else photos

    return pictures


def simulated(photos: list[Image.Image]) -> Examples:
    source = picture_source(photos)

    def examples(random: np.random.Generator, side: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        while True:
            pictures = source(random)
            travel, speed = random.uniform(60, 150), np.exp(random.uniform(np.log(12), np.log(600)))
            seconds = travel / speed
            scene, times = photo_scene(
                pictures, random, side, side, round(seconds * 1e6), travel, 6, random.random() < 0.4
            )
            settings = random_settings(random)
            settings["noise_rate"] = min(settings["noise_rate"], 6 / seconds)
            if random.random() < 0.6:  # most real noise comes in ON and OFF pairs, which `unsteady` adds
                settings["noise_rate"], settings["noise_on"] = min(settings["noise_rate"], 0.3), 0.5
                settings["leak_rate"] /= 3
            if random.random() < 0.15:  # seldom, or the network would take any noisy surface for a dark one
                settings["dark_noise"] = min(settings["noise_rate"] * np.exp(random.uniform(0, 3)), 15 / seconds)
            # Indoors a pixel is milliseconds late, so the network learns to draw things a little further on.
            settings["lag"] = round(min(random.uniform(500, 9000), random.uniform(0.2, 0.7) * 1e6 / speed))
            settings["dark_lag"] = random.uniform(0, 3)
            settings["refractory"] = min(settings["refractory"], round(0.7e6 / speed))
            images = scene.images(times)
            if random.random() < 0.55:
                images = unsteady(images, random, side, settings)
            events, _ = Sensor(side, side, random, **settings).watch(images)
            steps = np.sort(random.integers(min(8, len(times) - 1), len(times), _PER_SCENE))
            pauses = np.empty(0, np.int64)
            if random.random() < 0.4:
                pauses = times[-1] + np.sort(np.exp(random.uniform(np.log(5e4), np.log(1.5e6), 4))).astype(np.int64)
                bursts = random.choice(np.r_[times[steps], pauses], 7, replace=False)
                events = with_interference(events, random, side, (times[-1], pauses[-1]), bursts)
            tore = Tore(Recording(events, side, side), **PARAMETERS)
            for step in steps:
                volume = tore.at(times[step]).reshape(-1, side, side)
                if random.random() < 0.4:  # as at the start of a recording
                    began = times[max(step - round(np.exp(random.uniform(np.log(2), np.log(25)))), 0)]
                    volume = np.where(volume > np.log(times[step] - began), np.float32(np.log(tore.tau)), volume)
                yield volume, scene.render(times[step])
            for t in pauses.tolist():
                yield tore.at(t).reshape(-1, side, side), scene.render(t)

    return examples


def unsteady(
    images: Iterator[tuple[int, np.ndarray]], random: np.random.Generator, side: int, settings: dict[str, Any]
) -> Iterator[tuple[int, np.ndarray]]:
    """Add photoreceptor noise, whose events alternate ON and OFF, and the jolts of lamps and of reading out frames."""
    threshold = min(settings["threshold_on"], settings["threshold_off"])
    grain = random.standard_normal((2 * side, 2 * side), np.float32) * (threshold * random.uniform(0.12, 0.45))
    floor = settings["dark_level"] * random.uniform(0.3, 1.4)
    jolt = threshold * random.uniform(0, 0.5) * (random.random() < 0.4)
    for t, image in images:
        top, left = random.integers(side, size=2)
        wobble = grain[top : top + side, left : left + side] + jolt * random.normal() * (random.random() < 0.25)
        yield t, np.maximum((image + floor) * np.exp(wobble) - floor, 0)


def recorded(recordings: list[Recording]) -> Examples:
    def examples(random: np.random.Generator, side: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        counts = np.array([len(recording.frames) for recording in recordings])
        while True:
            recording = recordings[random.choice(len(counts), p=counts / counts.sum())]
            tore, frames = Tore(recording, **PARAMETERS), recording.frames
            usable = np.flatnonzero((frames.t > recording.start) & (frames.t <= recording.end))
            for index in np.sort(random.choice(usable, _PER_SCENE)):
                top, left = random.integers(0, (recording.height - side + 1, recording.width - side + 1))
                crop = ..., slice(top, top + side), slice(left, left + side)
                yield tore.at(frames.t[index])[crop].reshape(-1, side, side), frames.grey(index)[crop]

    return examples


def flattened(image: np.ndarray) -> np.ndarray:
    """Histogram equalisation with a smoothed histogram, so that a plain wall's grain does not become a pattern."""
    levels = (np.sqrt(image / max(float(image.max()), 1e-6)) * 1023).astype(np.intp)
    counts = gaussian_filter1d(np.bincount(levels.ravel(), minlength=1024) / levels.size, 16)
    return np.cumsum(counts)[levels]


def batches(
    examples: Examples, random: np.random.Generator, side: int, size: int, steps: int
) -> Iterator[tuple[torch.Tensor, ...]]:
    """Endless (volumes, equalised images, log images) from a pool that is renewed as it is drawn from.

    The second half of a batch is the first upside down. Otherwise chance leaves the predicted gradients leaning one
    way, and integration turns the slightest lean into a ramp across the picture.
    """
    source = examples(random, side)
    capacity = max(size, min(_POOL_PIXELS // side**2, steps * size // 8))
    volumes = torch.empty((capacity, side, side, 2 * PARAMETERS["k"]), dtype=torch.float16)
    targets = torch.empty((capacity, side, side, 2), dtype=torch.float16)
    made, drawn = 0, 0
    while True:
        while made < capacity // 4 + size + drawn // _USES:
            volume, image = next(source)
            volumes[made % capacity] = torch.from_numpy(volume).half().permute(1, 2, 0)
            targets[made % capacity] = torch.from_numpy(np.stack([flattened(image), np.log(image + 0.03)], -1))
            made += 1
        drawn += size
        pixels = np.arange(side * side).reshape(side, side)
        turned = [np.rot90(pixels.T if way >= 4 else pixels, way) for way in random.integers(8, size=size // 2)]
        chosen = random.integers(min(made, capacity), size=(size // 2, 1, 1))
        index = torch.from_numpy(np.stack(turned) + chosen * side * side)
        index = torch.cat([index, index.flip(1, 2)]).flatten()
        volume_batch, target_batch = (
            pool.flatten(0, 2).index_select(0, index).view(size, side, side, -1).permute(0, 3, 1, 2).float()
            for pool in (volumes, targets)
        )
        yield volume_batch, target_batch[:, :1].contiguous(), target_batch[:, 1:].contiguous()
