"""What is shown beside the panels. Each takes a panel's context and the evaluator, and runs on a worker."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tore_core.analysis.health import Health, check_health
from tore_core.analysis.overview import busiest_moment
from tore_core.analysis.pixel import PixelEvents, next_event, pixel_events, previous_event
from tore_core.analysis.region import Region, RegionActivity, region_activity
from tore_core.analysis.spectra import Spectrogram, spectrogram, spectrum
from tore_core.errors import ToreError
from tore_core.filters.flicker.spectrum import Spectrum
from tore_core.pipeline.evaluator import Evaluator
from tore_core.representations.tore import Tore
from tore_studio.document.workspace import Box
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job

_MOST_EVENTS = 1 << 26  # looked through for a region; a longer range is narrowed about the playhead
_LONGEST_SPECTRUM, _LIVE_SPECTRUM = 64_000_000, 4_000_000  # µs


@dataclass(frozen=True)
class Inspection:
    t: int
    events: PixelEvents
    tore: Tore
    ages: np.ndarray


def pixel(
    context: PanelContext,
    evaluator: Evaluator,
    at: tuple[int, int],
    volume: dict[str, Any],
    gaps: dict[str, Any],
    zoom: float,
) -> Inspection:
    """`volume` has the parameters of TORE, and `gaps` those of the inceptive labels."""
    t, at = context.t, _placed(context, at)
    recording = evaluator.node(context.events).preview(t - volume["tau"], t)
    tore = Tore(recording, **volume)
    span = max(round(min(1.15 * tore.tau, recording.end - recording.start) / zoom), 50)
    events = pixel_events(recording, *at, t, max(span, tore.tau), span // 5, **gaps)
    return Inspection(t, replace(events, start=t - span), tore, tore.ages(t, *at))


def neighbouring_event(
    context: PanelContext, evaluator: Evaluator, at: tuple[int, int], direction: int, job: Job
) -> int:
    """The workspace's time just after the pixel's next or previous event, when that has entered the volume."""
    recording = evaluator.node(context.events).preview(context.t, context.t)
    at = _placed(context, at)
    since: int | None = context.t - 1
    while since is not None:
        job.progress((since - recording.start) / (recording.end - recording.start))
        found = (next_event if direction > 0 else previous_event)(recording, *at, since)
        if found.t is not None:
            return found.t + 1 - context.zero
        since = found.resume
    raise ToreError(f"Pixel {at} has no {'later' if direction > 0 else 'earlier'} event.")


def region_range(context: PanelContext, marked: tuple[int, int]) -> tuple[int, int]:
    """The times, on the recording's clock, over which a region is looked at. This one is quick."""
    recording, (start, end) = context.source.recording, (context.zero + time for time in marked)
    first, last = recording.positions(start, end)
    if last - first <= _MOST_EVENTS:
        return start, end
    half = _MOST_EVENTS // 2
    first = min(max(first, (recording.position(context.t) // half - 1) * half), last - _MOST_EVENTS)
    return recording.time_at(first), recording.time_at(first + _MOST_EVENTS - 1)


def region(context: PanelContext, evaluator: Evaluator, box: Box, start: int, end: int) -> RegionActivity:
    return region_activity(evaluator.node(context.events).preview(start, end), box, start, end, 100)


def spectrum_range(context: PanelContext, marked: tuple[int, int]) -> tuple[int, int]:
    """`region_range`, narrowed to what is quick to transform. It moves in steps, and so does a stream's."""
    recording, (start, end) = context.source.recording, region_range(context, marked)
    if recording.live:
        end = context.t - (context.t - recording.origin) % (_LIVE_SPECTRUM // 4)
        return max(end - _LIVE_SPECTRUM, recording.origin), max(end, recording.origin + 1)
    half = _LONGEST_SPECTRUM // 2
    start = max(start, min(context.t - half // 2 - (context.t - start) % half, end - _LONGEST_SPECTRUM))
    return start, min(end, start + _LONGEST_SPECTRUM)


def spectra(
    context: PanelContext, evaluator: Evaluator, box: Region | None, start: int, end: int
) -> tuple[Spectrum, Spectrogram, bool]:
    """With whether they are exact, which they are not while a slow filter is at work."""
    recording = evaluator.node(context.events).preview(start, end)
    return spectrum(recording, box, start, end), spectrogram(recording, box, start, end), recording.is_exact(start, end)


def health(context: PanelContext, evaluator: Evaluator, job: Job) -> tuple[Health, int]:
    """With the busiest moment."""
    recording = evaluator.node(context.events)
    return check_health(recording, job.progress), busiest_moment(recording)


def _placed(context: PanelContext, pixel: tuple[int, int]) -> tuple[int, int]:
    if (placed := context.placement.from_sensor.pixel(pixel)) is None:
        raise ToreError(f"The sensor's pixel {pixel} is not in this panel: click another.")
    return placed
