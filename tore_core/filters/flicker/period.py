"""Whether a light flickers, and how fast.

A line in the spectrum is not enough. A coarse clock, a sensor's scanning, a DAVIS's frame readout and a hot pixel all
make lines, so each is checked against what the pixels do.
"""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from tore_core.filters.flicker.settings import HIGHEST, LOWEST
from tore_core.filters.flicker.spectrum import BIN, Spectrum, add_to_signal, new_signal, spectrum_of
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording

SPAN = 2_000_000  # µs that are looked at together
MOST_EVENTS = 1 << 19  # of which no more are read for the spectrum, and again for each line
FEWEST_EVENTS = 64
LAMPS = 45.0, 250.0  # Hz: mains and screens, whose flicker may be too faint to fire any one pixel in every cycle

_LINES = 4
_AGREEING = 0.2  # how far a pixel's period may be from the line's
_REPEATING = 0.35  # the share of a line that must come from pixels whose own period agrees
_IN_STEP = 0.3  # how far those must agree in phase: under moving stripes they repeat too, one after another
_CLOSELY_IN_STEP = 0.75  # the same, for a light that makes no line in the sensor's spectrum
_LIT = 0.3  # the share of the time for which a small light's pixels must repeat
_CHECKED_CYCLES = 5  # at least, however many events they hold
_NEVER = -(1 << 62)


@dataclass(frozen=True)
class Flicker:
    hz: float
    share: float  # the strength of the line as a share of all events: 1 if each came exactly in step
    x: int  # where it is strongest
    y: int


def find_flicker(recording: Recording, start: int, end: int) -> list[Flicker]:
    """The lights that flicker in `[start, end)`, which should be about `SPAN` long. The strongest is first."""
    first, last = recording.positions(start, end)
    step = (last - first) // MOST_EVENTS | 1
    events = recording.run(first, last, step).events
    if len(events) < FEWEST_EVENTS:
        return []
    start, end = int(events.t[0]), int(events.t[-1]) + 1
    signal = new_signal(start, end, BIN)
    add_to_signal(signal, events, start, BIN)
    spectrum = spectrum_of(signal, BIN)
    found: list[Flicker] = []
    latest = events if step == 1 else recording.run(max(first, last - 4 * MOST_EVENTS), last).events
    periods, cycles, lasting = _steady_periods(*latest.contiguous().columns, recording.width, recording.height)
    slow = _slow_frequency(periods)
    for hz in [slow] * bool(slow) + spectrum.fundamentals(_LINES):
        if not any(abs(hz / each.hz - 1) < _AGREEING for each in found):  # or it is a sideband
            around = _around(recording, hz, _clearest(signal, hz, start), first, last)
            found += _check(recording, around, hz, None if hz == slow else spectrum)
    found += _small_light(recording, latest, cycles, lasting, found)
    return sorted(found, key=lambda each: -each.share)


def _small_light(
    recording: Recording, events: Events, cycles: np.ndarray, lasting: np.ndarray, known: list[Flicker]
) -> list[Flicker]:
    """A few pixels that repeat for much of the time, whose line a busy scene hides."""
    y, x = np.nonzero(cycles >= _CHECKED_CYCLES)
    hz, times = 1e6 * cycles[y, x] / lasting[y, x], lasting[y, x]
    new = times > _LIT * (events.t[-1] - events.t[0]) if len(x) else np.zeros(0, np.bool_)
    for each in known:
        new &= abs(hz / each.hz - 1) > _AGREEING
    if np.count_nonzero(new) < 3:
        return []
    usual = float(np.quantile(hz[new], 0.5, method="nearest"))
    # With those that repeat only briefly, which under a vibrating edge are out of step.
    chosen = (abs(lasting * (usual / 1e6) - cycles) < 0.03 * cycles) & (cycles > 1)
    own, start = events[chosen[events.y, events.x]].contiguous(), int(events.t[0])
    signal = new_signal(start, int(events.t[-1]) + 1, BIN)
    add_to_signal(signal, own, start, BIN)
    line = spectrum_of(signal, BIN).peak_hz
    if line is None or abs(line / usual - 1) > 0.03 or np.count_nonzero(chosen) < 3:
        return []
    lights = _check(recording, own, line, None, _CLOSELY_IN_STEP)
    return [replace(each, share=each.share * len(own) / len(events)) for each in lights]


