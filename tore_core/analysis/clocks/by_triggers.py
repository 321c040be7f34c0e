"""Pairs the trigger pulses of two recordings. Either may lack some, and their clocks may drift."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from tore_core.recording.alignment import Alignment, AlignmentError, AmbiguousAlignmentError
from tore_core.recording.recording import Recording
from tore_core.recording.streams import full_name
from tore_core.units import format_duration

MOST_PULSES = 1 << 18  # of each train; later ones are not looked at
_MOST_CHANNELS = 3
_JITTER = 300  # µs
_DRIFT = 2e-4  # several times that of two ordinary crystals
_LEAST_SHARE = 0.6  # of the pulses that could have a partner
_PATTERN = 4  # intervals that are compared to propose a pairing


@dataclass(frozen=True)
class _Train:
    """Times count from `origin`, so that floats hold them exactly."""

    t: np.ndarray
    origin: int
    watched: tuple[float, float]  # when a pulse would have been recorded

    @property
    def spacing(self) -> float:
        return float(np.median(np.diff(self.t))) if len(self.t) > 1 else math.inf

    def nearest(self, times: np.ndarray) -> np.ndarray:
        after = self.t.searchsorted(times).clip(0, len(self.t) - 1)
        before = (after - 1).clip(0)
        return np.where(times - self.t[before] < self.t[after] - times, before, after)

    def count(self, start: float, end: float) -> int:
        return int(self.t.searchsorted(end, "right") - self.t.searchsorted(start))


@dataclass(frozen=True)
class _Pairing:
    """A pulse at `t` of the first train has its partner at `t + shift + drift * t`."""

    shift: float
    drift: float
    anchor: int  # one of the first train's paired pulses
    offset: int  # between the recordings' own clocks: the median over the pairs
    pairs: int
    possible: int  # the fewer of the two trains' pulses while both recorded
    unpaired: int  # of either train, while both recorded
    length: float  # from the first pair to the last

    def at(self, t: float) -> float:
        return t + self.shift + self.drift * t


def match_triggers(
    first: Recording, other: Recording, near: int | None, progress: Callable[[float], object], least_spacing: int = 0
) -> Alignment:
    """`near` settles an ambiguous match, if the pulses are at least `least_spacing` apart."""
    for each in (first, other):
        if not len(each.triggers):
            raise AlignmentError(f"{full_name(each.source)} has no triggers: align by the event rates, or by hand.")
    edge = all(each.triggers.rising.any() for each in (first, other))
    couples = list(product(_trains(first, edge), _trains(other, edge)))
    sure, doubtful = [], []
    for done, (a, b) in enumerate(couples):
        matcher = _Matcher(a, b, lambda part, done=done: progress((done + part) / len(couples)))  # type: ignore[misc]
        if best := matcher.best():
            if matcher.has_rival(best):
                doubtful.append(matcher)
            else:
                sure.append(best)
    if sure:
        return _alignment(max(sure, key=lambda pairing: pairing.pairs))
    names = f"{full_name(first.source)} and {full_name(other.source)}"
    if not doubtful:
        raise AlignmentError(f"The triggers of {names} do not match: align by the event rates, or by hand.")
    matcher = max(doubtful, key=lambda each: each.spacing)
    if near is not None and matcher.spacing >= least_spacing and (chosen := matcher.nearest(near)):
        return _alignment(chosen, "the nearest of several matches")
    raise AmbiguousAlignmentError(
        f"The triggers of {names} are ambiguous, as pulses come every {format_duration(matcher.spacing, 3)} and match "
        "at several offsets: align by the event rates, or give a rough offset and take the nearest match."
    )


class _Matcher:
    def __init__(self, a: _Train, b: _Train, progress: Callable[[float], object]) -> None:
        self.a, self.b, self._progress = a, b, progress
        self.spacing = min(a.spacing, b.spacing)
        self._tolerance = max(min(_JITTER, self.spacing / 10), 1)
        self._tried: list[_Pairing] = []

    def best(self) -> _Pairing | None:
        ends = (0, 0), (len(self.a.t) - 1, len(self.b.t) - 1)
        mirrored = ((i, j) for j, i in self._proposals(self.b, self.a))
        proposals = list(dict.fromkeys([*ends, *self._proposals(self.a, self.b), *mirrored]))
        for done, (i, j) in enumerate(proposals):
            self._progress(done / len(proposals))
            if all(abs(each.at(self.a.t[i]) - self.b.t[j]) > self._tolerance for each in self._tried):
                self._tried += filter(None, [self._pair(i, j)])
        return max(filter(self._convinces, self._tried), key=lambda each: each.pairs - each.unpaired, default=None)

    def has_rival(self, best: _Pairing) -> bool:
        """One unpaired pulse decides nothing: a camera may have missed the first of a periodic train."""
        i, t = best.anchor, self.a.t[best.anchor]
        j = int(self.b.nearest(np.array([best.at(t)]))[0])
        beside = [self._pair(i, j + step) for step in (-2, -1, 1, 2) if 0 <= j + step < len(self.b.t)]
        beside += [self._pair(i + step, j) for step in (-1, 1) if 0 <= i + step < len(self.a.t)]
        return any(
            abs(each.at(t) - best.at(t)) > 2 * self._tolerance
            and 2 * each.pairs >= best.pairs
            and each.pairs >= _LEAST_SHARE * each.possible
            and each.unpaired < best.unpaired + 2 + 3 * math.sqrt(best.unpaired)
            and (each.pairs > 1 or best.pairs == 1)
            for each in (*self._tried, *filter(None, beside))
        )

    def nearest(self, offset: int) -> _Pairing | None:
        shift = offset + self.a.origin - self.b.origin
        shared = np.flatnonzero(
            np.abs(self.b.t[self.b.nearest(self.a.t + shift)] - self.a.t - shift) <= self.spacing / 2
        )
        if not len(shared):
            return None
        i = int(shared[len(shared) // 2])
        found = self._pair(i, int(self.b.nearest(self.a.t[i : i + 1] + shift)[0]))
        return found if found and found.pairs >= _LEAST_SHARE * found.possible else None

    def _proposals(self, a: _Train, b: _Train) -> Iterator[tuple[int, int]]:
        """For a few pulses of `a`, those of `b` that are followed by the most similar intervals."""
        own, others = np.diff(a.t), np.diff(b.t)
        if not len(own) or not len(others):
            return
        for i in {*np.linspace(0, len(own) - 1, 12).astype(int).tolist(), *own.argsort()[-4:].tolist()}:
            agreed, running = np.zeros(len(others)), np.ones(len(others), bool)
            for step, interval in enumerate(own[i : i + min(_PATTERN, len(others))]):
                same = np.abs(others[step:] - interval) <= self._tolerance + _DRIFT * interval
                running &= np.append(same, np.zeros(step, bool))
                agreed += running
            if agreed.any():
                places = np.flatnonzero(agreed == agreed.max())
                yield from ((i, int(j)) for j in places[np.abs(places - i).argsort(kind="stable")[:3]])

    def _pair(self, i: int, j: int) -> _Pairing | None:
        """Grows outwards from one pair, and fits the drift as it goes."""
        a, b, reach = self.a, self.b, 4
        shift, drift, slack = b.t[j] - a.t[i], 0.0, _DRIFT
        while True:
            t = a.t[max(i - reach, 0) : i + reach + 1]
            expected = t + shift + drift * t
            partners = b.t[b.nearest(expected)]
            paired = np.abs(partners - expected) <= self._tolerance + slack * np.abs(t - a.t[i])
            whole, t, shifts = len(t) == len(a.t), t[paired], (partners - t)[paired]
            if len(t) < (1 if reach <= 16 else 3):
                return None
            if len(t) > 1:
                centred = t - t.mean()
                drift = float(np.clip(centred @ (shifts - shifts.mean()) / (centred @ centred), -_DRIFT, _DRIFT))
                shift = float(np.mean(shifts - drift * t))
            if whole and (not slack or len(t) == 1):
                break
            reach, slack = reach * 4, slack * (len(t) == 1)
        watched = [(edge - shift) / (1 + drift) for edge in b.watched]
        start, end = max(a.watched[0], watched[0]), min(a.watched[1], watched[1])
        ends = start + shift + drift * start, end + shift + drift * end
        counts = [max(count, len(t)) for count in (a.count(start, end), b.count(*ends))]
        offset = round(float(np.median(shifts))) + b.origin - a.origin
        return _Pairing(shift, drift, i, offset, len(t), min(counts), sum(counts) - 2 * len(t), t[-1] - t[0])

    def _convinces(self, pairing: _Pairing) -> bool:
        counts = len(self.a.t), len(self.b.t)
        if pairing.pairs == min(counts) <= 2:
            return True
        by_chance = min(2 * self._tolerance / self.spacing, 1) ** (pairing.pairs - 1) * math.prod(counts)
        return pairing.pairs >= max(3, _LEAST_SHARE * pairing.possible) and by_chance < 0.01


def _trains(recording: Recording, rising: bool) -> Iterator[_Train]:
    """One for each of its busiest channels."""
    triggers = recording.triggers
    on_edge = triggers.rising.astype(bool) == rising
    channels, counts = np.unique(triggers.channel[on_edge], return_counts=True)
    for channel in channels[counts.argsort()[::-1][:_MOST_CHANNELS]]:
        t = np.unique(triggers.t[on_edge & (triggers.channel == channel)][:MOST_PULSES])
        origin, last = int(t[0]), int(t[-1])
        end = last if len(t) == MOST_PULSES else max(recording.end, last)
        yield _Train((t - origin).astype(float), origin, (min(recording.start - origin, 0), end - origin))


def _alignment(pairing: _Pairing, remark: str = "") -> Alignment:
    """Two pairs check only one interval, and a single pair checks nothing."""
    facts = [f"{pairing.pairs:,} pulse{'s' * (pairing.pairs > 1)} paired", remark]
    if (apart := abs(pairing.drift) * pairing.length) > _JITTER:
        facts.append(f"the clocks drift {format_duration(apart, 2)} apart, which is not corrected")
    confidence = pairing.pairs / pairing.possible * (1 - 0.5**pairing.pairs)
    return Alignment(pairing.offset, "triggers", round(confidence, 3), ", ".join(filter(None, facts)))
