"""What the timeline's lanes show, as plain arrays. The generators are for a `Sampler`, and the `Rows` for CSV files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tore_core.analysis.overview import overview_rates
from tore_core.analysis.rates import Rates
from tore_core.analysis.region import Region
from tore_core.analysis.tracks import Pulses, counted_rates, envelope, exposures, trigger_pulses, within
from tore_core.errors import ToreError
from tore_core.export import lanes, moments
from tore_core.export.measurements import Rows
from tore_core.export.moments import Step
from tore_core.pipeline.evaluation import Status
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, Spec
from tore_core.recording.recording import Recording
from tore_studio.document.workspace import Panel
from tore_studio.panels.colouring import scoring_stages
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job

MOST_CURVES = 6
_GRID = 200_000  # µs: a multiple of the shipped models' own grids, so their remembered results serve
_MOST_SAMPLES = 200
_SAMPLES_A_STEP = 4
_COUNTED_AT_ONCE, _MOST_COUNTED = 1 << 21, 1 << 27  # events in view; more are left as an estimate


@dataclass(frozen=True)
class Stretch:
    """The part of the selected panel's recording that is in view. Two are equal if they hold the same events."""

    recording: Recording  # before any filter
    events: EventsSpec
    zero: int
    start: int  # on the recording's clock
    end: int
    columns: int  # pixels across
    context: PanelContext = field(compare=False)
    evaluator: Evaluator = field(compare=False)

    @classmethod
    def of(cls, context: PanelContext, evaluator: Evaluator, first: int, last: int, columns: int) -> "Stretch":
        zero, recording = context.zero, context.source.recording
        return cls(recording, context.events, zero, zero + first, zero + last, columns, context, evaluator)

    def of_each_recording(self) -> dict[int, "Stretch"]:
        """By the input's id, before denoising."""
        context, times = self.context, (self.start - self.zero, self.end - self.zero)
        panels = (Panel(0, "events", input=each.id, before_denoising=True) for each in context.workspace.inputs)
        return {
            each.input: Stretch.of(replace(context, panel=each), self.evaluator, *times, self.columns)
            for each in panels
        }