def _slow_frequency(periods: np.ndarray) -> float:
    """The commonest steady frequency of single pixels, or 0. It is for a few cycles, whose line motion may hide."""
    periods = periods[periods >= 1e6 / LAMPS[0]]
    if len(periods) < FEWEST_EVENTS / 8:
        return 0.0
    periods.sort()
    ends = periods.searchsorted(periods * 1.1)
    first = int((ends - np.arange(len(periods))).argmax())
    alike = periods[abs(periods / np.median(periods[first : ends[first]]) - 1) < 0.1]
    return float(1e6 / np.median(alike)) if len(alike) > len(periods) / 2 else 0.0


def _clearest(signal: np.ndarray, hz: float, start: int) -> int:
    """The middle of the eighth of the signal in which this frequency is strongest."""
    size = max(len(signal) // 8, 1)
    parts = signal[: len(signal) // size * size].reshape(-1, size)
    phase = np.arange(size, dtype=np.float32) * np.float32(2e-6 * np.pi * hz * BIN)
    strength = np.hypot((parts * np.cos(phase)).sum(1), (parts * np.sin(phase)).sum(1))
    return start + int((strength.argmax() + 0.5) * size * BIN)


def _around(recording: Recording, hz: float, t: int, first: int, last: int) -> Events:
    half = int(_CHECKED_CYCLES / 2 * 1e6 / hz)
    low, high = recording.positions(t - half, t + half)
    size = min(max(high - low, MOST_EVENTS), 16 * MOST_EVENTS)
    first = max(first, min((low + high - size) // 2, last - size))
    return recording.run(first, min(last, first + size)).events.contiguous()


def _check(
    recording: Recording, events: Events, hz: float, spectrum: Spectrum | None, in_step: float = _IN_STEP
) -> list[Flicker]:
    """The light that has this frequency, if there is one. `spectrum` is that which has it as a line."""
    if len(events) < FEWEST_EVENTS:
        return []
    (off, on), (offs, ons), own, repeating, busy = _measure(*events.columns, recording.width, recording.height, hz)
    lone, x, y = _survey(own if spectrum else repeating, busy)
    strength, together = abs(on - off), abs(repeating.sum())
    if together >= max(_REPEATING * strength if spectrum else len(events) / 1000, FEWEST_EVENTS / 8):
        real = together >= in_step * abs(repeating).sum() and together > 2 * abs(lone)
        strength = strength if spectrum else together
    else:
        # Whatever only gathers events in time does so for ON and OFF alike.
        opposed = abs(on * offs - off * ons) > 0.5 * (abs(on * offs) + abs(off * ons))
        frames = recording.frames.t
        readout = len(frames) > 1 and abs(np.median(np.diff(frames[:64])) * hz * 1e-6 - 1) < 0.005
        lamp = spectrum is not None and LAMPS[0] <= hz <= LAMPS[1] and _stands_alone(spectrum, hz)
        real = lamp and opposed and not readout and strength > 2 * abs(lone)
    return [Flicker(hz, float(strength / len(events)), x, y)] if real else []


def _stands_alone(spectrum: Spectrum, hz: float) -> bool:
    """A frame readout is a short pulse, and so makes a crowd of lines that are all about as strong."""
    near = abs(spectrum.hz - hz) <= 2 * spectrum.resolution + 0.005 * hz
    around = (abs(spectrum.hz - hz) < 0.45 * hz) & ~near
    harmonics = spectrum.amplitude[(spectrum.hz > 1.5 * hz) & (spectrum.hz < 4.5 * hz)]
    own = spectrum.amplitude[near].max()
    return bool(own > 1.5 * spectrum.amplitude[around].max(initial=0) and own > 0.7 * harmonics.max(initial=0))


@njit(nogil=True, cache=True)
def _measure(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, width: int, height: int, hz: float) -> tuple:
    """The phasors and counts of OFF and ON events, and three images with a border of one pixel: each pixel's phasor,
    the same for the events that came while its own period agreed, and its count.
    """
    turns = np.exp(2j * np.pi * np.arange(64) / 64).astype(np.complex64)
    phasors, counts, rate = np.zeros(2, np.complex128), np.zeros(2, np.int64), hz * 1e-6
    own, busy = np.zeros((height + 2, width + 2), np.complex64), np.zeros((height + 2, width + 2), np.int32)
    repeating = np.zeros_like(own)
    rose, latest = np.full(own.shape, _NEVER), np.ones(own.shape, np.uint8)
    agreed = np.zeros(own.shape, np.uint8)  # one bit for each of its last periods
    for i in range(len(t)):
        at, turn = (y[i] + 1, x[i] + 1), turns[int((t[i] - t[0]) * rate * 64) & 63]
        phasors[p[i]] += turn
        counts[p[i]] += 1
        own[at] += turn if p[i] else -turn
        busy[at] += 1
        if p[i] > latest[at]:
            agreed[at] = agreed[at] << 1 | (abs((t[i] - rose[at]) * rate - 1) < _AGREEING)
            rose[at] = t[i]
        latest[at] = p[i]
        if agreed[at] & 3 == 3 and (t[i] - rose[at]) * rate < 1 + _AGREEING:
            repeating[at] += turn if p[i] else -turn
    return phasors, counts, own, repeating, busy


@njit(nogil=True, cache=True)
def _survey(own: np.ndarray, busy: np.ndarray) -> tuple[complex, int, int]:
    """The phasor of the busy pixels that have no busy neighbour, and the place of the strongest of the others."""
    lone, best, best_x, best_y = 0j, -1.0, 0, 0
    for y in range(1, own.shape[0] - 1):
        for x in range(1, own.shape[1] - 1):
            if not busy[y, x]:
                continue
            if busy[y, x] > 5 * (max(busy[y - 1, x], busy[y + 1, x], busy[y, x - 1], busy[y, x + 1]) + 3):
                lone += own[y, x]
                continue
            strength = np.abs(own[y, x] + own[y - 1, x] + own[y + 1, x] + own[y, x - 1] + own[y, x + 1])
            if strength > best:
                best, best_x, best_y = strength, x - 1, y - 1
    return lone, best_x, best_y


@njit(nogil=True, cache=True)
def _steady_periods(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, width: int, height: int) -> tuple:
    """The median of every three periods in a row that agree, and each pixel's count and sum of those.

    A pixel's period runs from one rise to the next.
    """
    cycles, lasting = np.zeros((height, width), np.int32), np.zeros((height, width), np.int32)
    rises, latest = np.full((height, width, 3), _NEVER), np.zeros((height, width), np.uint8)
    periods, count = np.empty(len(t) // 2 + 1, np.float64), 0
    for i in range(len(t)):
        if p[i] > latest[y[i], x[i]]:
            own = rises[y[i], x[i]]
            a, b, c = own[1] - own[0], own[2] - own[1], t[i] - own[2]
            least, most = min(a, b, c), max(a, b, c)
            period = a + b + c - least - most
            if 1e6 / HIGHEST <= period <= 1e6 / LOWEST and most - least < period / 6:
                periods[count] = period
                count += 1
                cycles[y[i], x[i]] += 1
                lasting[y[i], x[i]] += period
            own[0], own[1], own[2] = own[1], own[2], t[i]
        latest[y[i], x[i]] = p[i]
    return periods[:count], cycles, lasting
