"""When each frame was taken, on the recording's clock."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError, ToreError
from tore_core.filters.attach.settings import TIME_UNIT
from tore_core.filters.attach.triggers import Pulses, pulses_by_channel
from tore_core.formats.footage.opening import Footage, open_footage
from tore_core.formats.footage.time_lists import TimeList
from tore_core.recording.recording import Recording
from tore_core.units import format_duration

_MICROSECONDS = {"s": Decimal(10**6), "ms": Decimal(1000), "us": Decimal(1), "ns": Decimal("0.001")}
_PERIODS = 100, 10_000_000  # µs between frames, for a unit that is guessed
_LIKE_LENGTH = 5  # times as long or as short as the recording
_microseconds = lru_cache(maxsize=4)(TimeList.microseconds)


@dataclass(frozen=True, eq=False)
class Timing:
    numbers: range = range(0)  # the pictures that have a time
    t: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    exposure: np.ndarray | None = None
    align: str = ""  # how it was done
    notes: tuple[str, ...] = ()

    def shifted(self, by: int, *notes: str) -> "Timing":
        return replace(self, t=self.t + by, notes=self.notes + notes)


def footage_of(values: Mapping[str, Any]) -> Footage:
    if not values["file"]:
        raise ParameterError("There are no frames to attach: give a video or a folder of images, as in file=clip.mp4.")
    find_times = not values["rate"] and values["align"] != "triggers"
    times = Path(values["times"]) if values["times"] else None
    return open_footage(Path(values["file"]), times, find_times, bool(values["time_unit"]))


def timing_for(
    recording: Recording,
    footage: Footage,
    values: Mapping[str, Any],
    progress: Callable[[float], object] = lambda fraction: None,
) -> Timing:
    """It has no frames while a file is being read whose end is needed."""
    try:
        timing = _aligned(recording, footage, values, progress).shifted(values["offset"])
    except ToreError:
        if recording.complete or recording.live:
            raise
        return Timing()
    if recording.complete and not _overlap(timing.t, recording):
        return timing.shifted(0, f"No frame of {footage.name} lies among the events: check how they are aligned.")
    return timing


def _aligned(
    recording: Recording, footage: Footage, values: Mapping[str, Any], progress: Callable[[float], object]
) -> Timing:
    align, name = values["align"], footage.name
    if align in ("triggers", "motion") and not recording.complete:
        raise ParameterError("Aligning by triggers or by motion needs a whole recording: record the stream first.")
    if align == "triggers" or (not align and (values["channel"], values["first_trigger"]) != (None, None)):
        return _by_triggers(recording, footage, values)
    if not align and not footage.listed and recording.complete and _matching(recording, footage, values):
        note = f"{name} is aligned by the recording's triggers, as it has one frame for each."
        return _by_triggers(recording, footage, values).shifted(0, note)
    own = _own_times(recording, footage, values)
    if align == "motion":
        from tore_core.filters.attach.motion import match_motion

        shift = match_motion(recording, footage, own.t, progress).offset
        after = format_duration(int(own.t[0]) + shift - recording.origin)
        note = f"By its motion, {name} begins {after} after the first event."
        return replace(own, align=align).shifted(shift, note)
    if align == "clock" or (not align and _shares_clock(own.t, recording, bool(footage.listed))):
        return replace(own, align="clock")
    guessed = not align and not values["offset"]
    notes = [f"The first frame of {name} is put at the first event, as nothing says when it was taken."] * guessed
    return replace(own, align="start").shifted(recording.origin - int(own.t[0]), *notes)


def _own_times(recording: Recording, footage: Footage, values: Mapping[str, Any]) -> Timing:
    numbers = range(len(footage.pictures))
    if values["rate"]:
        return Timing(numbers, np.rint(np.arange(len(numbers)) * 1e6 / values["rate"]).astype(np.int64))
    if listed := footage.listed:
        unit = values["time_unit"] or listed.unit or _unit(listed, recording)
        return Timing(numbers, *_microseconds(listed, _MICROSECONDS[unit]))
    if footage.t is None:
        raise ParameterError(
            f"Nothing says when the images in {footage.name} were taken: give a list as times=, the frame rate as "
            "rate=, or align=triggers."
        )
    return Timing(numbers, footage.t)


def _unit(listed: TimeList, recording: Recording) -> str:
    """The only one that gives a camera's frame rate, or else the recording's clock, or else about its length."""
    ends, count = np.array([listed.starts[0], listed.starts[-1]], float), len(listed)
    scaled = {unit: ends * float(scale) for unit, scale in _MICROSECONDS.items()}
    usual = [unit for unit, t in scaled.items() if _PERIODS[0] <= np.ptp(t) / max(count - 1, 1) <= _PERIODS[1]]
    length = max(recording.end - recording.origin, 1)
    among = [unit for unit in usual or scaled if _overlap(scaled[unit], recording)]
    alike = [unit for unit in scaled if 1 / _LIKE_LENGTH < np.ptp(scaled[unit]) / length < _LIKE_LENGTH]
    for units in (usual, among, alike if recording.complete else []):
        if len(units) == 1:
            return units[0]
    words = " or ".join(TIME_UNIT.choices[unit].lower() for unit in usual or scaled)
    raise ParameterError(f"The times in {listed.owner} may be {words}: give time_unit={'|'.join(usual or scaled)}.")


def _overlap(t: np.ndarray, recording: Recording) -> bool:
    return bool(t[0] <= recording.end and t[-1] >= recording.origin)


def _shares_clock(t: np.ndarray, recording: Recording, listed: bool) -> bool:
    """A video counts from 0, which says something only if the events begin with it, as simulated ones do."""
    return _overlap(t, recording) if listed else bool(0 <= recording.origin <= t[min(2, len(t) - 1)])


def _channels(recording: Recording, values: Mapping[str, Any]) -> dict[int, Pulses]:
    found = pulses_by_channel(recording.triggers, values["edge"] == "rising")
    return {channel: each for channel, each in found.items() if values["channel"] in (None, channel)}


def _matching(recording: Recording, footage: Footage, values: Mapping[str, Any]) -> list[int]:
    return [channel for channel, each in _channels(recording, values).items() if len(each.t) == len(footage.pictures)]


def _by_triggers(recording: Recording, footage: Footage, values: Mapping[str, Any]) -> Timing:
    channels, count, first = _channels(recording, values), len(footage.pictures), values["first_trigger"]
    if not channels:
        where = "" if values["channel"] is None else f" on channel {values['channel']}"
        raise ParameterError(f"{recording.source.name} has no triggers{where}: align the frames in another way.")
    matching = _matching(recording, footage, values)
    if not matching and (first is None or len(channels) > 1):
        counts = " and ".join(f"{len(each.t):,} triggers on channel {channel}" for channel, each in channels.items())
        advice = "channel= and " * (len(channels) > 1) + "the first frame's trigger as first_trigger="
        raise ParameterError(f"{footage.name} has {count:,} frames, but the recording has {counts}: give {advice}.")
    channel, first = next(iter(matching or channels)), first or 0
    t, lengths = channels[channel]
    numbers = range(max(-first, 0), min(count, len(t) - first))
    if not numbers:
        raise ParameterError(f"With first_trigger={first} no frame has a trigger: there are {len(t):,} of them.")
    used = slice(numbers.start + first, numbers.stop + first)
    notes = [f"Frames of {footage.name} without a trigger, left out: {count - len(numbers):,}."] * (
        len(numbers) < count
    )
    notes += [f"Several channels have a trigger for each frame, and {channel} is used."] * (len(matching) > 1)
    return Timing(numbers, t[used], None if lengths is None else lengths[used], "triggers", tuple(notes))
