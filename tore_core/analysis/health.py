"""Whether a recording looks sound: hot pixels, ON/OFF balance, gaps and peaks of rate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from tore_core.analysis.gaps import find_gaps
from tore_core.analysis.pixel import next_event
from tore_core.analysis.rates import Rates
from tore_core.filters.denoise.hot_pixels import hot_pixels
from tore_core.recording.recording import Recording
from tore_core.units import format_count, format_duration

MOST_FINDINGS = 20  # of each kind, the worst first
BALANCED = 0.35, 0.65  # the share of ON events
PEAK_FACTOR = 4  # times the median rate

_RUN = 1 << 20
_SHORTEST_BIN = 1_000
_MOST_BINS = 1 << 16
_EVENTS_PER_BIN = 100  # on average, so that chance makes no peak
_TILE = 8  # a finding's place is the middle of the busiest square of this side


@dataclass(frozen=True)
class Finding:
    """`[start, end)` is when, and `t` a time at which it can be seen. A gap has no place."""

    kind: str  # "hot pixel", "balance", "gap" or "peak"
    text: str
    t: int
    start: int
    end: int
    x: int | None = None
    y: int | None = None


@dataclass(frozen=True, eq=False)
class Health:
    activity: np.ndarray  # (2, H, W) counts, ON first
    hot: np.ndarray  # (H, W) mask
    rates: Rates
    findings: tuple[Finding, ...]
    totals: dict[str, int]  # how many there are of each kind, listed or not

    @property
    def events(self) -> int:
        return int(self.rates.counts.sum())

    @property
    def on_share(self) -> float:
        return int(self.rates.counts[0].sum()) / self.events if self.events else 0.5


def health_bins(recording: Recording) -> Rates:
    start, end, count = recording.start, recording.end, recording.stop - recording.dropped
    return Rates.empty(start, end, min((end - start) // _SHORTEST_BIN, count // _EVENTS_PER_BIN, _MOST_BINS))


def check_health(recording: Recording, progress: Callable[[float], object] | None = None) -> Health:
    """One pass over the events, and a few short looks back. `progress(fraction)` may raise to cancel."""
    progress, positions = progress or (lambda fraction: None), range(*recording.positions())
    rates = health_bins(recording)
    activity = np.zeros((2, recording.height, recording.width), np.int64)
    gaps, previous = [np.empty((0, 2), np.int64)], None
    for first in positions[::_RUN]:
        progress((first - positions.start) / len(positions))
        for run in recording.chunks(first, first + _RUN):
            _count(run.x, run.y, run.p, activity)
            rates.add(run.t, run.p)
            gaps.append(find_gaps(run.t, int(run.t[0]) if previous is None else previous))
            previous = int(run.t[-1])
    hot = hot_pixels(recording)
    kinds = {
        "hot pixel": _hot_pixels(recording, activity.sum(0), hot),
        "balance": _balance(recording, rates),
        "gap": _gaps(np.concatenate(gaps)),
        "peak": _peaks(recording, rates),
    }
    progress(1.0)
    findings = tuple(finding for _, listed in kinds.values() for finding in listed)
    return Health(activity, hot, rates, findings, {kind: total for kind, (total, _) in kinds.items()})


def _worst(sizes: np.ndarray) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")[:MOST_FINDINGS]


def _hot_pixels(recording: Recording, counts: np.ndarray, hot: np.ndarray) -> tuple[int, list[Finding]]:
    start, end, findings = recording.start, recording.end, []
    for y, x in np.argwhere(hot)[_worst(counts[hot])].tolist():
        rate, share = counts[y, x] / (end - start) * 1e6, counts[y, x] / counts.sum()
        fired = next_event(recording, x, y, (start + end) // 2, _RUN).t
        text = f"Pixel ({x}, {y}) is hot: {format_count(rate)} events/s, {share:.2%} of all events."
        findings.append(Finding("hot pixel", text, end if fired is None else fired + 1, start, end, x, y))
    return int(hot.sum()), findings


def _balance(recording: Recording, rates: Rates) -> tuple[int, list[Finding]]:
    """Placed where and when the commoner polarity is most in excess."""
    on, total = int(rates.counts[0].sum()), int(rates.counts.sum())
    if total < _EVENTS_PER_BIN or BALANCED[0] <= on / total <= BALANCED[1]:
        return 0, []
    commoner = int(2 * on < total)
    worst = int((rates.counts[commoner] - rates.counts[1 - commoner]).argmax())
    start, end = rates.edges[worst : worst + 2].tolist()
    text = f"{on / total:.0%} of the events are ON: the thresholds may be uneven, or the light changing."
    place = _busiest(recording, start, end, commoner)
    return 1, [Finding("balance", text, end, recording.start, recording.end, *place)]


def _gaps(gaps: np.ndarray) -> tuple[int, list[Finding]]:
    return len(gaps), [
        Finding("gap", f"No events for {format_duration(after - before, 3)}.", after, before + 1, after)
        for before, after in gaps[_worst(gaps[:, 1] - gaps[:, 0])].tolist()
    ]


def _peaks(recording: Recording, rates: Rates) -> tuple[int, list[Finding]]:
    """A peak lasts while the rate stays above half its threshold, so that a ragged one counts once."""
    rate = rates.per_second.sum(0)
    usual = float(np.median(rate[rate > 0])) if rate.any() else np.inf
    runs = np.flatnonzero(np.diff(rate >= PEAK_FACTOR / 2 * usual, prepend=False, append=False)).reshape(-1, 2)
    tops = np.array([first + rate[first:last].argmax() for first, last in runs], np.int64)
    real = (rate[tops] >= PEAK_FACTOR * usual) & (rates.counts[:, tops].sum(0) >= _EVENTS_PER_BIN)
    runs, tops, findings = runs[real], tops[real], []
    for index in _worst(rate[tops]):
        top = tops[index]
        since, t = rates.edges[top : top + 2].tolist()
        text = f"The rate peaks at {format_count(rate[top])} events/s, {rate[top] / usual:,.0f} times its median."
        start, end = rates.edges[runs[index]].tolist()
        findings.append(Finding("peak", text, t, start, end, *_busiest(recording, since, t)))
    return len(tops), findings


def _busiest(recording: Recording, start: int, end: int, plane: int | None = None) -> tuple[int, int]:
    counts = np.zeros((2, recording.height // _TILE + 1, recording.width // _TILE + 1), np.int64)
    for run in recording.chunks(*recording.positions(start, end)):
        _count(run.x // _TILE, run.y // _TILE, run.p, counts)
    tiles = counts.sum(0) if plane is None else counts[plane] - counts[1 - plane]
    y, x = (int(tile) * _TILE + _TILE // 2 for tile in np.unravel_index(tiles.argmax(), tiles.shape))
    return min(x, recording.width - 1), min(y, recording.height - 1)


@njit(nogil=True, cache=True)
def _count(x: np.ndarray, y: np.ndarray, p: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(x)):
        counts[np.uint8(p[i] ^ 1), y[i], x[i]] += 1
