"""Pictures made by adding events to frames: sharp and true to the motion, but grainy."""

from dataclasses import dataclass

import numpy as np

from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.frames.images import blur, fine_detail, shrink
from tore_core.tasks.reconstruct.frames.motion import around, grid_factor
from tore_core.tasks.reconstruct.frames.response import WHITE, Response
from tore_core.tasks.reconstruct.frames.sums import Sums, exposed

_GRAIN = 0.55  # σ in pixels of the blur that evens out the thresholds of neighbours
# How far each cause of error counts towards the doubt. These are fitted to simulated scenes.
_ROUNDING, _EACH_EVENT, _CHANGE, _UNEXPLAINED = 0.22, 0.02, 2.9, 2.3
_EACH_EVENT_BEYOND = 0.5  # where no second frame makes up for it
_FEW_EVENTS = 0.4  # for each pixel, in half an exposure
_BRIGHTEST = 4.0  # times white
_LEAST_FOR_GAIN = 0.03
_SLICES = 64  # of the time between two frames, in which to look for silence
_SILENT_SHARE, _LEAST_USUAL = 0.05, 40  # of the events in a usual slice, and how many those must be
_SILENCE_WEIGHT = 8


@dataclass(frozen=True, eq=False)
class Summed:
    """The picture at `share` of the way between two frames, and those two, all in the brightness of the first."""

    picture: np.ndarray
    doubt: np.ndarray  # its variance, on the grid of the motion
    before: np.ndarray
    after: np.ndarray
    share: float
    trust: float  # from 0 to 1: how far it tells where things are
    white: float = 1.0  # the level at which the first of the two frames saturates
    gain: float = 1.0  # brings it to the camera's brightness at its time
    detail: float = 0.0  # the strength of the frames' `fine_detail`, at that brightness


def deblur(recording: Recording, response: Response, grey: np.ndarray, t: int, exposure: int) -> np.ndarray:
    """The picture at the middle of a frame's exposure, by the event-based double integral."""
    opens = t - exposure // 2
    change = Sums(recording, response, opens, t).at(recording, t)[0]
    mean, count = exposed(recording, response, opens + response.lag, opens + response.lag + exposure)
    busy = blur(count, 2.0) ** 2  # a stray event or two says nothing of blur, and would only add grain
    return _brighten(grey, blur((change - mean).clip(-4, 4), _GRAIN) * busy / (busy + _FEW_EVENTS**2), response.dark)


def _brighten(grey: np.ndarray, change: np.ndarray, dark: float) -> np.ndarray:
    return ((grey + dark) * np.exp(change.clip(-20, 20)) - dark).clip(0, _BRIGHTEST)


