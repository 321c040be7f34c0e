"""Filters with a fixed rule. Each keeps exactly its rule's events at a threshold of 0.5, and grades them around it."""

from collections.abc import Hashable
from math import comb, log
from typing import Any, ClassVar

import numpy as np
from numba import njit

from tore_core.errors import ParameterError
from tore_core.filters.denoise.ages import NeighbourAges, PacedAges, PixelAges
from tore_core.filters.denoise.hot_pixels import FACTOR, heat, heat_stage
from tore_core.filters.denoise.scorer import Scorer
from tore_core.parameters import Duration, Integer, Parameter
from tore_core.recording.kernels import look_up
from tore_core.recording.recording import Recording
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS


class _Window(Duration):
    """0 is written `auto`."""

    def parse(self, text: str) -> int:
        return 0 if text.strip().lower() == "auto" else super().parse(text)

    def format(self, value: Any) -> str:
        return super().format(value) if value else "auto"

    def _refusal(self, allowed: str, value: Any) -> ParameterError:
        return super()._refusal(allowed.replace("from auto to", "up to") + ", or 0 for auto", value)


WINDOW = _Window(
    "window",
    "Window",
    0,
    "How recently a neighbouring pixel must have fired. Auto, or 0, is 20 ms, and up to 200 ms on a quiet sensor.",
    0,
)
NEIGHBOURS = Integer("neighbours", "Neighbours", 2, "How many of the eight pixels around must have fired.", 1, 8)
PERIOD = Duration("period", "Period", 1_000, "The shortest gap allowed between two events of one pixel.")

SHORTEST, LONGEST = 20_000, 200_000  # µs, of an automatic window
PASSING = 0.2  # the share that would pass one between those, if all events were random noise
REACH = 32  # ages are graded up to this many times a rule's limit
_BELOW_HALF = np.nextafter(np.float32(0.5), np.float32(0))


@njit(nogil=True, cache=True, error_model="numpy")
def _grade(ages: np.ndarray, limit: int, young: bool) -> np.ndarray:
    """Scores that reach 0.5 where `age < limit` equals `young`."""
    scores = np.empty(len(ages), np.float32)
    for i in range(len(ages)):
        age, edge = np.float32(ages[i]), np.float32(limit)
        score = (edge if young else age) / (edge + age)
        passes = (ages[i] < limit) == young  # in whole numbers, so that rounding never decides
        scores[i] = max(score, np.float32(0.5)) if passes else min(score, _BELOW_HALF)
    return scores


def _events_per_pixel(neighbours: int) -> float:
    """How many of random noise must fall in a window for the share `PASSING` to have so many recent neighbours."""
    fired = np.linspace(0, 1, 1001)
    passing = sum(comb(8, n) * fired**n * (1 - fired) ** (8 - n) for n in range(neighbours, 9))
    return -log(1 - np.interp(PASSING, passing, fired))


class Stcf(Scorer):
    help = "Keeps an event if several of the pixels around it fired within the window."
    parameters: ClassVar[tuple[Parameter, ...]] = (WINDOW, NEIGHBOURS)

    def __init__(self, recording: Recording, window: int, neighbours: int = 1) -> None:
        self.recording, self.window = recording, window or SHORTEST
        if window:
            ages = NeighbourAges(recording, REACH * window, neighbours)
        else:
            count = max(round(_events_per_pixel(neighbours) * recording.width * recording.height), 1)
            ages = PacedAges(recording, REACH * SHORTEST, neighbours, count, SHORTEST, LONGEST)
        self.replay = self.ages = ages

    def score(self, first: int, last: int) -> np.ndarray:
        return _grade(self.ages.between(first, last), self.window, True)


class Baf(Stcf):
    help = "Keeps an event if one of the pixels around it fired within the window."
    parameters = (WINDOW,)


class Refractory(Scorer):
    help = "Drops an event that comes less than a period after its pixel's previous one."
    parameters = (PERIOD,)

    def __init__(self, recording: Recording, period: int) -> None:
        self.recording, self.period = recording, period
        self.replay = self.ages = PixelAges(recording, REACH * period, by_polarity=False)

    def score(self, first: int, last: int) -> np.ndarray:
        return _grade(self.ages.between(first, last), self.period, False)


class Fsae(Scorer):
    help = "Keeps inceptive and isolated events."
    parameters: ClassVar[tuple[Parameter, ...]] = (TAU_MINUS,)

    def __init__(self, recording: Recording, tau_minus: int, tau_plus: int = 0) -> None:
        self.recording = recording
        self.before, self.after = tau_minus + 1, tau_plus + 1  # the rules say ≤
        horizon = REACH // 4 * max(self.before, self.after)
        self.replay = self.ages = PixelAges(recording, horizon, by_polarity=True)

    def score(self, first: int, last: int) -> np.ndarray:
        return _grade(self.ages.between(first, last), self.before, False)


class Inceptive(Fsae):
    help = "Keeps the first event of each burst."
    parameters = (TAU_MINUS, TAU_PLUS)
    block = 1 << 21

    def __init__(self, recording: Recording, tau_minus: int, tau_plus: int) -> None:
        super().__init__(recording, tau_minus, tau_plus)
        self.look_ahead = self.after

    def score(self, first: int, last: int) -> np.ndarray:
        return np.minimum(super().score(first, last), self._followed(first, last))

    def _followed(self, first: int, last: int) -> np.ndarray:
        """0 if nothing follows within τ⁺: grading a longer gap would make a stream wait for it."""
        gaps = self.ages.ahead(first, last, self.after)
        return _grade(gaps, self.after, True) * (gaps < self.after)


class InceptiveAndTrailing(Inceptive):
    help = "Keeps whole bursts and drops isolated events."

    def score(self, first: int, last: int) -> np.ndarray:
        return np.maximum(_grade(self.ages.between(first, last), self.before, True), self._followed(first, last))


class HotPixels(Scorer):
    help = "Drops all events of pixels that fire steadily and far more often than those around them."
    parameters = (FACTOR,)

    def __init__(self, recording: Recording, factor: float) -> None:
        self.recording = recording
        self.factor = factor
        self.image: np.ndarray | None = None

    @classmethod
    def stage(cls, recording: Recording) -> Hashable:
        return heat_stage(recording)

    def reads(self, first: int, last: int) -> tuple[int, int]:
        return self.recording.positions() if self.image is None else (first, last)

    def score(self, first: int, last: int) -> np.ndarray:
        if self.image is None:
            self.image = self.factor / (self.factor + heat(self.recording))
        events = self.recording.run(first, last).events
        return look_up(self.image, events.x, events.y)
