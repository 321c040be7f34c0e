"""Simulated scenes whose motion is known: a textured square over a textured background, seen by an ideal sensor."""

from functools import cache

import numpy as np

import tore_core as tc

SIDE = 48
_TILE = 256


def texture(seed, grain):
    """Patches of two brightnesses, which repeat in both directions."""
    noise, frequency = np.random.default_rng(seed).normal(size=(_TILE, _TILE)), np.fft.fftfreq(_TILE)
    smooth = np.fft.ifft2(np.fft.fft2(noise) * np.exp(-20 * grain**2 * np.add.outer(frequency**2, frequency**2))).real
    return 0.4 * np.tanh(3 * smooth / smooth.std())


def shifted(image, x, y, size):
    rows, columns = (
        (np.arange(size[1] + 1) - int(np.ceil(y))) % _TILE,
        (np.arange(size[0] + 1) - int(np.ceil(x))) % _TILE,
    )
    part, a, b = image[rows][:, columns], np.ceil(x) - x, np.ceil(y) - y
    part = part[:, :-1] * (1 - a) + part[:, 1:] * a
    return part[:-1] * (1 - b) + part[1:] * b


def cover(x, y, size, margin=0):
    """How much of each pixel lies in the square, when that is `x` and `y` from the sensor's middle."""
    across, down = (
        SIDE / 2 + margin + 0.5 - abs(np.arange(n) - n / 2 - at) for n, at in zip(size, (x, y), strict=True)
    )
    return np.outer(down.clip(0, 1), across.clip(0, 1))


@cache
def scene(background, square=None, duration=200_000, size=(160, 120), noise=1.0, grain=3.0, bend=0.0, seed=0):
    """Speeds are in pixels a second, and `noise` in events a pixel and second.

    It ends at `duration` with the square in the middle. The background's path turns by `bend` radians on the way.
    """
    random, seconds = np.random.default_rng(seed), duration / 1e6
    far, near = texture(seed, grain), texture(seed + 1, 2.0)
    steps = int(3 * seconds * max(np.hypot(*background), np.hypot(*square or (0, 0)))) + 2

    def picture(share):
        path = (
            complex(*background)
            * seconds
            * ((np.exp(1j * bend * (share - 1)) - 1) / (1j * bend) if bend else share - 1)
        )
        image = shifted(far, path.real, path.imag, size)
        if square is not None:
            x, y = np.multiply(square, seconds * (share - 1))
            image += cover(x, y, size) * (shifted(near, x, y, size) - image)
        return image.ravel()

    before, count = picture(0), int(noise * seconds * size[0] * size[1])
    threshold = random.normal(0.25, 0.025, before.shape)
    level = before + random.uniform(-0.5, 0.5, before.shape) * threshold
    found = [(random.random(count), random.integers(0, len(before), count), random.random(count) < 0.5)]
    for step in range(steps):
        after = picture((step + 1) / steps)
        while len(fired := np.flatnonzero(abs(after - level) > threshold)):
            on = after[fired] > level[fired]
            level[fired] += np.where(on, 1, -1) * threshold[fired]
            found.append(((step + (level - before)[fired] / (after - before)[fired]) / steps, fired, on))
        before = after
    share, pixel, on = map(np.concatenate, zip(*found, strict=True))
    order = share.argsort()
    y, x = np.divmod(pixel[order], size[0])
    t = (share[order] * duration).astype(np.int64)
    return tc.from_arrays(t=t, x=x, y=y, p=on[order], width=size[0], height=size[1])


def error(flow, truth, x, y):
    """The mean end-point error over the mean true speed."""
    truth = np.broadcast_to(np.reshape(truth, (2, 1, 1)) if np.ndim(truth) == 1 else truth, flow.shape)
    return np.hypot(*(flow - truth)[:, y, x]).mean() / np.hypot(*truth[:, y, x]).mean()


def clip_error(path):
    """On a real clip with flow from its gyroscope, at the pixels of the last 3,000 events before each time."""
    clip = dict(np.load(path))
    recording = tc.from_arrays(
        **{key: clip[key] for key in "txyp"}, width=int(clip["width"]), height=int(clip["height"])
    )
    errors = []
    for t, truth in zip(clip["flow_t"], clip["flow"], strict=True):
        latest = recording.events(end=t)[-3000:]
        errors.append(error(tc.Flow(recording).at(t), truth, latest.x, latest.y))
    return float(np.mean(errors))