class Between:
    """Each pixel goes from one frame to the next by its events.

    What they leave unexplained is made up in step with their number, so that the picture meets both frames.
    """

    def __init__(self, recording: Recording, response: Response, times: list[int], greys: list[np.ndarray]) -> None:
        self._times, self._response, dark = times, response, response.dark
        self._sums = Sums(recording, response, times[0], times[1])
        self._start = self._sums.at(recording, times[0])
        change, count = self._sums.at(recording, times[1]) - self._start
        change, self._count = blur(change, _GRAIN), blur(count, _GRAIN)
        before, after = greys
        self._gain = _gain(before, _brighten(before, change, dark), after, self._count)
        # A saturated pixel is only known to be at least so bright, and a shorter exposure may tell how much more.
        self._after = np.maximum(after / self._gain, before * (after >= WHITE))
        self._before = np.maximum(before, after / self._gain * (before >= WHITE))
        self._unexplained = np.log((self._after + dark) / (self._before + dark)) - change
        factor = grid_factor(before)
        self._grid = [shrink(image, factor) for image in (self._count, self._unexplained.clip(-2, 2) ** 2)]
        self._changed = around((self._after - self._before) ** 2, factor)
        self._details = [
            fine_detail(image.clip(0, white))[1] for image, white in ((self._before, 1), (self._after, 1 / self._gain))
        ]
        self._silence = _silence(recording, times[0] + response.lag, times[1] + response.lag)
        self._trust = response.trust * bool(count.any())
        self.nbytes = self._sums.nbytes + 9 * before.nbytes

    def at(self, recording: Recording, t: int) -> Summed:
        (start, end), dark = self._times, self._response.dark
        share = (t - start) / (end - start)
        change, count = self._sums.at(recording, t) - self._start
        # Time counts as one more event, which gives a pixel that has none a plain fade.
        done = (blur(count, _GRAIN) + share) / (self._count + 1)
        if silent := float(self._silence[-1]):  # what happened while no events came belongs to that time
            passed = float(np.interp(share * _SLICES, np.arange(_SLICES + 1), self._silence)) / silent
            done += (passed - done) * (_SILENCE_WEIGHT * silent / (1 + _SILENCE_WEIGHT * silent))
        picture = _brighten(self._before, blur(change, _GRAIN) + done * self._unexplained, dark)
        doubt, gain = share * (1 - share) * self._doubt(picture), self._gain**share
        detail, white = gain * float(np.interp(share, (0, 1), self._details)), min(1, 1 / self._gain)
        return Summed(picture, doubt, self._before, self._after, share, self._trust, white, gain, detail)

    def _doubt(self, picture: np.ndarray) -> np.ndarray:
        """Rounding to whole events is an error only where something happens, which events or the frames show."""
        (count, unexplained), variance = self._grid, self._response.variance
        scale = (shrink(picture, grid_factor(picture)) + self._response.dark) ** 2
        rounding = _ROUNDING * variance * around(scale)
        activity = _EACH_EVENT * variance * around(scale * count) + _CHANGE * self._changed + 1e-9
        return rounding * activity / (rounding + activity) + _UNEXPLAINED * around(scale * unexplained)


class Beyond:
    """From the first or the last frame, at `t`, out to the time `limit`."""

    def __init__(self, recording: Recording, response: Response, t: int, limit: int, grey: np.ndarray) -> None:
        self._grey, self._response = grey, response
        self._sums = Sums(recording, response, min(t, limit), max(t, limit))
        self._start = self._sums.at(recording, t)
        self.nbytes = self._sums.nbytes + 3 * grey.nbytes

    def at(self, recording: Recording, t: int) -> Summed:
        response, (change, count) = self._response, self._sums.at(recording, t) - self._start
        picture = _brighten(self._grey, blur(change, _GRAIN), response.dark)
        doubt = (picture + response.dark) ** 2 * abs(count) * (_EACH_EVENT_BEYOND * response.variance)
        return Summed(picture, around(doubt, grid_factor(doubt)), self._grey, self._grey, 0.0, response.trust)


def _gain(before: np.ndarray, predicted: np.ndarray, after: np.ndarray, count: np.ndarray) -> float:
    """How much brighter the second frame is than the events account for, as when the exposure changes."""
    some = np.s_[:: 1 + len(before) // 128, :: 1 + len(before) // 128]
    before, predicted, after, count = before[some], predicted[some], after[some], count[some]
    usable = (np.maximum(before, after) < WHITE) & (np.minimum(predicted, after) > _LEAST_FOR_GAIN)
    if usable.mean() < 0.05:
        return 1.0
    usable &= count <= np.median(count[usable])
    return float(np.median(after[usable] / predicted[usable]))


def _silence(recording: Recording, start: int, end: int) -> np.ndarray:
    """The share of the time so far in which a busy sensor sent next to nothing, at the edges of the slices."""
    counts = np.diff(recording.positions_at(start + (end - start) * np.arange(_SLICES + 1) // _SLICES))
    usual = np.percentile(counts, 75)
    # Motion that dies away is no loss of events, so some silent slice must lie right beside a busy one.
    silent, busy = counts <= _SILENT_SHARE * usual, counts >= usual / 2
    sudden = usual >= _LEAST_USUAL and (silent[2:] & busy[:-2] | silent[:-2] & busy[2:]).any()
    return np.append(0, np.cumsum(silent & sudden)) / _SLICES
