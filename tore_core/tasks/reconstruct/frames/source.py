"""The `frames` source: which frames and events a picture is made from, and what is kept between pictures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.cache import Cache
from tore_core.recording.frames import LUMA, Frames
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.frames.colour import tints
from tore_core.tasks.reconstruct.frames.fusion import fuse
from tore_core.tasks.reconstruct.frames.response import MARGIN, Evidence, Response, fit, gather
from tore_core.tasks.reconstruct.frames.summed import Between, Beyond, deblur
from tore_core.tasks.reconstruct.using import EXPOSURE

BEYOND = 1_000_000  # µs from the first or the last frame, after which the picture fades to grey in as long again
_POOLED = 2  # pairs of frames on either side that a response is fitted to


@dataclass(frozen=True, eq=False)
class _Anchor:
    grey: np.ndarray
    tints: np.ndarray | None

    @property
    def nbytes(self) -> int:
        return self.grey.nbytes * (1 if self.tints is None else 3)


class Moment(NamedTuple):
    stretch: Between | Beyond
    t: int
    colours: list[np.ndarray] | None
    fade: float  # from 0 to 1, towards plain grey


class FromFrames:
    """What is kept goes by the frames' times and the events' positions, which a stream's snapshots agree on."""

    def __init__(self, recording: Recording, exposure: int | None = None, shown: Frames | None = None) -> None:
        """`shown` stands in for the recording's own frames, and then nothing kept from those is used."""
        frames, cache = (recording.frames, recording.cache) if shown is None else (shown, Cache())
        self.recording, self.frames = recording, frames
        if not len(frames):
            raise ParameterError("The recording has no camera frames to reconstruct from: use its events alone.")
        self.exposure = None if exposure is None else EXPOSURE.check(exposure)
        self.exposures = frames.exposure if frames.exposure is not None and frames.exposure.any() else None
        if self.exposure is not None:
            self.exposures = np.full(len(frames), self.exposure)
        self.shape = (recording.height, recording.width, *frames.images[0].shape[2:])
        self._fits = cache.get(("responses to frames", frames.key), lambda: Cache(most=64))
        self._images = cache.get(("work on frames", frames.key), lambda: Cache(most=8))

    @property
    def reach(self) -> Reach:
        t, recording = self.frames.t, self.recording
        near = round((_POOLED + 1 + MARGIN) * np.diff(t).max(initial=0)) + 1
        near += 0 if self.exposures is None else int(self.exposures.max())
        back, ahead = (min(max(int(span), 0), 2 * BEYOND) for span in (recording.end - t[-1], t[0] - recording.start))
        return Reach(near + back, near + ahead)

    def prepare(self) -> bool:
        return False

    def notes(self, times: np.ndarray) -> list[str]:
        far = int(((times < self.frames.t[0] - BEYOND) | (times > self.frames.t[-1] + BEYOND)).sum())
        return [f"{far:,} frames lie over a second outside the camera's, where the picture fades to grey."] * bool(far)

    def response(self, t: int) -> Response:
        """As it is fitted to the frames around `t`."""
        index = int(self.frames.t.searchsorted(t, "right")) - 1
        index = min(max(index, 0), len(self.frames) - 2)
        return self._response(index - _POOLED, index + 1 + _POOLED)

    def input_at(self, t: int) -> Moment:
        recording, times = self.recording, self.frames.t
        index, response = int(times.searchsorted(t, "right")) - 1, self.response(t)
        indices = [min(max(index + step, 0), len(times) - 1) for step in (0, 1)]
        (first, one), (second, other) = map(self._anchor, indices)
        colours = None if one.tints is None or other.tints is None else [one.tints, other.tints]
        start, end = times[indices].tolist()
        if start < end:
            make: Callable = partial(Between, recording, response, [start, end], [one.grey, other.grey])
            fade = 0.0
        else:
            end = start + 2 * BEYOND * (1 if t >= start else -1)
            make = partial(Beyond, recording, response, start, end, one.grey)
            t = min(max(t, start - 2 * BEYOND), start + 2 * BEYOND)
            fade = max(abs(t - start) / BEYOND - 1, 0)
        span = recording.positions(min(start, end) + response.lag, max(start, end) + response.lag)
        stretch = self._images.get((first, second, end, response, span), make)
        return Moment(stretch, t, colours, fade)

    def infer(self, moment: Moment) -> np.ndarray:
        summed = moment.stretch.at(self.recording, moment.t)
        picture = fuse(summed, moment.colours)
        return picture + moment.fade * (min(summed.before.mean(), 1) - picture) if moment.fade else picture

    def _response(self, first: int, last: int) -> Response:
        """Of the frames from `first` to `last`, inclusive."""
        recording, frames = self.recording, self.frames
        pairs: dict[tuple, int] = {}
        for index in range(max(first, 0), min(last, len(frames) - 1)):
            start, end = frames.t[index : index + 2].tolist()
            margin = round(MARGIN * (end - start))
            if recording.complete or end + margin < recording.end or not pairs:  # or each snapshot would fit anew
                pairs[start, end, self.exposure, recording.positions(start - margin, end + margin)] = index

        def evidence(index: int) -> Evidence:
            both = slice(index, index + 2)
            exposures = None if self.exposures is None else self.exposures[both].tolist()
            return gather(recording, frames.t[both].tolist(), [frames.grey(index), frames.grey(index + 1)], exposures)

        return self._fits.get(
            tuple(pairs), lambda: fit([self._fits.get(key, partial(evidence, index)) for key, index in pairs.items()])
        )

    def _anchor(self, index: int) -> tuple[tuple, _Anchor]:
        """A frame with its blur undone, and what that depends on."""
        recording, t = self.recording, int(self.frames.t[index])
        response = self._response(index - _POOLED, index + _POOLED)
        exposure = response.exposure if self.exposures is None else max(int(self.exposures[index]), 0)
        opens = t + response.lag - exposure // 2

        def make() -> _Anchor:
            levels = self.frames.levels(index)
            grey = levels if levels.ndim == 2 else levels @ LUMA
            colour = None if levels.ndim == 2 else tints(levels, grey)
            return _Anchor(deblur(recording, response, grey, t, exposure) if exposure else grey, colour)

        repeat = index - int(self.frames.t.searchsorted(t))  # some files give two frames one time
        key = t, repeat, exposure, response, recording.positions(opens, opens + exposure)
        return key, self._images.get(key, make)
