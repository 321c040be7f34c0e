"""Time-Ordered Recent Event volumes (Baldwin, Liu, Almatrafi, Asari and Hirakawa)."""

import math
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import Choice, Duration, Integer
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.history.checkpoints import prepare_step
from tore_core.representations.history.cursor import fifo_at
from tore_core.representations.history.fifo import Fifo, LogScale
from tore_core.units import format_duration

K = Integer("k", "K", 4, "How many of its latest events each pixel keeps, per polarity: one layer for each.", 1, 32)
TAU = Duration(
    "tau",
    "τ",
    5_000_000,
    "The longest age told apart. Older events look the same as none.",
    slider=(1_000, 100_000_000),
)
TAU_PRIME = Duration(
    "tau_prime",
    "τ′",
    150,
    "The shortest age told apart. Younger events all look brand new, which hides the sensor's timing jitter.",
    slider=(1, 1_000_000),
)
SCALE = Choice(
    "scale",
    "Values",
    "paper",
    "The log of the age, from log τ′ to log τ (paper), or shifted to start at 0, as in the authors' code (reference).",
    {"paper": "Log of the age", "reference": "Log of the age, from 0"},
)


def log_scale(tau: int, tau_prime: int, scale: str) -> LogScale:
    if scale == "paper":
        return LogScale(0.0, math.log(tau_prime), math.log(tau))
    return LogScale(math.log(tau_prime + 1), 0.0, math.log(tau + 1) - math.log(tau_prime + 1))


class Tore(Representation):
    """The log ages of each pixel's K latest events: `(2, K, H, W)`, ON first, newest first."""

    name = "tore"
    title = "TORE"
    help = "The log ages of each pixel's K latest ON and OFF events."
    parameters = (K, TAU, TAU_PRIME, SCALE)

    def __init__(
        self,
        recording: Recording,
        k: int = K.default,
        tau: int = TAU.default,
        tau_prime: int = TAU_PRIME.default,
        scale: str = SCALE.default,
    ) -> None:
        super().__init__(recording, k=k, tau=tau, tau_prime=tau_prime, scale=scale)
        self.k, self.tau, self.tau_prime, self.scale = (self.values[each.name] for each in self.parameters)
        self._scale = log_scale(self.tau, self.tau_prime, self.scale)
        self.value_range = self._scale.low, self._scale.high
        self.empty = float(np.float32(self._scale.high))

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        if values["tau_prime"] >= values["tau"]:
            tau, tau_prime = format_duration(values["tau"]), format_duration(values["tau_prime"])
            raise ParameterError(f"τ′ ({tau_prime}) must be shorter than τ ({tau}): lower τ′ or raise τ.")
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, self.k, self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return Reach(self.tau)

    def prepare(self) -> bool:
        return prepare_step(self.recording, self.k, self.tau)

    def fifo(self, t: int) -> AbstractContextManager[Fifo]:
        """Borrow the slots that the volume at `t` is read from."""
        return fifo_at(self.recording, t, self.k, self.tau)

    def _fill(self, t: int, out: np.ndarray) -> None:
        with self.fifo(t) as fifo:
            fifo.read(t, self._scale, out)

    def ages(self, t: int, x: int, y: int) -> np.ndarray:
        """`(2, K)` ages in µs of one pixel's slots; infinite where a slot is empty or older than τ."""
        with self.fifo(t) as fifo:
            ages = fifo.pixel_ages(t, x, y)[:, : self.k]
        return np.where(ages <= self.tau, ages, np.inf)
