"""Noise that a network must learn to look past: what piles up in a pause, and the bursts of a frame's readout."""

import numpy as np

from tore_core.recording.events import Events


def with_interference(
    events: Events, random: np.random.Generator, side: int, pause: tuple[int, int], bursts: np.ndarray
) -> Events:
    """Add pairs of opposite events all through `pause`, and in a sweep shortly before each time in `bursts`."""
    pixels = side * side
    noisy = np.repeat(np.arange(pixels), random.poisson(2 * np.exp(random.normal(0, 0.7, pixels))))
    where = [random.choice(noisy, int(pixels * random.uniform(0.1, 3) * (pause[1] - pause[0]) / 1e6))]
    when, signs = [random.uniform(*pause, len(where[0]))], [random.integers(2, size=len(where[0]))]
    sign, sweep = random.integers(2), random.uniform(0, 10_000)
    for t in bursts:
        where.append(random.choice(noisy, int(pixels * random.uniform(0.15, 0.6) ** 2)))
        began = t - np.exp(random.uniform(np.log(2_000), np.log(60_000)))
        when.append(began + sweep * where[-1] / pixels + random.exponential(1_000, len(where[-1])))
        signs.append(np.full(len(where[-1]), sign))
    first, p = np.concatenate(when), np.concatenate(signs)
    t = np.concatenate([first, first + 2_000 + random.exponential(random.uniform(3_000, 40_000), len(first))])
    y, x = np.divmod(np.tile(np.concatenate(where), 2).astype(np.uint32), side)
    extra = Events(t.astype(np.int64), x.astype(np.uint16), y.astype(np.uint16), np.r_[p, 1 - p].astype(np.uint8))
    both = Events.join([events, extra[extra.t.argsort()]])
    return both[both.t.argsort(kind="stable")]
