"""Short simulated recordings with labelled noise, over the speeds, contrasts and noise rates of real cameras."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.sensor import Sensor, random_settings

WIDTH, HEIGHT = 96, 72
NOISE_RATES = (0.05, 20)  # Hz per pixel
SPEEDS = (4, 4000)  # pixels per second
LONGEST = 2_500_000


def simulate(photos: list[Image.Image], random: np.random.Generator) -> Recording:
    """It begins in mid-motion and with no history, as a real recording does."""
    speed = _between(random, *SPEEDS) if random.random() < 0.45 else _between(random, 15, 300)
    duration = min(round(_between(random, 8, 60) / speed * 1e6), LONGEST)
    textures = photos if random.random() < 0.6 else [_drawing(photos, random) for _ in range(2)]
    scene, times = photo_scene(textures, random, WIDTH, HEIGHT, duration, speed * duration / 1e6)
    # Most of what can be learnt is in noisy scenes, so they get more than their share.
    ringing = random.random() < 0.5
    rate = _between(random, NOISE_RATES[0] if random.random() < (0.2 if ringing else 0.6) else 1.5, NOISE_RATES[1])
    settings = random_settings(random) | {
        "noise_rate": 0.02 if ringing else rate,
        "mismatch": _between(random, 0.05, 0.4),
    }
    if random.random() < 0.5:
        settings |= {"noise_spread": random.uniform(0, 0.3), "noise_on": 0.5}
    if not ringing and random.random() < 0.25:  # in bright light nearly all noise is ON, much of it from leakage
        rate = _between(random, 0.1, 4)
        leaked = random.random()
        settings |= {"leak_rate": leaked * rate, "noise_rate": (1 - leaked) * rate, "noise_on": random.uniform(0.9, 1)}
    if random.random() < 0.4:
        settings["hot_pixels"] = 0
    events, labels = Sensor(WIDTH, HEIGHT, random, **settings).watch(scene.images(times))
    events = Events(_read_out(events, speed, random), events.x, events.y, events.p)
    if ringing:
        noise = _alternating_noise(rate, duration, random)
        events, labels = Events.join([events, noise]), np.concatenate([labels, np.zeros(len(noise), np.uint8)])
    if random.random() < 0.2:  # a coarse clock
        events.t[:] -= events.t % round(_between(random, 10, 2_000))
    keep = (events.t >= duration * random.uniform(0.15, 0.35)) & (events.t < duration)
    if random.random() < 0.4:  # a busy bus loses events, and dull pixels miss them
        gains = _stripes(random, 0.3)
        keep &= random.random(len(events)) < (gains / gains.max() * random.uniform(0.7, 1))[events.y, events.x]
    if random.random() < 0.15:  # faint edges are mere scatters of events
        keep &= (labels == 0) | (random.random(len(events)) < random.uniform(0.2, 0.6))
    order = np.flatnonzero(keep)[np.argsort(events.t[keep], kind="stable")]
    return Recording(events[order], WIDTH, HEIGHT, labels=labels[order])


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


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
    blurred = picture.filter(ImageFilter.GaussianBlur(_between(random, 0.3, 2.5)))
    return Image.blend(blurred, photo, random.uniform(0, 0.6) ** 2)


def _read_out(events: Events, speed: float, random: np.random.Generator) -> np.ndarray:
    """Times with each pixel's own latency and each event's jitter."""
    latency = random.exponential(_between(random, 20, 2_000), (HEIGHT, WIDTH))[events.y, events.x]
    jitter = random.normal(0, 1e6 / speed * _between(random, 0.02, 0.5), len(events))
    return (events.t + latency + jitter).astype(np.int64)


def _alternating_noise(rate: float, duration: int, random: np.random.Generator) -> Events:
    """Noise from touchy pixels: one that resets on a peak of its noise next fires the other polarity.

    Lamps that flicker too faintly to be seen, and a DAVIS's shutter, make such pixels fire together.
    """
    gains = random.lognormal(0, random.uniform(0.1, 1.1), (HEIGHT, WIDTH)) * _stripes(random, 0.8)
    pixel = np.repeat(np.arange(gains.size), random.poisson(gains.ravel() / gains.mean() * 1.3e-6 * rate * duration))
    t, p = random.uniform(0, duration, len(pixel)), random.integers(0, 2, len(pixel))

    def gather(share: float, period: float, on_phase: float, blur: float) -> None:
        moved = random.random(len(t)) < share
        phase = period * (random.random() + on_phase * p[moved])
        t[moved] += random.normal(0, blur, moved.sum()) + period / 2 - (t[moved] - phase) % period

    if random.random() < 0.7:
        period = random.choice([10_000, 8_333, _between(random, 2_000, 30_000)])
        gather(random.uniform(0.4, 1), period, random.uniform(0.35, 0.65), period * _between(random, 0.03, 0.2))
    period = _between(random, 30_000, 250_000)
    for _ in range(random.integers(0, 4)):
        gather(random.uniform(0.05, 0.4), period, random.uniform(-0.5, 0.5), _between(random, 50, 2_500))
    again = random.random(len(t)) < random.uniform(0, 0.6)
    waits = _between(random, 500, 8_000) + random.exponential(_between(random, 500, 30_000), again.sum())
    t, pixel, p = np.append(t, t[again] + waits), np.append(pixel, pixel[again]), np.append(p, 1 - p[again])
    order = np.lexsort((t, pixel))
    repeats = np.diff(2 * pixel[order] + p[order], prepend=-1) == 0
    order = order[~repeats | (random.random(len(t)) < random.uniform(0, 0.6) ** 2)]
    y, x = np.divmod(pixel[order], WIDTH)
    return Events(t[order].astype(np.int64), x.astype(np.uint16), y.astype(np.uint16), p[order].astype(np.uint8))


def _stripes(random: np.random.Generator, spread: float) -> np.ndarray:
    """H×W gains that, on some sensors, differ between columns or rows."""
    lines = np.resize(random.lognormal(0, spread * (random.random() < 0.5), random.choice([2, 2, 4, WIDTH])), WIDTH)
    return np.broadcast_to(lines if random.random() < 0.6 else lines[:HEIGHT, None], (HEIGHT, WIDTH))
