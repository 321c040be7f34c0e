"""The options of a video export, and the times of its frames."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.export import moments
from tore_core.inference.runner import check_model_runs
from tore_core.parameters import Choice, Number, Parameter, Switch, check_time
from tore_core.recording.recording import Recording
from tore_core.units import format_duration

AUTO = "auto"
BASE_RATE = 30  # frames per second that a factor multiplies when there are no camera frames
_RATE = re.compile(r"(\d{1,7}(?:\.\d{0,6})?|\.\d{1,6})(x|×|fps|hz|s)")
_TOO_MANY = "frames", "a lower rate or a shorter range"
_EVENTS = ("ev", "event", "events")
_LEAST_FRAMES, _SUITED_LENGTH = 60, "5s"  # a recording without frames gets that length if 8x would give it fewer


@dataclass(frozen=True)
class Rate(Parameter):
    """Text such as `8x`, `200fps`, `5000events` or the video's length, `5s`."""

    def check(self, value: Any) -> str:
        if (text := "".join(str(value).lower().split())) == AUTO:
            return text
        if text.endswith(_EVENTS):
            return f"{events_in(text).count}events"
        match = _RATE.fullmatch(text)
        if not match or not 0 < float(match[1]) <= 1e6:
            wanted = "a factor such as 8x, a rate such as 200fps (up to a million), a length such as 5s, or 5000events"
            raise self._refusal(wanted, repr(value))
        return match[1] + {"×": "x", "hz": "fps"}.get(match[2], match[2])


RATE = Rate(
    "rate",
    "Rate",
    "8x",
    "A multiple of the camera's frame rate (8x), a rate (200fps), the video's length (5s), or a step (5000events).",
)
TIMING = Choice(
    "timing",
    "Timing",
    "slow",
    "Slow motion plays the frames at the playback rate. Real time plays them as fast as they happened.",
    {"slow": "Slow motion", "real": "Real time"},
)
PLAYBACK = Number("playback", "Playback rate", 30.0, "Frames per second of a slow-motion video.", 1, 1000)
SIDE_BY_SIDE = Switch(
    "side_by_side", "Side by side", False, "Put the camera's nearest frame on the right, and label both."
)
TIMESTAMP = Switch("timestamp", "Time stamp", False, "Add a strip with the time since the recording's start.")
UPSCALE = Choice(
    "upscale",
    "Upscale",
    "off",
    "Enlarge the picture to fit this screen. Automatic is 720p for MP4, and off for the rest.",
    {AUTO: "Automatic", "off": "Off", "720p": "720p", "1080p": "1080p", "2160p": "2160p"},
)
EVENTS = Switch("events", "Events", False, "Mark each frame's events over the picture: ON in orange, OFF in blue.")
SKELETON = Switch("skeleton", "Skeleton", False, "Draw the pose over the picture.")
VIDEO_PARAMETERS = (RATE, TIMING, PLAYBACK, UPSCALE, SIDE_BY_SIDE, TIMESTAMP, EVENTS, SKELETON)


@dataclass(frozen=True)
class VideoSettings:
    rate: str = RATE.default
    timing: str = TIMING.default
    playback: float = PLAYBACK.default
    side_by_side: bool = SIDE_BY_SIDE.default
    timestamp: bool = TIMESTAMP.default
    start: int | None = None  # [start, end) on the recording's clock
    end: int | None = None
    upscale: str = UPSCALE.default
    events: bool = EVENTS.default
    skeleton: bool = SKELETON.default

    def __post_init__(self) -> None:
        for parameter in VIDEO_PARAMETERS:
            object.__setattr__(self, parameter.name, parameter.check(getattr(self, parameter.name)))
        for edge in ("start", "end"):
            if getattr(self, edge) is not None:
                object.__setattr__(self, edge, check_time(getattr(self, edge)))


