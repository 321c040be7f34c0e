"""Inceptive Event Time-Surfaces (Baldwin, Almatrafi, Kaufman, Asari and Hirakawa)."""

from functools import partial

import numpy as np
from numba import njit

from tore_core.intrinsics import prefetch
from tore_core.parameters import Choice, Duration, Switch
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.by_row import CELL_BITS, by_row
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS
from tore_core.threads import CORES, split

WINDOW = Duration("window", "Window", 100_000, "How far back from now events are taken.", slider=(100, 10_000_000))
FALLBACK = Switch(
    "fallback",
    "Fill gaps from all events",
    True,
    "A pixel with none of the chosen events takes the mean time of all its events.",
)
EVENTS = Choice(
    "events",
    "Events",
    "inceptive",
    "Whose mean time a pixel shows: all events, those that are not trailing (FSAE), or inceptive ones.",
    {"all": "All", "fsae": "FSAE", "inceptive": "Inceptive"},
)
_ALL, _FSAE, _INCEPTIVE = range(3)  # in the order of its choices


class Iets(Representation):
    """`(3, H, W)`: the OFF surface, the event count and the ON surface of a window, each from 0 to 1."""

    name = "iets"
    title = "IETS"
    help = "Inceptive event time surfaces as one image of three channels: OFF time, event count and ON time."
    value_range = 0.0, 1.0
    parameters = (WINDOW, TAU_MINUS, TAU_PLUS, FALLBACK, EVENTS)

    def __init__(
        self,
        recording: Recording,
        window: int = WINDOW.default,
        tau_minus: int = TAU_MINUS.default,
        tau_plus: int = TAU_PLUS.default,
        fallback: bool = FALLBACK.default,
        events: str = EVENTS.default,
    ) -> None:
        super().__init__(
            recording, window=window, tau_minus=tau_minus, tau_plus=tau_plus, fallback=fallback, events=events
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return 3, self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return Reach(self.values["window"])

    def _fill(self, t: int, out: np.ndarray) -> None:
        self.fill_and_count(t, out)

    def fill_and_count(self, t: int, out: np.ndarray) -> dict[str, int]:
        """Write the image at `t` into a contiguous `out`, and count the window's events of each kind."""
        window, tau_minus, tau_plus, fallback, chosen = (self.values[each.name] for each in self.parameters)
        # Grouped by row, the state of every pixel in play fits in the processor's cache.
        with by_row(self.recording, t - window, t) as (packed, runs):
            if not runs:
                out.fill(0)
                return dict.fromkeys(EVENTS.choices, 0)
            first, bounds = runs[0].first, np.array([run.bounds for run in runs])
            delays, total = np.array([run.first - first for run in runs]), int((bounds[:, -1] - bounds[:, 0]).sum())
            rule = tau_minus, tau_plus, list(EVENTS.choices).index(chosen), fallback
            fill = partial(_surfaces, packed, bounds, delays, *rule, 1 / max(runs[-1].last - first, 1), out)
            parts = split(fill, self.recording.height, CORES if total + out.size > 1 << 19 else 1)
        leading, inceptive, most = zip(*parts, strict=True)
        out[1] /= np.float32(max(most))
        return dict(zip(EVENTS.choices, (total, sum(leading), sum(inceptive)), strict=True))


@njit(nogil=True, cache=True, error_model="numpy")
def _surfaces(
    packed: np.ndarray,
    bounds: np.ndarray,
    delays: np.ndarray,
    tau_minus: int,
    tau_plus: int,
    chosen: int,
    fallback: bool,
    scale: float,
    out: np.ndarray,
    top: int,
    bottom: int,
) -> tuple[int, int, int]:
    """Returns how many events lead and how many are inceptive, and the most that any pixel has."""
    width = out.shape[2]
    # For each polarity and pixel of a row: twice its latest time, plus 1 if that event began a burst.
    latest = np.empty(2 * width, np.int64)
    # For each again: those of its other events, then of its chosen ones. With none chosen, the others are all.
    sums, counts = np.empty(4 * width), np.empty(4 * width, np.int32)
    totals = np.empty(2 * width, np.int32)
    leading_total = inceptive_total = 0
    most = np.int32(0)
    for y in range(top, bottom):
        latest[:], sums[:], counts[:] = -(1 << 60), 0, 0
        for run in range(len(bounds)):
            delay, first, last = delays[run], bounds[run, y], bounds[run, y + 1]
            for i in range(np.uint64(first), np.uint64(last)):
                prefetch(packed, np.int64(i) + last - first)  # the next row's
                t, cell = (packed[i] >> CELL_BITS) + delay, np.uint64(packed[i] & (1 << CELL_BITS) - 1)
                gap = t - (latest[cell] >> 1)
                leading = gap > tau_minus
                confirms = latest[cell] & (gap <= tau_plus)  # the previous event turns out to be inceptive
                latest[cell] = 2 * t + leading
                leading_total += leading
                inceptive_total += confirms
                at = cell + cell + np.uint64(confirms if chosen == _INCEPTIVE else leading | (chosen == _ALL))
                sums[at] += t - (gap & -confirms & -(chosen == _INCEPTIVE))
                counts[at] += 1
        for p in range(2):
            ours = slice(2 * p * width, 2 * (p + 1) * width)
            _means(sums[ours], counts[ours], fallback, scale, out[2 * p, y], totals[p * width :])
        row, on = out[1, y], totals[width:]
        for x in range(width):
            row[x] = count = np.int32(totals[x] + on[x])
            most = max(most, count)
    return leading_total, inceptive_total, int(most)


@njit(forceinline=True, error_model="numpy")
def _means(
    sums: np.ndarray, counts: np.ndarray, fallback: bool, scale: float, out: np.ndarray, totals: np.ndarray
) -> None:
    for x in range(len(out)):
        others, chosen, other_sum, chosen_sum = counts[2 * x], counts[2 * x + 1], sums[2 * x], sums[2 * x + 1]
        total, count = (other_sum, others) if fallback & (chosen == 0) else (chosen_sum, chosen)
        out[x], totals[x] = np.float32(total * scale) / np.float32(max(count, np.int32(1))), others + chosen
