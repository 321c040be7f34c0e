"""Labelled volumes, simulated or from a user's recordings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from tore_core.inference.cameras import project
from tore_core.inference.skeleton import Box, box_around
from tore_core.recording.events import Events
from tore_core.representations.history.fifo import Fifo, Layout
from tore_core.representations.tore import log_scale
from tore_training.pose.motions import Mocap, exercise, sitting
from tore_training.pose.scenes import Shot, between, contraption, film, frame, shaken

K, TAU, TAU_PRIME = 4, 3_000_000, 5_000  # a long τ′ hides the timing that tells one sensor or frame rate from another
PARAMETERS = {"k": K, "tau": TAU, "tau_prime": TAU_PRIME, "scale": "paper"}
OFFSET, GAIN = math.log(TAU), -1 / math.log(TAU / TAU_PRIME)  # 0 for an empty slot, 1 for a new event


@dataclass
class Example:
    layers: np.ndarray  # 2K×H×W, normalised and times 255
    joints: np.ndarray | None  # 13×2, NaN where unlabelled; None with nobody there
    box: Box  # around the person, or around what the finder took for one


def quantise(volume: np.ndarray) -> np.ndarray:
    return ((volume.reshape(-1, *volume.shape[2:]) - OFFSET) * (255 * GAIN) + 0.5).astype(np.uint8)


def empty_example(random: np.random.Generator, layers: np.ndarray) -> Example:
    height, width = layers.shape[1:]
    x, y = random.uniform(0.3, 0.7, 2) * (width, height)
    return Example(layers, None, Box(x, y, between(random, 56, 160)))


def simulated(random: np.random.Generator, mocap: Mocap, photos: list[Image.Image]) -> Iterator[Example]:
    """Without end, several from each scene."""
    while True:
        rate = random.choice([25, 25, 30, 50, 60, 80])
        seconds = np.arange(0, random.uniform(0.8, 2) if random.random() < 0.88 else random.uniform(2, 4), 1 / rate)
        kind, size = random.random(), random.random()
        tall = between(random, 44, 85) if size < 0.66 else between(random, 85, 140 if size < 0.88 else 210)
        human, empty = kind < 0.7, kind > 0.78
        if kind < 0.06:
            seconds = np.arange(0, random.uniform(1.5, 3), 1 / 30)
            points, spread = sitting(random, seconds), 1.6
        elif kind < 0.5:
            points, spread = mocap.excerpt(random, seconds), 0.75 if random.random() < 0.55 else 1.9
        elif human:
            points, spread = exercise(random, seconds), 0.3 if random.random() < 0.6 else 1.3
        else:
            points, spread, tall = contraption(random, seconds), 3, min(tall * 1.3, 140)
        seconds, handheld = seconds[: len(points)], random.random() < (0.6 if empty else 0.2)
        times = np.rint(seconds * 1e6).astype(np.int64)
        if handheld:
            points, tall = shaken(random, seconds, points), min(tall * 1.25, 190)
        shot = replace(frame(random, times, points, tall, spread), handheld=handheld)
        if empty:  # large stages get few renderings, which keeps them cheap
            width, height = (np.array([1.2, 1]) * between(random, 60, 250) * random.uniform(0.8, 1.1, 2)).astype(int)
            shot = Shot(times[:: 1 + len(times) * width // 6000], None, shot.camera, int(width), int(height), handheld)
        yield from _examples(random, photos, shot, human)


def _examples(random: np.random.Generator, photos: list[Image.Image], shot: Shot, human: bool) -> Iterator[Example]:
    fifo = Fifo(Layout.holding(shot.height, shot.width, K, TAU))
    volume = np.empty((2, K, shot.height, shot.width), np.float32)
    due, signal, waiting = between(random, 8e4 if human else 1e4, 5e5), 0.0, []
    for index, (events, labels) in enumerate(film(random, photos, shot)):
        t = int(shot.times[index])
        waiting.append(events)
        signal = signal * math.exp(-shot.times[1] / 7e5) + np.count_nonzero(labels)
        if t < due:
            continue
        due = t + random.uniform(1e5, 2.4e5)
        fifo.push(Events.join(waiting))
        waiting.clear()
        fifo.read(t, log_scale(TAU, TAU_PRIME, "paper"), volume)
        if not human or shot.points is None:
            yield empty_example(random, quantise(volume))
            continue
        joints = project(shot.camera, shot.points[index, :13])
        inside, box = ((joints > 0) & (joints < (shot.width, shot.height))).all(1).sum(), box_around(joints)
        if inside >= 6 and signal > 0.035 * box.side**2 and 40 < box.side < 400:
            yield Example(quantise(volume), joints, box)
        elif not inside:
            yield empty_example(random, quantise(volume))
