"""Labelled volumes, simulated or from a user's recordings."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from tore_core.inference.skeleton import FEET, HEAD, HIPS, SHOULDERS, Box, box_around
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.representations.history.fifo import Fifo, Layout
from tore_core.representations.tore import log_scale
from tore_training.pose.filming import denoised, film
from tore_training.pose.motions import Mocap
from tore_training.pose.shots import KINDS, Shot, between, random_shot

K, TAU, TAU_PRIME = 4, 3_000_000, 5_000  # a long τ′ hides the timing that tells one sensor or frame rate from another
PARAMETERS = {"k": K, "tau": TAU, "tau_prime": TAU_PRIME, "scale": "paper"}
OFFSET, GAIN = math.log(TAU), -1 / math.log(TAU / TAU_PRIME)  # 0 for an empty slot, 1 for a new event
_BODY = [HEAD, *SHOULDERS, *HIPS, *FEET]
_SPANS = np.array([50_000, 300_000, 2_400_000])  # µs within which a person may stand out from the noise


@dataclass
class Example:
    layers: np.ndarray  # 2K×H×W, normalised and times 255
    joints: np.ndarray | None  # 13×2, NaN where unlabelled; None with nobody there
    box: Box  # around the person, or around what the finder took for one
    others: list[Box] = field(default_factory=list)  # around the other people who can be made out
    vague: list[Box] = field(default_factory=list)  # around those whom it is neither right nor wrong to find
    kind: str = ""


def quantise(volume: np.ndarray) -> np.ndarray:
    return ((volume.reshape(-1, *volume.shape[2:]) - OFFSET) * (255 * GAIN) + 0.5).astype(np.uint8)


def empty_example(random: np.random.Generator, layers: np.ndarray) -> Example:
    height, width = layers.shape[1:]
    x, y = random.uniform(0.3, 0.7, 2) * (width, height)
    return Example(layers, None, Box(x, y, between(random, 50, 180)), kind="nobody")


def simulated(
    random: np.random.Generator, mocap: Mocap, photos: list[Image.Image], kinds: Mapping[str, float] = KINDS
) -> Iterator[Example]:
    """Without end, several from each scene."""
    while True:
        kind = str(random.choice(list(kinds), p=list(kinds.values())))
        shot = random_shot(random, mocap, kind)
        recording = film(random, photos, shot)
        filtered = random.random() < 0.25 and len(recording) > 0
        for example in _examples(random, shot, denoised(random, recording) if filtered else recording):
            if example.joints is not None:
                example.kind = "filtered" if filtered else kind
            yield example


def _examples(random: np.random.Generator, shot: Shot, recording: Recording) -> Iterator[Example]:
    fifo = Fifo(Layout.holding(shot.height, shot.width, K, TAU))
    volume = np.empty((2, K, shot.height, shot.width), np.float32)
    latest = np.full((2, shot.height, shot.width), -2 * TAU, np.int32)  # each pixel's noise, and its signal
    events: Events = recording.events()
    labels, first, duration = np.asarray(recording.labels), 0, int(shot.times[-1])
    pace = min(max(duration / 9, 1.5e5), duration / 4) * (1 if len(shot.bodies) else 1.4)
    due = between(random, min(6e4, pace / 2), min(5e5, 1.5 * pace))
    for index, t in enumerate(shot.times.tolist()):
        if t < due:
            continue
        due, last = t + pace * random.uniform(0.6, 1.4), int(events.t.searchsorted(t))
        fifo.push(new := events[first:last])
        latest[labels[first:last], new.y, new.x], first = new.t, last
        fifo.read(t, log_scale(TAU, TAU_PRIME, "paper"), volume)
        layers, history = quantise(volume), float(TAU)
        if random.random() < (0.1 if shot.drift is None else 0.4):  # as in a short clip, or just after the start
            history = between(random, 2.5e4, 3e5 if shot.drift is None else 1e5)
            layers *= layers > 255 * GAIN * (math.log(history) - OFFSET)
        yield from _labelled(random, shot, index, layers, np.where(t - latest < history, t - latest, TAU))


def _labelled(
    random: np.random.Generator, shot: Shot, index: int, layers: np.ndarray, ages: np.ndarray
) -> Iterator[Example]:
    """One for each person who can be made out. To learn from people who cannot would teach seeing them in noise."""
    clear: list[tuple[np.ndarray, Box]] = []
    vague, nearer = list[Box](), list[Box]()
    for joints in shot.joints(index)[np.argsort(shot.depths(index).mean(1))] if shot.human else ():
        inside, box = ((joints > 0) & (joints < (shot.width, shot.height))).all(1), box_around(joints)
        if not inside.any() or joints[SHOULDERS, 1].max() < -0.08 * box.side:
            continue
        hidden = any(abs(box.x - other.x) < 0.09 * other.side for other in nearer)
        clarity, framed = _clarity(joints, box, ages), inside.sum() >= 5 and inside[SHOULDERS].any()
        shown = clarity > 1 and _clarity(joints[_BODY], box, ages) > 0.4  # an arm is not enough
        if shown and framed and 38 < box.side < 400 and not hidden:
            clear.append((joints, box))
        elif clarity > 0.25:
            vague.append(box)
        nearer.append(box)
    for joints, box in clear:
        yield Example(layers, joints, box, [other for _, other in clear if other is not box], vague)
    if not clear and not vague:
        yield empty_example(random, layers)


def _clarity(joints: np.ndarray, box: Box, ages: np.ndarray) -> float:
    """Above 1 if enough of a person's pixels have fired, and far more of them than the noise varies by."""
    (left, top), (right, bottom) = (
        np.maximum(edge, 0).astype(int) for edge in (joints.min(0) - 0.07 * box.side, joints.max(0) + 0.07 * box.side)
    )
    near = ages[:, top : bottom + 1, left : right + 1].reshape(2, 1, -1)
    noise, signal = np.count_nonzero(near < _SPANS[:, None], axis=2)
    quiet = 1 - noise / max(near.shape[2], 1)
    return float(np.minimum(signal / (30 + 0.011 * box.side**2), signal * np.sqrt(quiet / (noise + 1)) / 7).max())
