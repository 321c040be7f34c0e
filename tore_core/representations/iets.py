"""Inceptive Event Time-Surfaces (Baldwin, Almatrafi, Kaufman, Asari and Hirakawa)."""

from functools import partial

import numpy as np
from numba import njit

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
    # For each pixel and polarity of a row: its latest time, whether that event began a burst, and two sums and counts.
    latest = np.empty(2 * width, np.int64)
    leads = np.empty(2 * width, np.bool_)
    sum_all, sum_chosen = np.empty(2 * width), np.empty(2 * width)
    count_all, count_chosen = np.empty(2 * width, np.int32), np.empty(2 * width, np.int32)
    means = np.empty(2 * width, np.float32)
    leading_total = inceptive_total = most = 0
    for y in range(top, bottom):
        for cell in range(2 * width):
            latest[cell], leads[cell] = -(1 << 60), False
            sum_all[cell] = sum_chosen[cell] = count_all[cell] = count_chosen[cell] = 0
        for run in range(len(bounds)):
            delay = delays[run]
            for event in packed[bounds[run, y] : bounds[run, y + 1]]:
                t, at = (event >> CELL_BITS) + delay, np.uint64(event & (1 << CELL_BITS) - 1)
                previous = latest[at]
                leading = t - previous > tau_minus
                confirms = leads[at] & (t - previous <= tau_plus)  # the previous event turns out to be inceptive
                latest[at], leads[at] = t, leading
                leading_total += leading
                inceptive_total += confirms
                taken = True if chosen == 0 else leading if chosen == 1 else confirms
                sum_chosen[at] += taken * (previous if chosen == 2 else t)
                count_chosen[at] += taken
                sum_all[at] += t
                count_all[at] += 1
        for cell in range(2 * width):
            falls = fallback & (count_chosen[cell] == 0)
            total = sum_chosen[cell] + falls * sum_all[cell]
            means[cell] = np.float32(total * scale) / np.float32(max(count_chosen[cell] + falls * count_all[cell], 1))
        off, count, on = out[0, y], out[1, y], out[2, y]
        for x in range(width):
            off[x], on[x] = means[2 * x], means[2 * x + 1]
            count[x] = count_all[2 * x] + count_all[2 * x + 1]
            most = max(most, count_all[2 * x] + count_all[2 * x + 1])
    return leading_total, inceptive_total, most
