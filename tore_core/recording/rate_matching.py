"""Finds the offset at which two recordings' event rates rise and fall together. It counts events by searching."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tore_core.recording.alignment import Alignment, AlignmentError, AmbiguousAlignmentError
from tore_core.recording.recording import Recording
from tore_core.recording.streams import full_name
from tore_core.units import format_duration

MOST_BINS = 1 << 17
LEAST_CONFIDENCE = 0.5
_FINEST = 250  # µs in a bin
_FEWEST_BINS = 48
_TREND = 33  # bins over which the rate's slow part is taken out
_SIGNIFICANT = 5.5  # standard deviations; every offset at several widths of bin is tried
_NOTABLE = 3.0
_BEYOND_DOUBT = 10.0
_START_UP = 100_000  # µs in which a sensor may fire a burst that has nothing to do with the scene


class Curve(NamedTuple):
    """Anything that mounts up over `[start, end)`, as events do."""

    start: int
    end: int
    total: Callable[[np.ndarray], np.ndarray]  # up to each of these times


class _Match(NamedTuple):
    offset: float
    width: int  # of a bin
    correlation: float
    significance: float
    rival: float  # the correlation at the best other offset

    @property
    def confidence(self) -> float:
        return math.sqrt(max(self.correlation**2 - self.rival**2, 0))

    @property
    def stands_out(self) -> bool:
        """Counting noise keeps the correlation of sparse recordings low, even where they clearly match."""
        return self.significance >= _BEYOND_DOUBT and self.correlation >= max(2 * self.rival, 0.2)


def match_rates(first: Recording, other: Recording, progress: Callable[[float], object]) -> Alignment:
    names = f"{full_name(first.source)} and {full_name(other.source)}"
    return match_curves(curve_of(first), curve_of(other), names, progress)


def curve_of(recording: Recording) -> Curve:
    return Curve(recording.start, recording.end, recording.positions_at)


def match_curves(
    first: Curve, other: Curve, names: str, progress: Callable[[float], object], finest: int = _FINEST
) -> Alignment:
    """The scene's changes may be quick or slow, so several widths of bin are tried, from `finest` µs up."""
    finest = max(finest, _FINEST)
    starts = [each.start + min(_START_UP, (each.end - each.start) // 50) for each in (first, other)]
    lengths = [each.end - start for each, start in zip((first, other), starts, strict=True)]
    width = max(finest, -(-max(lengths) // MOST_BINS))
    if min(lengths) < _FEWEST_BINS * width:
        raise AlignmentError(f"One of {names} is too short to match their event rates: align by triggers, or by hand.")
    a = _counts(first, starts[0], width, lengths[0] // width)
    progress(0.3)
    b = _counts(other, starts[1], width, lengths[1] // width)
    matches = []
    while min(len(a), len(b)) >= _FEWEST_BINS:
        progress(0.6)
        matches.append(_match(a, b, width, starts[1] - starts[0]))
        a, b, width = _halved(a), _halved(b), 2 * width
    strong = [each for each in matches if each.significance >= _SIGNIFICANT and each.correlation >= LEAST_CONFIDENCE]
    matches = strong or [each for each in matches if each.stands_out]
    if not matches:
        raise AlignmentError(
            f"The event rates of {names} match at no offset: check that they show one scene at one time, or align by "
            "triggers or by hand."
        )
    sure = [each for each in matches if each.confidence >= LEAST_CONFIDENCE or each.stands_out]
    best = max(sure or matches, key=lambda each: each.significance)
    if not sure or any(abs(each.offset - best.offset) > 4 * max(each.width, best.width) for each in sure):
        raise AmbiguousAlignmentError(
            f"The event rates of {names} are ambiguous, as they repeat and match at several offsets: align by "
            "triggers, or by hand."
        )
    offset, width = best.offset, best.width
    while width >= 4 * finest and (finer := _refined(first, other, round(offset), width // 4)) is not None:
        progress(0.9)
        offset, width = finer, width // 4
    evidence = f"correlation {best.correlation:.2f} in bins of {format_duration(best.width, 2)}"
    return Alignment(round(offset), "rates", round(best.confidence, 3), evidence)


def _counts(curve: Curve, start: int, width: int, bins: int) -> np.ndarray:
    return np.diff(curve.total(start + width * np.arange(bins + 1)))


def _halved(counts: np.ndarray) -> np.ndarray:
    return counts[: len(counts) // 2 * 2].reshape(-1, 2).sum(1)


def _changes(counts: np.ndarray) -> np.ndarray:
    """The root evens out counting noise, and smoothing makes it matter little where the bins' edges fall."""

    def averaged(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.convolve(values, weights, "same") / np.convolve(np.ones(len(values)), weights, "same")

    root = np.sqrt(averaged(counts.astype(float), np.array([1.0, 2, 1])))
    return root - averaged(root, np.ones(_TREND))


def _correlate(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each lag of `b` after `a`, with the correlation where they overlap and its significance."""
    a, b, size = _changes(a), _changes(b), 1 << (len(a) + len(b)).bit_length()
    spectra = np.fft.rfft(a, size), np.fft.rfft(b, size)
    lags = np.arange(1 - len(a), len(b))
    low, high = np.maximum(-lags, 0), np.minimum(len(b) - lags, len(a))
    sums = [np.concatenate([[0], np.cumsum(each**2)]) for each in (a, b)]
    energy = (sums[0][high] - sums[0][low]) * (sums[1][high + lags] - sums[1][low + lags])
    if (total := sums[0][-1] * sums[1][-1]) < 1e-6:
        return lags, np.zeros(len(lags)), np.zeros(len(lags))
    products = np.fft.irfft(spectra[0].conj() * spectra[1], size)[lags]
    correlation = np.clip(products / np.sqrt(np.maximum(energy, 1e-6 * total)), -0.999, 0.999)
    correlation[high - low < max(min(len(a), len(b)) // 5, _FEWEST_BINS // 2)] = 0
    # Neighbouring bins are alike, so this many count as one sample (Bartlett's formula).
    own = [np.fft.irfft(np.abs(each) ** 2, size)[:_TREND] for each in spectra]
    alike = max(2 * float(own[0] @ own[1]) / total - 1, 1)
    return lags, correlation, np.arctanh(correlation) * np.sqrt(np.maximum((high - low) / alike - 3, 0))


def _match(a: np.ndarray, b: np.ndarray, width: int, apart: int) -> _Match:
    lags, correlation, significance = _correlate(a, b)
    peak = int(significance.argmax())
    lobes = np.cumsum(correlation < correlation[peak] / 2)
    rivals = correlation[(lobes != lobes[peak]) & (significance >= _NOTABLE)]
    offset = apart + width * (lags[peak] + _between(correlation, peak))
    return _Match(float(offset), width, float(correlation[peak]), float(significance[peak]), rivals.max(initial=0))


def _refined(first: Curve, other: Curve, offset: int, width: int) -> float | None:
    """With narrower bins, near `offset` and in the middle of the overlap. None if they show nothing more."""
    start, end = max(first.start, other.start - offset), min(first.end, other.end - offset)
    bins = min((end - start) // width, MOST_BINS)
    if bins < _FEWEST_BINS:
        return None
    start = (start + end - bins * width) // 2
    counts = _counts(first, start, width, bins), _counts(other, start + offset, width, bins)
    lags, correlation, significance = _correlate(*counts)
    close = np.flatnonzero(np.abs(lags) <= 4)
    peak = int(close[correlation[close].argmax()])
    if abs(lags[peak]) == 4 or significance[peak] < _SIGNIFICANT or correlation[peak] < LEAST_CONFIDENCE:
        return None
    return offset + width * (int(lags[peak]) + _between(correlation, peak))


def _between(values: np.ndarray, peak: int) -> float:
    """How far from a peak the parabola through it and its neighbours has its top."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, top, after = values[peak - 1 : peak + 2]
    bend = before - 2 * top + after
    return float(np.clip((before - after) / (2 * bend), -1, 1)) if bend < 0 else 0.0
