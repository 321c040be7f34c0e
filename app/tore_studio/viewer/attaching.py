"""Attaching frames to the selected panel's recording: what is shown while they are aligned, and the edit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tore_core.errors import ParameterError, ToreError
from tore_core.filters.attach.attached import WarpedImages
from tore_core.filters.attach.filter import FramesFilter
from tore_core.filters.attach.motion import changes
from tore_core.filters.attach.placing import warp_for
from tore_core.filters.attach.timing import footage_of, timing_for
from tore_core.pipeline.chains import MOST_FILTERS
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, FilterSpec, enabled
from tore_core.recording.frames import Frames
from tore_core.recording.recording import Recording
from tore_studio.document import chains
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel

_EVENTS_SPAN = 10_000, 100_000  # µs of events that are shown: one frame's worth, within these
_MOST_EVENTS = 1 << 21
_CURVE_FRAMES = 60  # on each side of the one shown
_CURVE_BINS = 480


@dataclass(frozen=True, eq=False)
class Preview:
    """It holds as much as could be made before any `problem`. Pictures are from 0 to 1."""

    index: int = 0  # among the frames that have a time
    count: int = 0
    frame: np.ndarray | None = None
    events: np.ndarray | None = None  # 2×H×W: ON and OFF
    placed: np.ndarray | None = None  # the frame on the sensor
    t: int | None = None  # since the first event
    notes: tuple[str, ...] = ()
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Motion:
    """The frames' change and the event rate, each between its edges: µs since the first event, with no offset."""

    frame_edges: np.ndarray = field(default_factory=lambda: np.zeros(1))
    change: np.ndarray = field(default_factory=lambda: np.zeros(0))
    event_edges: np.ndarray = field(default_factory=lambda: np.zeros(1))
    rate: np.ndarray = field(default_factory=lambda: np.zeros(0))


class Attachment:
    """The chain's filter at `index`; without one its last `frames`, or else a new one before all the others."""

    def __init__(self, viewer: ViewerModel, index: int | None = None) -> None:
        if not viewer.sources:
            raise ParameterError("There is no recording to attach frames to: open one first.")
        self.viewer, self._context = viewer, viewer.context()
        chain = self._context.chain
        if index is None:
            index = max((n for n, each in enumerate(chain) if each.name == FramesFilter.name), default=None)
        self._before, self._after = (chain[:index], chain[index + 1 :]) if index is not None else ((), chain)
        self.values = FramesFilter().check({} if index is None else chain[index].keywords)
        self._events = EventsSpec(self._context.source.spec, enabled(self._before))

    def preview(self, evaluator: Evaluator, values: Mapping[str, Any], index: int | None) -> Preview:
        """For a worker. Without an `index`, of the frame nearest the playhead."""
        found = Preview()
        try:
            recording, footage = evaluator.node(self._events).unjudged, footage_of(values)
            numbers, problem = range(len(footage.pictures)), None
            try:
                timing = timing_for(recording, footage, FramesFilter().check(values))
            except ToreError as error:
                problem = error
            else:
                numbers = timing.numbers or numbers
            timed = problem is None and len(timing.t) > 0
            if index is None:
                index = Frames(t=timing.t).nearest(self._context.t) if timed else 0
            index = min(index, len(numbers) - 1)
            found = Preview(index, len(numbers), _levels(footage.pictures.image(numbers[index])))
            if problem is not None:
                raise problem
            if not timed:
                raise ParameterError("The frames get their times once the recording has loaded.")
            t, period = int(timing.t[index]), int(np.ptp(timing.t)) // max(len(numbers) - 1, 1)
            found = replace(found, events=_events_near(recording, t, period), t=t - recording.origin)
            warp = warp_for(recording, footage, values)
            placed = _levels(WarpedImages(footage.pictures, numbers, warp)[index])
            return replace(found, placed=placed, notes=(*footage.notes, *timing.notes, *warp.notes))
        except ToreError as error:
            return replace(found, problem=str(error))

    def motion(
        self, evaluator: Evaluator, values: Mapping[str, Any], index: int, wanted: Callable[[float], object]
    ) -> Motion:
        """For a worker: around one frame. `wanted` is called now and then, and may raise to stop it."""
        recording, footage = evaluator.node(self._events), footage_of(values)
        timing = timing_for(recording, footage, values)
        first = max(min(index - _CURVE_FRAMES, len(timing.t) - 2 * _CURVE_FRAMES - 1), 0)
        t, numbers = (each[first : first + 2 * _CURVE_FRAMES + 1] for each in (timing.t, timing.numbers))
        if len(t) < 2 or t[0] == t[-1]:
            return Motion()
        edges = np.linspace(t[0] - np.ptp(t), t[-1] + np.ptp(t), _CURVE_BINS + 1).astype(np.int64)
        change = changes(footage, numbers[0], numbers[-1], wanted) / np.maximum(np.diff(t), 1)
        rate = np.diff(recording.positions_at(edges))
        return Motion(np.subtract(t, recording.origin + values["offset"]), change, edges - recording.origin, rate)

    def matching(self, values: Mapping[str, Any]) -> Job:
        """Its result is the offset from the first event that matching the motion gives."""
        evaluator, values = self.viewer.evaluator, {**values, "align": "motion", "offset": 0}

        def work(job: Job) -> int:
            recording = evaluator.node(self._events)
            if not len(t := timing_for(recording, footage_of(values), values, job.progress).t):
                raise ParameterError("The recording is still loading: match the motion once that has finished.")
            return int(t[0]) - recording.origin

        return Job("Matching the motion", work)

    def apply(self, values: Mapping[str, Any]) -> None:
        """It can be undone."""
        spec = FilterSpec.of(FramesFilter.name, values)
        if len(chain := (*self._before, spec, *self._after)) > MOST_FILTERS:
            raise ParameterError(f"A chain has up to {MOST_FILTERS} filters: remove one first.")
        self.viewer.evaluator.node(self._events.then(spec))
        self.viewer.edit(lambda workspace: chains.with_chain(workspace, self._context.panel, chain))


def _levels(image: np.ndarray) -> np.ndarray:
    return Frames([image], np.zeros(1, np.int64)).levels(0)


def _events_near(recording: Recording, t: int, period: int) -> np.ndarray:
    half = int(np.clip(period, *_EVENTS_SPAN)) // 2
    (first, last), middle = recording.positions(t - half, t + half), recording.position(t)
    events = recording.run(max(first, middle - _MOST_EVENTS), min(last, middle + _MOST_EVENTS)).events
    shape = 2, recording.height, recording.width
    counts = np.bincount(np.ravel_multi_index((1 - events.p, events.y, events.x), shape), minlength=np.prod(shape))
    usual = np.percentile(counts[counts > 0], 90) if len(events) else 1
    return np.minimum(counts / usual, 1).astype(np.float32).reshape(shape)