def plan_video(recording: Recording, settings: VideoSettings) -> tuple[np.ndarray, list[str]]:
    """The time of every frame, and what the user should know about them."""
    frames, notes = recording.frames, list[str]()
    if settings.side_by_side and not len(frames):
        raise ParameterError("The recording has no camera frames to put side by side: export without them.")
    rate = suited_rate(recording, settings) if settings.rate == AUTO else settings.rate
    if step := events_in(rate):
        times = moments.steps(recording, step, *_span(recording, settings))
        check_model_runs(len(times), *_TOO_MANY)
        return times, notes
    number, relative = Fraction(rate.rstrip("xfps")), rate.endswith("x")
    if relative and len(frames):
        times = _between(frames.t, number, settings.start, settings.end)
        if len(frames) == 1:
            notes.append("The recording has one camera frame, and so has the video: for more, ask for 200fps, say.")
    else:
        if relative:
            number *= BASE_RATE
            base = f"the base is {BASE_RATE} frames/s and {rate} is {float(number):g} frames/s"
            notes.append(f"The recording has no camera frames, so {base}.")
        start, end = _span(recording, settings)
        if not relative and not rate.endswith("fps"):
            count = max(1, round(number * Fraction(settings.playback)))
            number = min(Fraction(count * 10**6, max(end - start, 1)), Fraction(10**6))
        offsets = np.rint(_count(0, math.ceil((end - start) * number / 10**6)) * (1e6 / float(number)))
        times = start + offsets[offsets < end - start].astype(np.int64)
        if relative and suited_rate(recording, settings) != RATE.default and len(times) < _LEAST_FRAMES:
            notes.append(f"For a longer video, give a length as the rate, such as {_SUITED_LENGTH}.")
        elif settings.rate == AUTO and not relative:
            notes.append(f"The recording is short and has no camera frames, so the video lasts {rate[:-1]} s.")
    if not len(times):
        raise ParameterError("No frame falls in that range: choose a longer range or a higher rate.")
    outside = int(((times < recording.start) | (times > recording.end)).sum())
    if outside > len(times) / 10:
        notes.append(f"{outside:,} of the {len(times):,} frames lie before the first event or after the last.")
    return times, notes


def events_in(rate: str) -> Any:
    """The `EventStep` of a rate such as `5000events`, or else None."""
    return moments.STEP.parse(rate) if rate.endswith(_EVENTS) else None


def suited_rate(recording: Recording, settings: VideoSettings) -> str:
    """8x, or a length if that would show a recording without camera frames in a flash."""
    start, end = _span(recording, settings)
    few = (end - start) * 8 * BASE_RATE < _LEAST_FRAMES * 10**6
    return _SUITED_LENGTH if few and not len(recording.frames) and settings.timing == "slow" else RATE.default


def picture_size(recording: Recording, settings: VideoSettings, format: str) -> tuple[int, int]:
    """The reconstruction's width and height in a file with that extension. It is never made smaller."""
    size = ("720p" if format == ".mp4" else "off") if settings.upscale == AUTO else settings.upscale
    rows = 0 if size == "off" else int(size[:-1])
    scale = min(rows / recording.height, rows * 16 / 9 / recording.width)
    if scale <= 1:
        return recording.width, recording.height
    return 2 * round(scale * recording.width / 2), 2 * round(scale * recording.height / 2)


def summary(times: np.ndarray, settings: VideoSettings) -> str:
    """How many frames, how long they play, and how much slower than life that is."""
    if len(times) == 1:
        return "1 frame"
    happened = int(times[-1] - times[0]) * len(times) / (len(times) - 1)
    played = happened if settings.timing == "real" else 1e6 * len(times) / settings.playback
    ratio = float(f"{max(played, happened) / max(min(played, happened), 1):.3g}")
    speed = (
        "in real time" if ratio == 1 else f"{ratio:,.10g} times {'slower' if played > happened else 'faster'} than life"
    )
    return f"{len(times):,} frames, lasting {format_duration(played, 3)}, {speed}"


def _span(recording: Recording, settings: VideoSettings) -> tuple[int, int]:
    start = recording.start if settings.start is None else max(settings.start, recording.start)
    return start, recording.end if settings.end is None else min(settings.end, recording.end)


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
    check_model_runs(last - first, *_TOO_MANY)
    return np.arange(first, int(last), dtype=np.int64)
