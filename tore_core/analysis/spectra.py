"""The spectrum and the spectrogram of the sensor, a region or a pixel: how its brightness changes, by frequency."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from tore_core.analysis.region import Region, on_sensor
from tore_core.filters.flicker.period import SPAN
from tore_core.filters.flicker.spectrum import BIN, Spectrum, add_to_signal, new_signal, spectrum_of
from tore_core.parameters import Duration, check_time
from tore_core.recording.recording import Recording, check_recording

SEGMENT = Duration("segment", "Segment", 0, "How much time one spectrum is taken of; 0 to choose.", 0, 60_000_000)
COLUMNS, ROWS = 256, 160  # the most that a spectrogram has

_SHORTEST = 1_000  # µs: a segment, unless the range is shorter still

Progress = Callable[[float], object] | None


@dataclass(frozen=True, eq=False)
class Spectrogram:
    t: np.ndarray  # the middle of each column
    hz: np.ndarray  # each row's lowest frequency, at about equal ratios
    amplitude: np.ndarray  # (columns, rows): the highest within the row
    peak_hz: np.ndarray  # of each column; NaN where it has no line


def spectrum(
    recording: Recording,
    region: Region | None = None,
    start: int | None = None,
    end: int | None = None,
    segment: int = 0,
    progress: Progress = None,
) -> Spectrum:
    """The root mean square over half-overlapping segments, of 2 s unless given. `progress` may raise to cancel."""
    segments = _Segments.of(recording, region, start, end, segment, lambda length: SPAN)
    return next(segments.averages(1, progress))[1]


def spectrogram(
    recording: Recording,
    region: Region | None = None,
    start: int | None = None,
    end: int | None = None,
    segment: int = 0,
    progress: Progress = None,
) -> Spectrogram:
    """A segment is an eighth of the range, from 50 ms to 2 s, unless given. A column may average several."""
    segments = _Segments.of(recording, region, start, end, segment, lambda length: min(max(length // 8, 50_000), SPAN))
    times, columns, peaks = [], [], []
    for t, each in segments.averages(COLUMNS, progress):
        rows = np.unique(np.geomspace(1, len(each.hz), ROWS, endpoint=False).astype(int)).clip(max=len(each.hz) - 1)
        times.append(t)
        columns.append(np.maximum.reduceat(each.amplitude, rows))
        peaks.append(each.peak_hz or np.nan)
    return Spectrogram(np.array(times), each.hz[rows], np.array(columns, np.float32), np.array(peaks))


@dataclass(frozen=True)
class _Segments:
    recording: Recording
    region: Region | None
    start: int
    end: int
    length: int

    @classmethod
    def of(
        cls,
        recording: Recording,
        region: Region | None,
        start: int | None,
        end: int | None,
        segment: int,
        usual: Callable[[int], int],
    ) -> "_Segments":
        check_recording(recording, "A spectrum")
        start = recording.start if start is None else max(check_time(start), recording.start)
        end = max(recording.end if end is None else min(check_time(end), recording.end), start + 2)
        length = min(max(SEGMENT.check(segment) or usual(end - start), _SHORTEST), end - start)
        return cls(recording, None if region is None else on_sensor(recording, region), start, end, length)

    def averages(self, most: int, progress: Progress) -> Iterator[tuple[int, Spectrum]]:
        """The middle time and the spectrum of up to `most` groups of segments. Empty ones cost nothing."""
        recording, room = self.recording, self.end - self.start - self.length
        steps = -(-room // (self.length // 2))
        count, groups = steps + 1, min(steps + 1, most)
        silence = spectrum_of(new_signal(0, self.length, BIN), BIN)

        def begins(index: int) -> int:
            return self.start + room * index // max(steps, 1)

        for group in range(groups):
            first, last = count * group // groups, count * (group + 1) // groups
            power, index = np.zeros(len(silence.hz)), first
            while index < last and (position := recording.position(begins(index))) < recording.stop:
                if progress:
                    progress(index / count)
                quiet = recording.time_at(position) - begins(index) - self.length
                if quiet < 0 and (signal := self._signal(begins(index))).any():
                    power += spectrum_of(signal, BIN).amplitude ** 2
                index += max(quiet // self.length, 1)
            amplitude = np.sqrt(power / (last - first))
            yield (
                (begins(first) + begins(last - 1) + self.length) // 2,
                Spectrum(silence.hz, amplitude, silence.resolution),
            )

    def _signal(self, start: int) -> np.ndarray:
        signal = new_signal(0, self.length, BIN)
        for events in self.recording.chunks(*self.recording.positions(start, start + self.length), 1 << 18):
            if self.region is not None:
                left, top, width, height = map(np.uint16, self.region)
                events = events[np.flatnonzero((events.x - left < width) & (events.y - top < height))]  # wraps round
            add_to_signal(signal, events, start, BIN)
        return signal
