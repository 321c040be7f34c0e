"""A DVS sensor: images in, labelled events out."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import check_time, resolve
from tore_core.recording.events import DTYPES, Events
from tore_core.simulate import pixels
from tore_core.simulate.settings import SENSOR_PARAMETERS

Seed = int | np.random.Generator
_NOISE_TABLE = 8  # entries per pixel in the table that noise events draw their pixel from


class Sensor:
    """`settings` are those of `SENSOR_PARAMETERS`. Equal seeds, settings and images give equal events."""

    def __init__(self, width: int, height: int, seed: Seed = 0, **settings: Any) -> None:
        self.width, self.height = width, height
        self.settings = values = resolve(SENSOR_PARAMETERS, settings)
        self._random = random = np.random.default_rng(seed)
        count = width * height

        def spread(sigma: float, *shape: int) -> np.ndarray:
            return np.exp(sigma * random.standard_normal(shape, np.float32).clip(-3, 3) - sigma**2 / 2)

        nominal = np.array([[values["threshold_off"]], [values["threshold_on"]]], np.float32)
        self._thresholds = nominal * spread(values["mismatch"], 2, count)
        self._leak = values["leak_rate"] * 1e-6 * self._thresholds[1] * spread(values["noise_spread"], count)
        self._state = np.zeros((2, count), np.float32)  # the change since the last reset, and the blind time left
        if values["leak_rate"]:  # or all pixels would leak in step
            self._state[0] = random.random(count, np.float32) * self._thresholds[1] * 0.999
        entries = _NOISE_TABLE * spread(values["noise_spread"], count) + random.random(count)
        self._noisy = np.repeat(np.arange(count, dtype=np.int32), entries.astype(np.int64))
        self.hot_pixels = random.choice(count, round(values["hot_pixels"] * count), replace=False)  # y * width + x
        self._hot_rates = values["hot_rate"] * spread(0.7, len(self.hot_pixels))
        self._hot_polarities = random.integers(0, 2, len(self.hot_pixels))
        self._level, self._rise = np.zeros((2, count), np.float32)
        self._t: int | None = None

    def see(self, t: int, image: np.ndarray) -> tuple[Events, np.ndarray]:
        """The events from the last image's time up to `t`, in order, and their labels (1 signal, 0 noise).

        `image` is H×W linear intensity, with white at 1. Log intensity is taken to change linearly between images,
        so nothing should move much more than a pixel from one to the next. The first image makes no events.
        """
        t, values = check_time(t), self.settings
        if np.shape(image) != (self.height, self.width):
            raise ParameterError(f"An image must have shape {(self.height, self.width)}, not {np.shape(image)}.")
        if self._t is not None and t <= self._t:
            raise ParameterError(f"Images must come in order of time, but {t} follows {self._t}.")
        light = np.ascontiguousarray(image, np.float32).ravel()
        if not (light.min() >= 0 and np.isfinite(light.max())):
            raise ParameterError("An image's intensities must be finite and not negative.")
        target = np.log(light + np.float32(values["dark_level"]))
        start, self._t = self._t, t
        if start is None:
            self._level[:] = target
            return Events.empty(), np.empty(0, np.uint8)
        span = t - start
        pixels.follow(target, light, self._level, self._rise, span, values["lag"], values["dark_lag"])
        arrays = self._rise, self._leak, self._thresholds, self._state
        room = _, active = np.empty(len(light), np.bool_), np.empty(len(light) + 1, np.int32)
        count, bound = pixels.integrate(*arrays, span, room)
        errors = (self._random.random(bound, np.float32) - 0.5) * (2 * values["jitter"])
        fired = np.empty((bound, 4), np.int64)
        count = pixels.fire(active[:count], *arrays, span, values["refractory"], errors, fired)
        parts = [fired[:count], self._noise(span)]
        rows = np.concatenate([*parts, self._dark_noise(span, light)] if values["dark_noise"] else parts)
        order = rows[:, 0].astype(np.min_scalar_type(span)).argsort(kind="stable")  # a radix sort for short spans
        columns = tuple(np.empty(len(order), dtype) for dtype in (*DTYPES.values(), np.uint8))
        pixels.unpack(rows, order, start, self.width, columns)
        return Events(*columns[:4]), columns[4]

    def _noise(self, span: int) -> np.ndarray:
        """Shot noise and hot pixels, as rows like those of `pixels.fire`."""
        random, seconds = self._random, span * 1e-6
        shots = random.poisson(self.settings["noise_rate"] * self.width * self.height * seconds)
        hot = np.repeat(np.arange(len(self.hot_pixels)), random.poisson(self._hot_rates * seconds))
        rows = np.zeros((shots + len(hot), 4), np.int64)
        when, where, sign = random.random((3, len(rows)))
        rows[:, 0] = when * span
        rows[:shots, 1] = self._noisy[(where[:shots] * len(self._noisy)).astype(np.int64)]
        rows[:shots, 2] = sign[:shots] < self.settings["noise_on"]
        rows[shots:, 1], rows[shots:, 2] = self.hot_pixels[hot], self._hot_polarities[hot]
        return rows

    def _dark_noise(self, span: int, light: np.ndarray) -> np.ndarray:
        """The shot noise that grows as photons get scarce."""
        random = self._random
        tries = random.poisson(self.settings["dark_noise"] * len(light) * span * 1e-6)
        where = self._noisy[random.integers(len(self._noisy), size=tries)]
        where = where[random.random(tries) * (1 + 20 * light[where]) < 1]
        when, sign = random.random((2, len(where)))
        return np.column_stack([(when * span).astype(np.int64), where, sign < 0.5, np.zeros_like(where)])

    def watch(self, images: Iterable[tuple[int, np.ndarray]]) -> tuple[Events, np.ndarray]:
        """`see` for a whole sequence of (time, image)."""
        steps = [self.see(t, image) for t, image in images]
        labels = np.concatenate([np.empty(0, np.uint8), *(labels for _, labels in steps)])
        return Events.join(events for events, _ in steps), labels


def random_settings(random: np.random.Generator) -> dict[str, Any]:
    """Settings drawn from the range that real cameras cover, for training data."""

    def between(low: float, high: float) -> float:
        return float(low * (high / low) ** random.random())

    threshold, asymmetry = between(0.14, 0.65), float(np.exp(random.normal(0, 0.1)))
    return {
        "threshold_on": threshold * asymmetry,
        "threshold_off": threshold / asymmetry,
        "mismatch": between(0.04, 0.25),
        "jitter": random.uniform(0.05, 0.5),
        "refractory": round(between(20, 3000)),
        "lag": round(between(100, 3000)),
        "dark_lag": between(1, 10),
        "dark_level": between(0.005, 0.08),
        "leak_rate": between(0.01, 0.5),
        "noise_rate": between(0.03, 1) if random.random() < 0.75 else between(1, 10),
        "noise_spread": random.uniform(0.3, 1.5),
        "noise_on": random.uniform(0.15, 0.85),
        "hot_pixels": between(2e-5, 2e-3),
        "hot_rate": between(10, 300),
    }
