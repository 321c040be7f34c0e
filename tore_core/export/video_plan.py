"""The options of a video export, and the times of its frames."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.inference.runner import check_model_runs
from tore_core.parameters import Choice, Number, Parameter, Switch, check_time
from tore_core.recording.recording import Recording

BASE_RATE = 30  # frames per second that a factor multiplies when there are no camera frames
_RATE = re.compile(r"(\d{1,7}(?:\.\d{0,6})?|\.\d{1,6})(x|×|fps|hz)")


@dataclass(frozen=True)
class Rate(Parameter):
    """Text such as `8x` or `200fps`."""

    def check(self, value: Any) -> str:
        match = _RATE.fullmatch("".join(str(value).lower().split()))
        if not match or not 0 < float(match[1]) <= 1e6:
            raise self._refusal("a factor such as 8x, or a rate such as 200fps (up to a million)", repr(value))
        return match[1] + ("x" if match[2] in "x×" else "fps")


RATE = Rate("rate", "Rate", "8x", "A multiple of the camera's frame rate, such as 8x, or a rate such as 200fps.")
TIMING = Choice(
    "timing",
    "Timing",
    "slow",
    "Slow motion plays the frames at the playback rate. Real time plays them as fast as they happened.",
    {"slow": "Slow motion", "real": "Real time"},
)
PLAYBACK = Number("playback", "Playback rate", 30.0, "Frames per second of a slow-motion video.", 1, 1000)
SIDE_BY_SIDE = Switch("side_by_side", "Side by side", False, "Put the camera's nearest frame on the right.")
TIMESTAMP = Switch("timestamp", "Time stamp", False, "Add a strip with the time since the recording's start.")
VIDEO_PARAMETERS = (RATE, TIMING, PLAYBACK, SIDE_BY_SIDE, TIMESTAMP)


@dataclass(frozen=True)
class VideoSettings:
    rate: str = RATE.default
    timing: str = TIMING.default
    playback: float = PLAYBACK.default
    side_by_side: bool = SIDE_BY_SIDE.default
    timestamp: bool = TIMESTAMP.default
    start: int | None = None  # [start, end) on the recording's clock
    end: int | None = None

    def __post_init__(self) -> None:
        for parameter in VIDEO_PARAMETERS:
            object.__setattr__(self, parameter.name, parameter.check(getattr(self, parameter.name)))
        for edge in ("start", "end"):
            if getattr(self, edge) is not None:
                object.__setattr__(self, edge, check_time(getattr(self, edge)))


def plan_video(recording: Recording, settings: VideoSettings) -> tuple[np.ndarray, list[str]]:
    """The time of every frame, and what the user should know about them."""
    frames, notes = recording.frames, []
    if settings.side_by_side and not len(frames):
        raise ParameterError("The recording has no camera frames to put side by side: export without them.")
    number, relative = Fraction(settings.rate.rstrip("xfps")), settings.rate.endswith("x")
    if relative and len(frames):
        times = _between(frames.t, number, settings.start, settings.end)
        if len(frames) == 1:
            notes.append("The recording has one camera frame, and so has the video: for more, ask for 200fps, say.")
    else:
        if relative:
            number *= BASE_RATE
            base = f"the base is {BASE_RATE} frames/s and {settings.rate} is {float(number):g} frames/s"
            notes.append(f"The recording has no camera frames, so {base}.")
        start = recording.start if settings.start is None else max(settings.start, recording.start)
        end = recording.end if settings.end is None else min(settings.end, recording.end)
        offsets = np.rint(_count(0, np.ceil(float((end - start) * number / 10**6))) * (1e6 / float(number)))
        times = start + offsets[offsets < end - start].astype(np.int64)
    if not len(times):
        raise ParameterError("No frame falls in that range: choose a longer range or a higher rate.")
    outside = int(((times < recording.start) | (times > recording.end)).sum())
    if outside > len(times) / 10:
        notes.append(f"{outside:,} of the {len(times):,} frames lie before the first event or after the last.")
    return times, notes


def _between(t: np.ndarray, factor: Fraction, start: int | None, end: int | None) -> np.ndarray:
    """`factor` even steps for each gap between the times `t`, of which those in `[start, end)`."""
    first = 0 if start is None else max(int(t.searchsorted(start)) - 1, 0)
    last = len(t) - 1 if end is None else min(int(t.searchsorted(end)), len(t) - 1)
    steps = _count(int(first * factor), int(last * factor) + 1)
    gap, part = np.divmod(steps * factor.denominator, factor.numerator)
    lengths = t[np.minimum(gap + 1, len(t) - 1)] - t[gap]
    times = t[gap] + np.rint(lengths * (part / factor.numerator)).astype(np.int64)
    return times[slice(*(None if edge is None else times.searchsorted(edge) for edge in (start, end)))]


def _count(first: int, last: float) -> np.ndarray:
    check_model_runs(last - first, "frames", "a lower rate or a shorter range")
    return np.arange(first, int(last), dtype=np.int64)
