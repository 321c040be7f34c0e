"""A simulated camera that gives frames and events of a swinging texture, whose true picture is known."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter, shift

from tore_core.recording.cache import Cache
from tore_core.recording.frames import Frames
from tore_core.recording.recording import Recording
from tore_core.simulate.sensor import Sensor

WIDTH, HEIGHT, PERIOD, STEP, EXPOSURE = 64, 48, 40_000, 1000, 24_000
FRAME_T = PERIOD * np.arange(1, 6)
ON, OFF, DARK = 0.15, 0.24, 0.04
_TEXTURE = 0.35 + 0.25 * np.tanh(
    12 * gaussian_filter(np.random.default_rng(0).normal(size=(HEIGHT, WIDTH)), 2.5, mode="wrap")
)


@cache
def truth(t):
    phase = t / PERIOD
    return shift(_TEXTURE, (2 * np.sin(2.1 * phase), 4 * phase + 2 * np.sin(2.9 * phase)), order=1, mode="grid-wrap")


@cache
def _events():
    sensor = Sensor(WIDTH, HEIGHT, threshold_on=ON, threshold_off=OFF, dark_level=DARK)
    return sensor.watch((t, truth(t)) for t in range(0, 6 * PERIOD, STEP))[0]


def exposed(t, exposure=EXPOSURE):
    return np.mean([truth(at) for at in range(t - exposure // 2, t + exposure // 2 + 1, STEP)], 0)


def filmed(exposure=EXPOSURE, stated=True, develop=lambda image, index: image, keep=None):
    """`develop` changes each frame's levels, and `keep` chooses among the events."""
    images = [develop(exposed(t, exposure), index) for index, t in enumerate(FRAME_T.tolist())]
    images = [
        np.rint(255 * image.clip(0, 1)).astype(np.uint8) if image.dtype.kind == "f" else image for image in images
    ]
    events = _events() if keep is None else _events()[keep(_events())]
    return Recording(events, WIDTH, HEIGHT, Frames(images, FRAME_T, np.full(5, exposure) if stated else None))


def with_frames(recording, frames):
    return replace(recording, frames=frames, cache=Cache())
