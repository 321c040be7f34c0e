"""Judges events a section of time at a time. The denoisers' store keeps the verdicts, so any order gives the same."""

from collections.abc import Iterator
from math import inf

import numpy as np

from tore_core.filters.denoise.denoiser import Denoiser
from tore_core.filters.denoise.scorer import Scorer
from tore_core.filters.denoise.scores import NEAR
from tore_core.filters.flicker import repeats
from tore_core.filters.flicker.period import SPAN, find_flicker
from tore_core.filters.flicker.settings import FREQUENCY, LOWEST
from tore_core.recording.events import Events, as_array
from tore_core.recording.recording import Recording

SECTION = 1_000_000  # µs that share their frequencies
LIVE_SECTION = 250_000

_LIVE_LOWEST = 4.8  # Hz: a slower light would hold a stream back for longer
_LIVE_BATCH = 40_000  # µs more that it is held back, so that as much can be judged at once
_MOST_JUDGED = 1 << 22
_MOST_HELD = 1 << 23


class FlickerScorer(Scorer):
    """A file's section has the frequencies of the `SPAN` around it, and a stream's those of the `SPAN` before it."""

    parameters = (FREQUENCY,)

    def __init__(self, recording: Recording, frequency: float) -> None:
        self.recording, self._frequency = recording, frequency
        self._section = LIVE_SECTION if recording.live else SECTION
        self._back = repeats.reach(frequency or (_LIVE_LOWEST if recording.live else LOWEST))
        self._ahead = repeats.least_ahead(min(frequency or inf, _LIVE_LOWEST)) if recording.live else self._back
        self.look_ahead = self._ahead + _LIVE_BATCH * recording.live
        self._judged = 0, 0, np.empty(0, np.bool_)  # by position: judging more than was asked for shares the margins

    @property
    def look_back(self) -> int:
        return self._back

    def reads(self, first: int, last: int) -> tuple[int, int]:
        """Its sections' spans. The rest of its reach is needed only for slow lights."""
        recording = self.recording
        start, end = (self._section_of(recording.time_at(each)) for each in (first, last - 1))
        return recording.position(self._span(start)[0]), max(last, recording.position(self._span(end)[1]))

    def score(self, first: int, last: int) -> np.ndarray:
        flicker, at = np.empty(last - first, np.bool_), first
        while at < last:
            if not self._judged[0] <= at < self._judged[1]:
                self._judged = self._judge(at, last)
            low, high, judged = self._judged
            flicker[at - first : min(high, last) - first] = judged[at - low : last - low]
            at = high
        if self.recording.thinned:
            flicker = flicker[as_array(self.recording.run(first, last).positions) - first]
        return (~flicker).astype(np.float32)

    def frequencies(self, section: int) -> tuple[float, ...]:
        """For the section that starts at this time."""
        if self._frequency:
            return (self._frequency,)
        span = self._span(section)
        found = self.recording.cache.get(("flicker", *span), lambda: find_flicker(self.recording, *span))
        return tuple(each.hz for each in found if each.hz >= _LIVE_LOWEST or not self.recording.live)

    def _section_of(self, t: int) -> int:
        return t - (t - self.recording.origin) % self._section

    def _span(self, section: int) -> tuple[int, int]:
        recording = self.recording
        if recording.live:
            return section - SPAN, section
        end = section + (SECTION + SPAN) // 2
        end = min(end, recording.end) if recording.complete else end
        start = max(end - SPAN, recording.origin)
        return start, start + SPAN

    def _judge(self, first: int, wanted: int) -> tuple[int, int, np.ndarray]:
        """Which positions hold flicker, from about `first` to about `wanted`, within one section.

        Reading on, it judges far ahead, which shares the margins. After a jump it keeps to what lies near.
        """
        recording = self.recording
        start = recording.time_at(first)
        section = self._section_of(start)
        frequencies = self.frequencies(section)
        margin = repeats.reach(min(frequencies)) if frequencies else 0
        end = start + 4 * margin
        if recording.complete and first != self._judged[1]:
            near = 2 * min(margin, NEAR)
            first = min(first, max(recording.position(max(start - near, section)), first - _MOST_JUDGED // 2))
            start, end = recording.time_at(first), start + near
        if not recording.complete:
            end = min(end, recording.unjudged.end - recording.reach.ahead - self._ahead)
        last = min(
            max(wanted, min(recording.position(end), first + _MOST_JUDGED)), recording.position(section + self._section)
        )
        flicker = np.zeros(last - first, np.bool_)
        for hz in frequencies:
            around = repeats.reach(hz)
            low, high = recording.positions(start - around, recording.time_at(last - 1) + min(around, self._ahead) + 1)
            for events, positions in _in_bands(recording, low, high):
                found = positions[
                    repeats.find_repeats(events, (recording.width, recording.height), hz, section, self._ahead)
                ]
                flicker[found[slice(*found.searchsorted([first, last]))] - first] = True
        return first, last, flicker


def _in_bands(recording: Recording, first: int, last: int) -> Iterator[tuple[Events, np.ndarray]]:
    """Events and their positions. Many are taken a few rows of tiles at a time, which bounds the memory."""
    bands = min((last - first) // _MOST_HELD + 1, (recording.height >> repeats.TILE_BITS) + 1)
    for band in range(bands):
        runs = [
            run.select((run.events.y >> repeats.TILE_BITS) % bands == band) if bands > 1 else run
            for run in recording.runs(first, last)
        ]
        if sum(len(run.events) for run in runs) > 4:
            yield Events.join(run.events for run in runs), np.concatenate([as_array(run.positions) for run in runs])


class FlickerScores(Denoiser):
    @staticmethod
    def _find(method: str) -> tuple[str, type[Scorer]]:
        return method, FlickerScorer
