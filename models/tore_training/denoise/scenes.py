"""Short simulated recordings with labelled noise, over the speeds, contrasts and noise rates of real cameras."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.sensor import Sensor, random_settings
from tore_training.denoise import noise
from tore_training.denoise.noise import Size, between

SIZES = ((34, 34), (64, 48), (80, 80), (96, 72), (96, 72), (96, 72))
WIDE = 128, 112  # a sensor of which the moving things cover only a part
NOISE_RATES = (0.02, 20)  # Hz per pixel
SPEEDS = (4, 4000)  # pixels per second
LONGEST = 2_500_000
TAKES = 3  # recordings of each rendered motion, which differ in speed and noise
PER_SCENE = 800  # events to learn from; few, as variety matters more than number
_NOISE_EVENTS = 70_000  # a recording ends before it has more
_SIGNAL_EVENTS = 80_000  # a motion is not repeated beyond so many


@dataclass(frozen=True)
class Mix:
    """The kinds of scene that help one network and mislead another."""

    touchy: float = 0.44  # the share whose noise alternates in polarity and comes in bursts
    shuttered: float = 0  # the share whose signal comes in bursts too, as it does from a DAVIS that takes frames
    # For a network that sees only a patch. There, noise that leans to one polarity looks like a faint edge in even
    # noise, and an outline that rings slowly looks like touchy pixels, so neither is shown.
    local: bool = False


@dataclass(frozen=True)
class _Motion:
    rows: np.ndarray  # time, x, y and polarity of events with no noise
    size: Size
    duration: int
    speed: float
    faint: bool


def scenes(photos: list[Image.Image], random: np.random.Generator, mix: Mix) -> Iterator[tuple[Recording, np.ndarray]]:
    """Endless recordings, each with the indices of the events to learn from."""
    while True:
        motion = _render(photos, random)
        for _ in range(TAKES):
            recording, weights = _record(motion, random, mix)
            if count := min(PER_SCENE, len(recording) // 3):
                chosen = np.argpartition(random.exponential(size=len(weights)) / weights, count)[:count]
                share = recording.stored_labels[chosen].mean()  # type: ignore[index]
                wanted = 0.15 + 4 * share * (1 - share)  # there is less to learn if it is one-sided
                yield recording, chosen[random.random(count) < wanted]


def _render(photos: list[Image.Image], random: np.random.Generator) -> _Motion:
    """It begins in mid-motion, as a real recording does."""
    faint, size = random.random() < 0.25, SIZES[random.integers(len(SIZES))]
    speed = between(random, *((3, 100) if faint else SPEEDS if random.random() < 0.45 else (15, 300)))
    duration = min(round(between(random, 10, 60) / speed * 1e6), LONGEST)
    textures = photos if random.random() < 0.55 else [_drawing(photos, random) for _ in range(2)]
    travel = speed * duration / 1e6
    scene, times = photo_scene(textures, random, *size, duration, travel, still_share=0.6 if faint else 0.12)
    quiet: dict = {"noise_rate": 0, "leak_rate": 0, "hot_pixels": 0, "mismatch": between(random, 0.05, 0.4)}
    events, _ = Sensor(*size, random, **random_settings(random) | quiet).watch(scene.images(times))
    start = round(duration * random.uniform(0.15, 0.3))
    rows = np.array(events[events.t >= start].columns, np.int64)
    rows[0] -= start
    return _Motion(rows, size, duration - start, speed, faint)


def _record(motion: _Motion, random: np.random.Generator, mix: Mix) -> tuple[Recording, np.ndarray]:
    """A recording, and how much each of its events is wanted. That never depends on the event's label."""
    signal, moving = _signal(motion, random, mix.shuttered)
    size = motion.size
    if random.random() < (0.5 if motion.faint else 0.15):
        signal[1:3] += random.integers(0, np.subtract(WIDE, size) + 1)[:, None]
        size = WIDE
    # Most of what can be learnt is in noisy scenes, so they get more than their share.
    touchy = random.random() < mix.touchy
    heavy = random.random() < (0.15 if motion.faint else 0.85 if touchy and mix.local else 0.6)
    rate = between(random, *((1.5, 12) if heavy else (0.02, 3) if motion.faint else NOISE_RATES))
    longest = _NOISE_EVENTS / rate / (size[0] * size[1]) * 1e6
    moving = round(min(moving, longest))
    rest = round(min(between(random, 50_000, 1_500_000), longest / 2)) * (random.random() < 0.3)
    duration = rest + moving + 100_000 * (random.random() < 0.4)
    if not mix.local and touchy and rate < 1 and random.random() < (0.7 if motion.faint else 0.1):  # edges ring
        rings, share = [signal], random.uniform(0.3, 0.85)
        for _ in range(3):
            rings.append(noise.echoes(rings[-1], share, random))
        signal = np.hstack(rings)
    signal = signal[:, signal[0] < moving] + [[rest], [0], [0], [0]]
    kind = partial(noise.alternating, sharp=mix.local) if touchy else partial(noise.shot, leaning=not mix.local)
    noises = [kind(rate, duration, size, random)]
    if mix.local and motion.faint and rate < 0.4 and random.random() < 0.7:  # every event rings, and quickly
        share, wait = random.uniform(0.4, 0.8), between(random, 400, 2_000)
        if random.random() < 0.35:
            signal = np.hstack([signal, _body(rest, moving, size, random)])
        signal, *noises = (noise.ringing(rows, share, wait, random) for rows in (signal, *noises))
    if random.random() < 0.3 and not (mix.local and rate > 0.5):  # in bright light nearly all noise is leakage
        noises.append(noise.leak(min(between(random, 0.02, 4), 4 * rate), duration, size, random))
    if random.random() < 0.5:
        noises.append(noise.hot(duration, size, random))
    recording = _read_out(signal, np.hstack(noises), size, duration, random)
    t, x, y, _ = recording.stored.columns
    inside = (x >= 4) & (x < size[0] - 4) & (y >= 4) & (y < size[1] - 4)  # a small sensor has too much rim
    weights = np.where(inside, 1, 0.3) * np.where((t >= rest) & (t < rest + moving), 1, 0.05)
    if not rest and random.random() < 0.55:  # early events, which have little history
        weights /= np.sqrt(np.arange(len(t)) + 500)
    return recording, weights