@dataclass(frozen=True, eq=False)
class EventRates:
    zero: int
    rates: Rates
    exact: bool
    kept: np.ndarray | None = None  # the share of each bin that denoising keeps
    scored: list[tuple[int, int]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Curves:
    zero: int
    t: np.ndarray
    values: dict[str, np.ndarray]
    done: bool = True


@dataclass(frozen=True, eq=False)
class Train:
    zero: int
    name: str
    pulses: Pulses
    edges: np.ndarray  # of bins; none if the pulses in view can be told apart
    hz: np.ndarray  # the lowest rate of pulses in each bin


def event_rates(stretch: Stretch, scored: EventsSpec | None) -> Iterator[EventRates]:
    """After the quick filters, with what the slow ones of `scored` keep."""
    recording = stretch.evaluator.node(stretch.events).unjudged
    stage = next(scoring_stages(stretch.evaluator.node(scored)), None) if scored else None
    steps = _rates(stretch, recording)
    found = next(steps)
    if stage is not None:
        # As a share of what the quick filters before it give, since those after it may leave out more.
        given = found.rates if stage.unjudged is recording else _overview(stretch, stage.unjudged)
        share = stage.denoiser.kept_counts(given.edges, stage.threshold) / np.maximum(given.counts.sum(0), 1)
        found = replace(found, kept=share.clip(0, 1), scored=stage.denoiser.scored_ranges())
    yield found
    for each in steps:
        yield replace(found, rates=each.rates, exact=True) if each.exact else found


def region_rates(stretch: Stretch, region: Region) -> Iterator[EventRates]:
    recording = stretch.evaluator.node(stretch.events).preview(stretch.start, stretch.end)
    yield from _rates(stretch, within(recording, region))


def recording_rates(stretches: dict[int, Stretch]) -> Iterator[dict[int, EventRates]]:
    steps, found = {id: event_rates(each, None) for id, each in stretches.items()}, {}
    for id, each in steps.items():
        with suppress(ToreError):  # its panels say what is wrong with its filters
            found[id] = next(each)
    yield found
    for id, each in steps.items():
        for better in each:
            yield (found := found if better is found[id] else found | {id: better})


def imu_curves(stretch: Stretch, name: str) -> Iterator[Curves]:
    imu = stretch.recording.imu
    t, values = envelope(imu.t, getattr(imu, name), stretch.start, stretch.end, stretch.columns)
    yield Curves(stretch.zero, t, dict(zip("xyz", values.T, strict=True)))


def trigger_trains(stretch: Stretch) -> Iterator[list[Train]]:
    triggers, cache = stretch.recording.triggers, stretch.recording.cache
    known, trains = cache.peek("trigger pulses", (None, {}))
    if known is not triggers:
        cache.put("trigger pulses", (triggers, trains := trigger_pulses(triggers)))
    yield [_train(stretch, f"channel {channel}", pulses) for channel, pulses in trains.items()]


def frame_trains(stretch: Stretch) -> Iterator[list[Train]]:
    yield [_train(stretch, "", exposures(stretch.context.framed.frames))]


def model_curves(stretch: Stretch, spec: Spec, read: lanes.Read) -> Iterator[Curves]:
    """Results are remembered, so a zoom or a stream's next snapshot runs the model only at new times."""
    recording, start, end = stretch.recording, stretch.start, stretch.end
    whole = _GRID * _MOST_SAMPLES
    step = _fine_step(stretch) if end - start < whole // 5 else _GRID * -(-(end - start) // whole)
    times = np.arange(start - start % step, end + step, step)
    times = times[(times > recording.start - step) & (times < recording.end + step * (not recording.live))]
    remembered: dict[int, dict[str, float]] = recording.cache.get(("curves", spec, read), dict)
    for t in [t for t in list(remembered) if t < recording.start - step]:  # a stream has dropped them
        remembered.pop(t, None)
    rows = {t: row for t in times.tolist() if (row := remembered.get(t)) is not None}
    wanted = [t for t in times.tolist()[:: -1 if recording.live else 1] if t not in rows]
    while True:
        names = dict.fromkeys(name for _, row in sorted(rows.items()) for name in row)
        values = {name: np.array([rows.get(t, {}).get(name, np.nan) for t in times.tolist()]) for name in names}
        if len(values) > MOST_CURVES:
            values = dict(sorted(values.items(), key=lambda item: -np.nan_to_num(item[1]).max())[:MOST_CURVES])
        yield Curves(stretch.zero, times, values, not wanted)
        if not wanted:
            return
        if not stretch.evaluator.catch_up(spec, wanted[0]):
            continue
        for t in wanted[:_SAMPLES_A_STEP]:
            evaluation = stretch.evaluator.evaluate(spec, t)
            rows[t] = read(evaluation.value)
            if evaluation.status is Status.EXACT:
                remembered[t] = rows[t]
        del wanted[:_SAMPLES_A_STEP]


def lane_rows(stretch: Stretch, name: str, job: Job, **options: Any) -> Rows:
    """Exact, for a CSV file. At an end that is not marked it takes the samples beyond the events too."""
    recording, workspace = stretch.evaluator.node(stretch.events), stretch.context.workspace
    start, end = (None if mark is None else stretch.zero + mark for mark in (workspace.mark_in, workspace.mark_out))
    return lanes.column_rows(lanes.lane(recording, name, start, end, **options, progress=job.progress))


def model_rows(stretch: Stretch, spec: Spec, read: lanes.Read, step: Step | None, job: Job) -> Rows:
    evaluator = stretch.evaluator
    times = moments.steps(
        evaluator.node(stretch.events), step or _fine_step(stretch), stretch.start, stretch.end, job.progress
    )
    return lanes.column_rows(
        lanes.result_columns(lambda t: evaluator.evaluate(spec, t).value, read, times, job.progress)
    )


def recording_rows(stretches: dict[int, Stretch], step: Step, job: Job) -> Rows:
    """The steps and the clock are the first recording's."""
    first = next(iter(stretches.values()))
    edges = moments.step_edges(first.evaluator.node(first.events), step, first.start, first.end, job.progress)
    columns = {"start": edges[:-1], "end": edges[1:]}
    for number, each in enumerate(stretches.values(), 1):
        counted = lanes.rate_columns(each.evaluator.node(each.events), edges - first.zero + each.zero, job.progress)
        columns |= {f"{name}_{number}": counted[name] for name in ("on", "off")}
    return lanes.column_rows(columns)


def _fine_step(stretch: Stretch) -> int:
    """A model's usual step, or a shorter one that gives a short stretch several samples."""
    return next((each for each in (lanes.MODEL_STEP, 10_000, 5_000) if 8 * each <= stretch.end - stretch.start), 1_000)


def _overview(stretch: Stretch, recording: Recording) -> Rates:
    return overview_rates(recording, stretch.start, stretch.end, max(stretch.columns // 3, 10))


def _rates(stretch: Stretch, recording: Recording) -> Iterator[EventRates]:
    """Where a filter drops some of many events, an estimate comes before the count."""
    found = EventRates(stretch.zero, _overview(stretch, recording), not recording.thinned)
    first, last = recording.positions(stretch.start, stretch.end)
    most = _MOST_COUNTED if recording.complete else _COUNTED_AT_ONCE
    if found.exact or last - first > most or not recording.is_exact(stretch.start, stretch.end):
        yield found
        return
    for share, rates in counted_rates(recording, found.rates.edges):
        if share == 1:
            yield EventRates(stretch.zero, rates, True)
        elif last - first > _COUNTED_AT_ONCE:
            yield found


def _train(stretch: Stretch, name: str, pulses: Pulses) -> Train:
    if len(pulses.between(stretch.start, stretch.end)) * 4 <= stretch.columns:
        return Train(stretch.zero, name, pulses, np.empty(0), np.empty(0))
    edges = Rates.empty(stretch.start, stretch.end, stretch.columns // 2).edges
    return Train(stretch.zero, name, pulses, edges, pulses.lowest_hz(edges))
