"""Whether a recording looks sound: the findings of each kind, and a verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tore_core.analysis.activity import add_counts
from tore_core.analysis.cures import after_filter, cures_in, unfiltered
from tore_core.analysis.gaps import find_gaps
from tore_core.analysis.lights import Light, find_lights
from tore_core.analysis.noise import Noise, measure_noise
from tore_core.analysis.pixel import next_event
from tore_core.analysis.rates import Rates
from tore_core.analysis.saturation import find_saturation
from tore_core.filters.denoise.hot_pixels import hot_pixels
from tore_core.recording.recording import Recording
from tore_core.units import format_count, format_duration, format_hz

MOST_FINDINGS = 20  # of each kind, the worst first
BALANCED = 0.35, 0.65  # the share of ON events
PEAK_FACTOR = 4  # times the median rate
NOISY = 1.0, 0.25  # events a second at each pixel, and their share of all: a busy scene makes some lone events too
CURED = 0.75  # a light that has lost this share of its strength to the filter is no finding

# Each kind of finding, in the order of a report: its heading, and the filter that cures it.
KINDS = {
    "flicker": ("Flicker", "flicker"),
    "hot pixel": ("Hot pixels", "hot"),
    "noise": ("Noise", "fast"),
    "gap": ("Gaps", None),
    "saturation": ("Saturation of the readout", None),
    "balance": ("Imbalance", None),
    "peak": ("Rate peaks", None),
}
_FURTHER = {  # what to try when a cure was not enough
    "flicker": "set the Flicker filter's frequency to 0, which finds it",
    "hot pixel": "lower the Hot pixels filter's factor",
    "noise": "raise the denoiser's threshold",
}

_RUN = 1 << 20
_SHORTEST_BIN = 1_000
_MOST_BINS = 1 << 16
_EVENTS_PER_BIN = 100  # on average, so that chance makes no peak
_TILE = 8  # a finding's place is the middle of the busiest square of this side


@dataclass(frozen=True)
class Finding:
    """`[start, end)` is when, and `t` a time at which it can be seen. A gap has no place."""

    kind: str  # one of KINDS
    text: str
    t: int
    start: int
    end: int
    x: int | None = None
    y: int | None = None


@dataclass(frozen=True)
class Group:
    """The findings of one kind."""

    kind: str
    title: str
    cure: str | None  # the name of a filter to add
    total: int
    findings: tuple[Finding, ...]
    treated: bool  # they are what its cure has left


@dataclass(frozen=True, eq=False)
class Health:
    activity: np.ndarray  # (2, H, W) counts, ON first
    hot: np.ndarray  # (H, W) mask
    rates: Rates
    findings: tuple[Finding, ...]
    totals: dict[str, int]  # how many there are of each kind, listed or not
    lights: tuple[Light, ...]  # the strongest first, and any that are cured last
    noise_rate: float  # events a second at each pixel
    treated: tuple[str, ...]  # the kinds whose cure is among the filters

    @property
    def flicker_hz(self) -> float | None:
        return self.lights[0].hz if self.totals["flicker"] else None

    @property
    def events(self) -> int:
        return int(self.rates.counts.sum())

    @property
    def on_share(self) -> float:
        return int(self.rates.counts[0].sum()) / self.events if self.events else 0.5

    @property
    def groups(self) -> list[Group]:
        """For the kinds that have any."""
        groups = []
        for kind in filter(self.totals.get, self.totals):
            (title, cure), treated = KINDS[kind], kind in self.treated
            findings = tuple(each for each in self.findings if each.kind == kind)
            groups.append(Group(kind, title, None if treated else cure, self.totals[kind], findings, treated))
        return groups

    @property
    def verdict(self) -> str:
        """Peaks do not count against a recording: a sudden movement makes one."""
        totals, words = self.totals, {"saturation": "a saturated readout", "balance": f"{self.on_share:.0%} ON events"}
        words |= {"flicker": f"flicker at {format_hz(self.flicker_hz or 0)}", "noise": "much noise"}
        words |= {kind: f"{totals[kind]:,} {kind}{'s' * (totals[kind] > 1)}" for kind in ("hot pixel", "gap")}
        curable, lost, uneven = (
            _listed([words[kind] for kind in kinds if totals[kind] and kind not in self.treated])
            for kinds in (("flicker", "hot pixel", "noise"), ("gap", "saturation"), ("balance",))
        )
        if not self.events:
            return "There are no events to judge."
        left = [kind for kind in self.treated if totals[kind]]
        opening = "This recording is usable." if curable or uneven or left else "This recording looks sound."
        sentences = (
            f"This recording may have lost events: it has {lost}." if lost else opening,
            curable and f"It {'also ' * bool(lost)}has {curable}, which filters can reduce.",
            *(_what_filtering_did(light) for light in self.lights[:1]),
            *(
                f"After filtering it still has {words[kind]}: {_FURTHER[kind]}."
                for kind in left
                if kind != "flicker" or self.lights[0].removed is None
            ),
            uneven and f"With {uneven}, its polarities are out of balance.",
        )
        return " ".join(filter(None, sentences))


def _is_cured(light: Light) -> bool:
    return (light.removed or 0) >= CURED


def _what_filtering_did(light: Light) -> str:
    if light.removed is None:
        return ""
    flicker = f"the flicker at {format_hz(light.hz)}"
    if _is_cured(light):
        return f"Filtering has taken out {min(light.removed, 0.99):.0%} of {flicker}."
    return f"Filtering has taken out what it safely can of {flicker}: the rest needs steadier lighting."


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def health_bins(recording: Recording) -> Rates:
    start, end, count = recording.start, recording.end, recording.stop - recording.dropped
    return Rates.empty(start, end, min((end - start) // _SHORTEST_BIN, count // _EVENTS_PER_BIN, _MOST_BINS))


def check_health(recording: Recording, progress: Callable[[float], object] | None = None) -> Health:
    """One pass over the events, and a few short looks back. `progress(fraction)` may raise to cancel.

    Gaps and saturation are the camera's losses, which a filter neither causes nor cures: they are found before any.
    """
    progress, positions = progress or (lambda fraction: None), range(*recording.positions())
    source, cures = unfiltered(recording), cures_in(recording)
    rates = health_bins(recording)
    recorded = health_bins(source) if recording.thinned else rates
    activity = np.zeros((2, recording.height, recording.width), np.int64)
    gaps, previous = [np.empty((0, 2), np.int64)], None
    for first in positions[::_RUN]:
        progress(0.8 * (first - positions.start) / len(positions))
        for run in recording.chunks(first, first + _RUN):
            add_counts(run.x, run.y, run.p, activity)
            rates.add(run.t, run.p)
        for run in source.chunks(first, first + _RUN):
            if recorded is not rates:
                recorded.add(run.t, run.p)
            gaps.append(find_gaps(run.t, int(run.t[0]) if previous is None else previous))
            previous = int(run.t[-1])
    hot = hot_pixels(recording)
    lights = find_lights(recording, lambda fraction: progress(0.8 + 0.2 * fraction))
    if "flicker" in cures:
        lights = sorted(after_filter(lights, cures["flicker"]), key=_is_cured)
    noise, silences = measure_noise(recording, hot), np.concatenate(gaps)
    kinds = {
        "flicker": _flicker([light for light in lights if not _is_cured(light)]),
        "hot pixel": _hot_pixels(recording, activity.sum(0), hot),
        "noise": _noise(recording, noise, int(rates.counts.sum())),
        "gap": _gaps(silences, find_lights(source) if recording.thinned and len(silences) else lights),
        "saturation": _saturation(recording, recorded),
        "balance": _balance(recording, rates),
        "peak": _peaks(recording, rates, lights),
    }
    progress(1.0)
    findings = tuple(finding for _, listed in kinds.values() for finding in listed)
    totals = {kind: total for kind, (total, _) in kinds.items()}
    treated = tuple(kind for kind, (_, cure) in KINDS.items() if cure in cures)
    return Health(activity, hot, rates, findings, totals, tuple(lights), noise.rate, treated)


def _worst(sizes: np.ndarray) -> np.ndarray:
    return np.argsort(-sizes, kind="stable")[:MOST_FINDINGS]


def _flicker(lights: list[Light]) -> tuple[int, list[Finding]]:
    findings = []
    for light in lights[:MOST_FINDINGS]:
        hz, place = format_hz(light.hz), f"most strongly near ({light.x}, {light.y})"
        text = f"A light flickers at {hz}, {place}."
        if light.removed is not None:
            text = (
                f"{1 - light.removed:.0%} of the flicker at {hz} is left, {place}. "
                "A light shifts the times of moving things' events, and the filter keeps those events."
            )
        findings.append(Finding("flicker", text, light.t, light.start, light.end, light.x, light.y))
    return len(lights), findings


def _noise(recording: Recording, noise: Noise, events: int) -> tuple[int, list[Finding]]:
    seconds = (recording.end - recording.start) / 1e6
    share = min(noise.rate * recording.width * recording.height * seconds / max(events, 1), 1)
    if noise.rate < NOISY[0] or share < NOISY[1] or events < _EVENTS_PER_BIN:
        return 0, []
    text = f"Noise fires each pixel about {noise.rate:.2g} times a second: about {share:.0%} of all events."
    return 1, [Finding("noise", text, noise.t, recording.start, recording.end, noise.x, noise.y)]


def _saturation(recording: Recording, rates: Rates) -> tuple[int, list[Finding]]:
    runs, findings = find_saturation(rates), []
    for first, last in runs[_worst(runs[:, 1] - runs[:, 0])].tolist():
        start, since, end = rates.edges[[first, last - 1, last]].tolist()
        rate = format_count(rates.counts[:, first:last].sum() / (end - start) * 1e6)
        text = f"The rate stays at its ceiling of {rate} events/s for {format_duration(end - start, 3)}."
        findings.append(Finding("saturation", text, end, start, end, *_busiest(recording, since, end)))
    return len(runs), findings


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


def _gaps(gaps: np.ndarray, lights: list[Light]) -> tuple[int, list[Finding]]:
    for light in lights:  # the quiet between two flashes is no gap
        gaps = gaps[(gaps[:, 1] - gaps[:, 0] > 1e6 / light.hz) | (gaps[:, 1] < light.start) | (gaps[:, 0] > light.end)]
    return len(gaps), [
        Finding("gap", f"No events for {format_duration(after - before, 3)}.", after, before + 1, after)
        for before, after in gaps[_worst(gaps[:, 1] - gaps[:, 0])].tolist()
    ]


def _peaks(recording: Recording, rates: Rates, lights: list[Light]) -> tuple[int, list[Finding]]:
    """A peak lasts while the rate stays above half its threshold, so that a ragged one counts once."""
    rate = _without_flicker(rates, lights)
    usual = float(np.median(rate[rate > 0])) if rate.any() else np.inf
    runs = np.flatnonzero(np.diff(rate >= PEAK_FACTOR / 2 * usual, prepend=False, append=False)).reshape(-1, 2)
    tops = np.array([first + rate[first:last].argmax() for first, last in runs], np.int64)
    real = (rate[tops] >= PEAK_FACTOR * usual) & (rate[tops] * np.diff(rates.edges)[tops] >= _EVENTS_PER_BIN * 1e6)
    runs, tops, findings = runs[real], tops[real], []
    for index in _worst(rate[tops]):
        top = tops[index]
        since, t = rates.edges[top : top + 2].tolist()
        text = f"The rate peaks at {format_count(rate[top])} events/s, {rate[top] / usual:,.0f} times its median."
        start, end = rates.edges[runs[index]].tolist()
        findings.append(Finding("peak", text, t, start, end, *_busiest(recording, since, t)))
    return len(tops), findings


def _without_flicker(rates: Rates, lights: list[Light]) -> np.ndarray:
    """The rate in each bin, averaged over a whole number of each light's cycles."""
    rate, edges = rates.per_second.sum(0), (rates.edges - rates.edges[0]).astype(float)
    for light in lights:
        period = 1e6 / light.hz
        width = min(np.ceil(edges[1] / period) * period, edges[-1])
        since = np.clip((edges[:-1] + edges[1:] - width) / 2, 0, edges[-1] - width)
        before = np.append(0, (rate * np.diff(edges)).cumsum())
        rate = (np.interp(since + width, edges, before) - np.interp(since, edges, before)) / width
    return rate


def _busiest(recording: Recording, start: int, end: int, plane: int | None = None) -> tuple[int, int]:
    counts = np.zeros((2, recording.height // _TILE + 1, recording.width // _TILE + 1), np.int64)
    for run in recording.chunks(*recording.positions(start, end)):
        add_counts(run.x // _TILE, run.y // _TILE, run.p, counts)
    tiles = counts.sum(0) if plane is None else counts[plane] - counts[1 - plane]
    y, x = (int(tile) * _TILE + _TILE // 2 for tile in np.unravel_index(tiles.argmax(), tiles.shape))
    return min(x, recording.width - 1), min(y, recording.height - 1)
