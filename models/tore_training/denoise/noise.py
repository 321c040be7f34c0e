"""The kinds of noise that real sensors make. Each function gives unsorted rows of time, x, y and polarity."""

import numpy as np
from PIL import Image

Size = tuple[int, int]  # width and height


def between(random: np.random.Generator, low: float, high: float) -> float:
    """Evenly spread in the logarithm."""
    return float(low * (high / low) ** random.random())


def shot(rate: float, duration: int, size: Size, random: np.random.Generator, leaning: bool = True) -> np.ndarray:
    """Independent events, `rate` a second from the average pixel, and at times nearly all of one polarity.

    If `leaning`, one polarity may also be only somewhat more common.
    """
    if (kind := random.random()) < (0.4 if leaning else 0.65):
        on, spread = 0.5, random.uniform(0, 0.3) * (random.random() < 0.5)
    else:
        on = random.uniform(0.15, 0.85) if kind < 0.65 else abs((kind < 0.9) - max(random.uniform(-0.1, 0.1), 0))
        spread = random.uniform(0, 1.5) * (random.random() < 0.7)
    gains = random.lognormal(0, spread, size[::-1]) * _shading(size, random, 0.5 if spread > 0.3 else 0)
    pixel = _fired(gains, rate * duration * 1e-6, random)
    return _rows(random.uniform(0, duration, len(pixel)), pixel, random.random(len(pixel)) < on, size)


def leak(rate: float, duration: int, size: Size, random: np.random.Generator) -> np.ndarray:
    """ON events that each pixel repeats at a steady pace of its own."""
    rates = rate * 1e-6 * random.lognormal(0, random.uniform(0.1, 0.7), size[0] * size[1])
    phases = random.random(len(rates))
    counts = (rates * duration + phases).astype(np.int64)
    pixel = np.repeat(np.arange(len(rates)), counts)
    turn = np.arange(len(pixel)) - (np.cumsum(counts) - counts)[pixel] + 1
    return _rows((turn - phases[pixel]) / rates[pixel], pixel, np.ones(len(pixel)), size)


def hot(duration: int, size: Size, random: np.random.Generator) -> np.ndarray:
    """A few pixels that fire all the time."""
    count = random.poisson(between(random, 5e-5, 2e-3) * size[0] * size[1])
    rates = between(random, 10, 300) * random.lognormal(0, 0.7, count)
    which = np.repeat(np.arange(count), random.poisson(rates * duration * 1e-6))
    pixel, on = random.integers(size[0] * size[1], size=count)[which], random.choice([0, 0.5, 1, 1], count)[which]
    return _rows(random.uniform(0, duration, len(pixel)), pixel, random.random(len(pixel)) < on, size)


def alternating(rate: float, duration: int, size: Size, random: np.random.Generator, sharp: bool = False) -> np.ndarray:
    """Noise from touchy pixels: one that resets on a peak of its noise next fires the other polarity.

    Lamps that flicker too faintly to be seen, and a DAVIS's shutter, make such pixels fire together.
    If `sharp`, there are always bursts, and most of them reach neighbouring pixels within a fraction of a millisecond.
    """
    regions = random.choice([4, 4, 12])
    gains = random.lognormal(0, random.uniform(0.1, 1.3), size[::-1]) * stripes(size, random, 0.8)
    pixel = _fired(gains * _shading(size, random, 0.9, regions), 1.3e-6 * rate * duration, random)
    t, p = random.uniform(0, duration, len(pixel)), random.integers(0, 2, len(pixel))

    def gather(share: float | np.ndarray, period: float, on_phase: float, blur: float) -> None:
        moved = np.flatnonzero(random.random(len(t)) < share)
        phase = period * (random.random() + on_phase * p[moved])
        t[moved] = phase + period * np.rint((t[moved] - phase) / period) + random.normal(0, blur, len(moved))

    if random.random() < 0.7:
        period = random.choice([10_000, 8_333, between(random, 2_000, 30_000)])
        gather(random.uniform(0.4, 1), period, random.uniform(0.35, 0.65), period * between(random, 0.03, 0.2))
    period = between(random, 30_000, 400_000)
    for _ in range(random.integers(2 if sharp else 0, 5)):
        shade = _shading(size, random, 2.5, regions).ravel()  # a burst may strike only what is dark, or bright
        shares = random.uniform(0.05, 0.4) * (shade / shade.mean())[pixel]
        blurs = (10, 300) if sharp and random.random() < 0.7 else (50, 3_000)
        gather(shares.clip(max=0.6), period, random.uniform(-0.5, 0.5), between(random, *blurs))
    rows = _rows(t, pixel, p, size)
    share, soonest = random.uniform(0, 0.6), 2_500 if sharp else 300
    rows = np.hstack([rows, again := echoes(rows, share, random, soonest), echoes(again, share, random, soonest)])
    keys = np.sort((rows[2] * size[0] + rows[1]) << 32 | rows[0].clip(0) << 1 | rows[3])  # by pixel, then by time
    pixel, t, p = keys >> 32, keys >> 1 & 0x7FFFFFFF, keys & 1
    repeats = np.diff(2 * pixel + p, prepend=-1) == 0
    kept = (t > 0) & (~repeats | (random.random(len(t)) < random.uniform(0, 0.8) ** 4))
    return _rows(t[kept], pixel[kept], p[kept], size)


def echoes(rows: np.ndarray, share: float, random: np.random.Generator, soonest: int = 300) -> np.ndarray:
    """For a share of the events, one of the other polarity that its pixel fires soon after."""
    again = rows[:, random.random(rows.shape[1]) < share]
    waits = between(random, soonest, 8_000) + random.exponential(between(random, 500, 30_000), len(again[0]))
    again[0] += np.asarray(waits, np.int64)
    again[3] ^= 1
    return again


def ringing(rows: np.ndarray, share: float, wait: float, random: np.random.Generator) -> np.ndarray:
    """The events, and for a share of them, and of those, one of the other polarity about `wait` µs later."""
    parts = [rows]
    for _ in range(3):
        parts.append(again := parts[-1][:, random.random(parts[-1].shape[1]) < share])
        again[0] += np.asarray(wait * random.lognormal(0, 0.7, again.shape[1]), np.int64)
        again[3] ^= 1
    return np.hstack(parts)


def stripes(size: Size, random: np.random.Generator, spread: float) -> np.ndarray:
    """H×W gains that, on some sensors, differ between columns or rows."""
    (width, height), side = size, max(size)
    lines = np.resize(random.lognormal(0, spread * (random.random() < 0.5), random.choice([2, 2, 4, side])), side)
    return np.broadcast_to(lines[:width] if random.random() < 0.6 else lines[:height, None], (height, width))


def _shading(size: Size, random: np.random.Generator, spread: float, regions: int = 4) -> np.ndarray:
    """H×W gains that differ between regions, as noise does between the light and dark parts of a scene."""
    coarse = random.normal(0, random.uniform(0, spread), random.integers(2, regions + 1, 2)).astype(np.float32)
    kind = Image.Resampling.BILINEAR if random.random() < 0.6 else Image.Resampling.NEAREST
    return np.exp(np.asarray(Image.fromarray(coarse).resize(size, kind)))


def _fired(gains: np.ndarray, mean: float, random: np.random.Generator) -> np.ndarray:
    return np.repeat(np.arange(gains.size), random.poisson(gains.ravel() / gains.mean() * mean))


def _rows(t: np.ndarray, pixel: np.ndarray, p: np.ndarray, size: Size) -> np.ndarray:
    return np.array([t, pixel % size[0], pixel // size[0], p], np.int64)
