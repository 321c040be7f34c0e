"""The spectrum of the change in brightness (ON less OFF events), and the lines in it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from tore_core.filters.flicker.settings import HIGHEST, LOWEST
from tore_core.recording.events import Events

BIN = 25  # µs
LEAST_CYCLES = 3.5

_PROMINENCE = 9.0  # times the lower quartile near it, which chance reaches once in ten billion
_MAINS, _MAINS_PROMINENCE = (100, 120), 7.0  # lamps are expected there, so once in a million will do
_BAND = 24  # the fewest independent frequencies that such a quartile is taken of
_SIDEBAND = 0.03  # of the fundamental: a line so near a harmonic is that of a light whose strength varies
_COMB = 0.4  # how strong the lines under the strongest must be, on average, for it to be only a harmonic


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`amplitude` is that of a sine wave in the rate of ON less OFF events, in events a second, at each of `hz`."""

    hz: np.ndarray
    amplitude: np.ndarray
    resolution: float  # Hz: one over the duration

    @cached_property
    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """The frequencies and amplitudes of the peaks that stand clear of what is around them."""
        a, hz = self.amplitude, self.hz
        if len(a) < 3:
            return hz[:0], a[:0]
        tops = 1 + np.flatnonzero((a[1:-1] > a[:-2]) & (a[1:-1] >= a[2:]))
        tops = tops[hz[tops] >= max(LOWEST, LEAST_CYCLES * self.resolution)]
        expected = np.any([abs(hz[tops] / each - 1) < 0.005 for each in _MAINS], axis=0)
        prominence = np.where(expected, _MAINS_PROMINENCE, _PROMINENCE)
        tops = tops[a[tops] > np.maximum(prominence * self._floor(tops), a[tops].max(initial=0) / 30)]
        wide = np.maximum(*(np.interp(hz[tops] + side * 2 * self.resolution, hz, a) for side in (-1, 1))) > a[tops] / 4
        tops = tops[~wide | (hz[tops] > _BAND * self.resolution)]  # motion makes humps among the lowest frequencies
        below, top, above = (np.log(np.maximum(a[tops + shift], a[tops] / 100), dtype=float) for shift in (-1, 0, 1))
        offset = (below - above) / np.minimum(2 * (below - 2 * top + above), -1e-12)  # of a parabola's vertex
        return hz[tops] + offset * (hz[1] - hz[0]), np.exp(top - (below - above) * offset / 4)

    @property
    def peak_hz(self) -> float | None:
        """The fundamental of the strongest line; None if there is no line."""
        return next(iter(self.fundamentals(1)), None)

    def at(self, hz: float) -> float:
        """The highest amplitude within the resolution of a frequency."""
        return float(self.amplitude[abs(self.hz - hz) <= self.resolution].max(initial=0))

    def fundamentals(self, most: int) -> list[float]:
        """Those of the strongest lines that are not harmonics of one another, the strongest first."""
        (hz, amplitude), found = self.lines, list[float]()
        while len(hz) and len(found) < most:
            strongest = (amplitude * hz**-0.1).argmax()  # of a pulse's equal harmonics, a low one
            base = hz[strongest]
            for order in np.unique(np.rint(hz[strongest] / hz[:strongest]))[::-1]:
                lower = self.harmonics(hz[:strongest], hz[strongest] / order)
                present = (lower > 0) & (lower < order)
                mean = amplitude[:strongest][present].sum() / max(order - 1, 1)
                if 1 in lower[present] and mean >= _COMB * amplitude[strongest]:
                    base = hz[strongest] / order
                    break
            orders = self.harmonics(hz, base)
            weights = (orders * amplitude) ** 2 * (orders <= 8)  # a harmonic gives the frequency more finely
            found.append(float(np.average(hz / np.maximum(orders, 1), weights=weights)))
            others = (orders == 0) & (abs(hz / base - np.maximum(np.rint(hz / base), 1)) > _SIDEBAND)
            hz, amplitude = hz[others], amplitude[others]
        return found

    def harmonics(self, hz: np.ndarray, base: float) -> np.ndarray:
        """Which multiple of `base` each frequency is; 0 if none."""
        order = np.rint(hz / base)
        slack = np.minimum(self.resolution * (0.5 + 0.03 * order) + 0.002 * hz, base / 4)
        return np.where(abs(hz - order * base) <= slack, order, 0)

    def _floor(self, at: np.ndarray) -> np.ndarray:
        """The lower quartile of about half an octave, so that other lines hardly raise it."""
        band = round(_BAND * self.resolution / (self.hz[1] - self.hz[0]))
        count = len(self.hz)
        middles = np.unique(np.geomspace(band / 4, max(count, band), 32).astype(int))
        floors = []
        for middle in middles.tolist():
            half = max(band // 2, middle // 6)
            first = max(min(middle - half, count - 2 * half), 0)
            part = self.amplitude[first : first + 2 * half : 1 + half // 256]
            floors.append(np.partition(part, len(part) // 4)[len(part) // 4])
        return np.interp(at, middles, floors)


def spectrum_of(signal: np.ndarray, step: float) -> Spectrum:
    """`signal` has the ON less OFF events of each `step` µs. The window is Hann's."""
    size = 1 << (3 * len(signal) // 2).bit_length()
    window = np.sin(np.linspace(0, np.pi, len(signal) + 2, dtype=np.float32)[1:-1]) ** 2
    mean = np.float32((signal * window).sum() / window.sum())
    hz = np.fft.rfftfreq(size, step * 1e-6)
    hz = hz[hz <= min(HIGHEST * 1.01, 0.26e6 / step)]
    amplitude = abs(np.fft.rfft((signal - mean) * window, size)[: len(hz)]) * (2e6 / step / window.sum())
    return Spectrum(hz, amplitude / np.sinc(hz * step * 1e-6) ** 2, 1e6 / (step * len(signal)))


def new_signal(start: int, end: int, step: int) -> np.ndarray:
    return np.zeros((end - start) // step + 2, np.float32)


def add_to_signal(signal: np.ndarray, events: Events, start: int, step: int) -> None:
    """The events must lie in the range that `new_signal` was given."""
    events = events.contiguous()
    _add(signal, events.t, events.p, start, step)


@njit(nogil=True, cache=True)
def _add(signal: np.ndarray, t: np.ndarray, p: np.ndarray, start: int, step: int) -> None:
    """Each event is shared between two bins, or a sharp pulse's high harmonics would fold back as false lines."""
    for i in range(len(t)):
        place = (t[i] - start) / step
        index, sign = int(place), 2.0 * p[i] - 1
        if 0 <= index < len(signal) - 1:
            signal[index] += sign * (index + 1 - place)
            signal[index + 1] += sign * (place - index)
