"""How much a camera's pictures change, which rises and falls with the event rate of the same scene."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from tore_core.formats.footage.opening import Footage
from tore_core.recording.alignment import Alignment, AlignmentError
from tore_core.recording.rate_matching import Curve, curve_of, match_curves
from tore_core.recording.recording import Recording

_SIDE = 96
_DARK = 0.1  # of the mean brightness: below it a camera shows mostly noise
_NOISE = 0.03  # in log brightness, which compression stays under
Progress = Callable[[float], object]


def changes(footage: Footage, first: int, last: int, progress: Progress = lambda fraction: None) -> np.ndarray:
    """From each of the frames `[first, last)` to the next. Each is worked out once."""
    known = _known(footage)
    logs = lru_cache(maxsize=1)(lambda index: _log(footage.pictures.thumbnail(index, _SIDE)))
    missing = (first + np.flatnonzero(np.isnan(known[first:last]))).tolist()
    for done, index in enumerate(missing):
        progress(done / len(missing))
        steps = logs(index) - logs(index + 1)
        known[index] = np.maximum(np.abs(steps - np.median(steps)) - _NOISE, 0).sum()  # the median: a new exposure
    return known[first:last].copy()


def match_motion(
    recording: Recording, footage: Footage, t: np.ndarray, progress: Progress = lambda fraction: None
) -> Alignment:
    """Its offset is added to the frames' times `t`. The events count as they are before any filter."""
    if len(t) < 2 or t[0] == t[-1]:
        raise AlignmentError(f"{footage.name} is too short to match its motion: give an offset.")
    total = np.r_[0, changes(footage, 0, len(t) - 1, progress).cumsum()]
    frames = Curve(int(t[0]), int(t[-1]), lambda times: np.interp(times - t[0], t - t[0], total))
    names, period = f"{footage.name} and {recording.source.name}", int(np.median(np.diff(t)))
    return match_curves(frames, curve_of(recording), names, lambda _: progress(1), period // 2)


@lru_cache(maxsize=4)
def _known(footage: Footage) -> np.ndarray:
    return np.full(len(footage.pictures) - 1, np.nan)


def _log(image: np.ndarray) -> np.ndarray:
    return np.log(image.astype(np.float32) + np.float32(_DARK * image.mean() + 1))
