"""Small recordings for the denoising tests."""

import numpy as np

import tore_core as tc
from tore_core.filters.denoise.classical import Inceptive
from tore_core.filters.denoise.learned import Learned
from tore_core.filters.denoise.scorer import Scorer

EPOCH = 1_700_000_000_000_000


def scattered(count=1500, span=400_000, seed=0, width=9, height=7):
    """Dense and quiet stretches, with many equal times."""
    random = np.random.default_rng(seed)
    t = EPOCH + np.sort(random.integers(0, 600, count)) ** 2 * (span / 600**2) // 1
    x, y, p = (random.integers(0, high, count) for high in (width, height, 2))
    return tc.from_arrays(t=t.astype(np.int64), x=x, y=y, p=p, width=width, height=height)


def bar_in_noise(rate=3.0, seed=0):
    """A bright bar crosses a 64×48 sensor at 100 pixels a second, with `rate` Hz of noise per pixel."""
    random = np.random.default_rng(seed)
    x, y, p = (axis.ravel() for axis in np.meshgrid(np.arange(64), np.arange(8, 40), [0, 0, 1, 1]))
    t = (x + 12 * (1 - p) + random.random(len(x))) * 10_000
    count = round(rate * 64 * 48 * 0.77)
    noise = (random.integers(0, high, count) for high in (770_000, 64, 48, 2))
    t, x, y, p = (np.append(a, b).astype(np.int64) for a, b in zip((t, x, y, p), noise, strict=True))
    order = np.argsort(t, kind="stable")
    recording = tc.from_arrays(t=t[order], x=x[order], y=y[order], p=p[order], width=64, height=48)
    recording.labels = (order < len(t) - count).astype(np.uint8)
    return recording


def pure_noise(rate, on, count=40_000, seed=0):
    """Poisson noise for two seconds, of which the share `on` is ON, on a sensor sized to give `count` events."""
    random, side = np.random.default_rng(seed), round((count / rate / 2) ** 0.5)
    t, (x, y) = np.sort(random.integers(0, 2_000_000, count)), random.integers(0, side, (2, count))
    return tc.from_arrays(t=t, x=x, y=y, p=(random.random(count) < on).astype(np.uint8), width=side, height=side)


def calibration_error(scores, signal):
    """How far the share of signal lies from the mean score, on average over ten bins of scores."""
    bins = np.minimum(scores * 10, 9).astype(int)
    return np.abs(np.bincount(bins, scores - signal)).sum() / len(scores)


def use_blocks_of(monkeypatch, size):
    """So that a small recording has many."""
    monkeypatch.setattr(Scorer, "block", size)
    monkeypatch.setattr(Inceptive, "block", size)
    monkeypatch.setattr(Learned, "block", property(lambda self: size, lambda self, value: None), raising=False)


def only(recording, mask):
    """The chosen events as a plain recording."""
    return tc.Recording(recording.events()[mask], recording.width, recording.height)


def same_events(a, b):
    return all(np.array_equal(one, other) for one, other in zip(a.columns, b.columns, strict=True))