def _signal(motion: _Motion, random: np.random.Generator, shuttered: float) -> tuple[np.ndarray, int]:
    """The motion at another speed, perhaps there and back, as an imperfect sensor sees it; and how long it lasts."""
    rows, duration, (width, height) = motion.rows.copy(), motion.duration, motion.size
    if motion.faint or random.random() < 0.1:  # faint edges are mere scatters of events
        rows = rows[:, random.random(rows.shape[1]) < between(random, 0.05 if motion.faint else 0.2, 0.8)]
    shaking = random.random() < 0.12
    while shaking and duration < 600_000 and 0 < rows.shape[1] < _SIGNAL_EVENTS / 2:
        back = np.array([2 * duration - rows[0], rows[1], rows[2], 1 - rows[3]])
        rows, duration = np.hstack([rows, back]), 2 * duration
    if random.random() < 0.06:
        rows = rows[:, :0]
    stretch = between(random, 0.6, 1.6)
    latency = random.exponential(between(random, 20, 2_000), (height, width))[rows[2], rows[1]]
    blur = 1e6 / motion.speed * between(random, 0.02, 1.5 if motion.faint else 0.5)
    rows[0] = (rows[0] + random.normal(0, blur, rows.shape[1])) * stretch + latency
    if shuttered and random.random() < shuttered:  # each edge of a shutter tips over pixels that were about to fire
        period = round(between(random, 15_000, 80_000))
        early = (rows[0] + random.integers(period, size=2)[rows[3]]) % period
        tipped = early < random.exponential(period * random.uniform(0.05, 0.4), len(early))
        rows[0, tipped] += random.exponential(between(random, 50, 800), tipped.sum()).astype(int) - early[tipped]
    if random.random() < 0.5:
        rows[1] = width - 1 - rows[1]
    rows[3] ^= random.integers(2)
    return rows[:, rows[0] >= 0], round(duration * stretch)


def _body(start: int, duration: int, size: Size, random: np.random.Generator) -> np.ndarray:
    """Something that moves in one place and is too faint to have edges, as a person is who walks away."""
    spread = random.uniform(3, 14, (2, 1))
    count = round(between(random, 0.7, 5) * 2 * np.pi * spread.prod() * duration * 1e-6)
    x, y = random.normal(random.uniform(0.2, 0.8, (2, 1)) * np.array(size)[:, None], spread, (2, count))
    rows = np.array([start + random.uniform(0, duration, count), x, y, random.integers(2, size=count)], np.int64)
    return rows[:, (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])]


def _read_out(
    signal: np.ndarray, noises: np.ndarray, size: Size, duration: int, random: np.random.Generator
) -> Recording:
    """In order of time, with the faults of a camera's bus and clock."""
    t, x, y, p = np.hstack([signal, noises])
    kept = (t >= 0) & (t < duration)
    if random.random() < 0.4:  # a busy bus loses events, and dull pixels miss them
        gains = noise.stripes(size, random, 0.3)
        kept &= random.random(len(t)) < (gains / gains.max() * random.uniform(0.7, 1))[y, x]
    if random.random() < 0.2:  # a coarse clock
        t -= t % round(between(random, 10, 2_000))
    tie = random.integers(1 << 14, size=len(t))  # or the order of equal times would give the labels away
    keys = (t << 32 | tie << 18 | y << 10 | x << 2 | p << 1 | (np.arange(len(t)) < signal.shape[1]))[kept]
    if random.random() < 0.1:  # some readers send an event twice
        keys = np.append(keys, keys[random.random(len(keys)) < random.uniform(0, 0.2)])
    keys.sort()
    x, y = ((keys >> shift & 255).astype(np.uint16) for shift in (2, 10))
    p, labels = ((keys >> shift & 1).astype(np.uint8) for shift in (1, 0))
    return Recording(Events(keys >> 32, x, y, p), *size, labels=labels)


def _drawing(photos: list[Image.Image], random: np.random.Generator) -> Image.Image:
    """Plain walls, boxes and lines, which photographs have few of: most pixels then see only noise."""
    side = 192
    picture = Image.new("L", (side, side), int(random.integers(40, 230)))
    draw = ImageDraw.Draw(picture)
    for _ in range(random.integers(2, 14)):
        corner, shade, kind = random.uniform(-20, side, 2), int(random.integers(20, 255)), random.random()
        box = [*corner, *corner + random.uniform(2, 90, 2)]
        if kind < 0.5:
            draw.rectangle(box, shade)
        elif kind < 0.7:
            draw.ellipse(box, shade)
        else:
            draw.line(random.uniform(0, side, 4).tolist(), shade, int(random.integers(1, 5)))
    photo = photos[random.integers(len(photos))].resize((side, side), Image.Resampling.NEAREST)
    blurred = picture.filter(ImageFilter.GaussianBlur(between(random, 0.3, 2.5)))
    return Image.blend(blurred, photo, random.uniform(0, 0.6) ** 2)
