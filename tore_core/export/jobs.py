"""Exports as frozen descriptions, which the commands, the window and scripts all run.

Times are on the clock of the first recording that the spec reads. `run` writes a file whole or not at all and returns
notes. Its `progress` is given the fraction done, and may raise to cancel.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output, check_output
from tore_core.errors import ParameterError, WriteError
from tore_core.export import moments, provenance
from tore_core.export.tensors import DTYPE, Progress, check_request, write_in_place
from tore_core.export.video_plan import VideoSettings, plan_video
from tore_core.formats import writing
from tore_core.formats.writers import LAYOUT
from tore_core.inference.runner import check_model_runs
from tore_core.parameters import check_time
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, ModelSpec, RepresentationSpec, Spec, WindowSpec
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation


@dataclass(frozen=True)
class TensorExport:
    """A spec's array `at` these times; or else at the camera's `frames`, or at the end of each step, in the range."""

    spec: Spec
    at: tuple[int, ...] = ()
    every: moments.Step = moments.STEP.default
    frames: bool = False
    start: int | None = None
    end: int | None = None
    dtype: str = DTYPE.default
    compress: bool = False

    def times(self, evaluator: Evaluator, progress: Progress | None = None) -> np.ndarray:
        if self.at:
            return np.fromiter(map(check_time, self.at), np.int64)
        recording = first_recording(evaluator, self.spec)
        if self.frames:
            return moments.frame_times(recording, self.start, self.end)
        return moments.steps(recording, self.every, self.start, self.end, progress and (lambda _: progress(0)))

    def shape(self, evaluator: Evaluator) -> tuple[int, ...]:
        """Of one tensor. A model is run once to find it."""
        return self._arrays(evaluator, self.times(evaluator)).shape

    def size(self, evaluator: Evaluator) -> int:
        """In bytes, before any compression."""
        return len(self.times(evaluator)) * math.prod(self.shape(evaluator)) * np.dtype(self.dtype).itemsize

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress | None = None) -> list[str]:
        with atomic_output(path, force, _inputs(evaluator, self.spec)) as partial:
            self.write(evaluator, partial, progress)
        return []

    def write(self, evaluator: Evaluator, path: Path, progress: Progress | None = None) -> None:
        """`run`, for a path that is already a scratch file."""
        times = self.times(evaluator, progress)
        arrays = self._arrays(evaluator, times)
        check_request(type(arrays), path.suffix, self.dtype)
        write_in_place(arrays, times, path, self.dtype, self.compress, progress, provenance.about(self.spec))

    def _arrays(self, evaluator: Evaluator, times: np.ndarray) -> Representation:
        if isinstance(self.spec, RepresentationSpec):
            return evaluator.node(self.spec)
        if isinstance(self.spec, WindowSpec):
            raise ParameterError("Single events are not a tensor: choose a representation, or export the recording.")
        if self.dtype == "uint8":
            raise ParameterError("Only a representation has a scale for uint8: choose float32 or float16.")
        check_model_runs(len(times), "tensors", "a longer step or a shorter range")
        return _Arrays(evaluator, self.spec, int(times[0]))


class _Arrays(Representation):
    """Any other spec's arrays, which must all have the shape of the first."""

    def __init__(self, evaluator: Evaluator, spec: Spec, first: int) -> None:
        self._spec, self._node, self.recording = spec, evaluator.node(spec), first_recording(evaluator, spec)
        self.values = provenance.described(spec)
        vars(self)["name"] = self.values["kind"]
        self._first = first, self._array(first)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._first[1].shape

    def _fill(self, t: int, out: np.ndarray) -> None:
        array = self._first[1] if t == self._first[0] else self._array(t)
        if array.shape != out.shape:
            raise ParameterError("These results differ in size from time to time: write them as CSV, with tore run.")
        out[...] = array

    def _array(self, t: int) -> np.ndarray:
        if not isinstance(array := self._spec.array(self._node, t), np.ndarray):
            raise ParameterError(f"There is no such array at {t} µs, as the network is not run: choose another time.")
        return array


@dataclass(frozen=True)
class VideoExport:
    spec: ModelSpec  # of the task `reconstruct`
    settings: VideoSettings = field(default_factory=VideoSettings)  # with the range
    pose: ModelSpec | None = None  # for the skeleton; by default the shipped model, on the same events

    def plan(self, evaluator: Evaluator) -> tuple[np.ndarray, list[str]]:
        """The frames' times, and notes on them. No model is loaded."""
        return plan_video(first_recording(evaluator, self.spec), self.settings)

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress | None = None) -> list[str]:
        from tore_core.export.video import export_video

        pose = evaluator.node(self.pose) if self.pose and self.settings.skeleton else None
        return export_video(evaluator.node(self.spec), path, self.settings, force=force, progress=progress, pose=pose)


@dataclass(frozen=True)
class RecordingExport:
    """The events of `[start - history, end)`, in the format that the path's extension names."""

    spec: EventsSpec
    start: int | None = None
    end: int | None = None
    history: int = 0
    zero: bool = False  # times count from the first event that is written
    layout: str = LAYOUT.default

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress | None = None) -> list[str]:
        return writing.write(evaluator.node(self.spec), path, **_part(self), force=force, progress=progress)


@dataclass(frozen=True)
class StreamsExport:
    """The same for several, as the streams of one file. Each is read at the first's time plus its offset."""

    specs: tuple[EventsSpec, ...]
    offsets: tuple[int, ...]
    start: int | None = None
    end: int | None = None
    history: int = 0
    zero: bool = False
    layout: str = LAYOUT.default

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress | None = None) -> list[str]:
        recordings = list(map(evaluator.node, self.specs))
        return writing.write_several(recordings, path, self.offsets, **_part(self), force=force, progress=progress)


def _part(export: RecordingExport | StreamsExport) -> dict[str, Any]:
    return {name: getattr(export, name) for name in ("start", "end", "history", "zero", "layout")}


@dataclass(frozen=True)
class JointsExport:
    """A CSV file of a `pose` model's joints; or of a `lift` model's, with those of its first view."""

    spec: ModelSpec
    every: int = 40_000
    start: int | None = None
    end: int | None = None

    @staticmethod
    def check(path: Path, force: bool, inputs: list[Path | None]) -> None:
        if path.suffix.lower() != ".csv":
            raise WriteError(f"Joints are written as CSV: choose a name that ends in .csv, unlike {path.name}.")
        check_output(path, force, inputs)

    def times(self, evaluator: Evaluator) -> range:
        recording, step = first_recording(evaluator, self.spec), moments.TIME_STEP.check(self.every)
        last = recording.end if self.end is None else min(self.end - 1, recording.end)
        times = range(min(recording.start + step, last) if self.start is None else self.start, last + 1, step)
        check_model_runs(len(times), "poses", "a longer --every or a shorter range")
        return times

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress | None = None) -> list[str]:
        from tore_core.inference.joint_files import write_joints
        from tore_core.inference.skeleton import nobody

        self.check(path, force, _inputs(evaluator, self.spec))
        model, times, in_space = evaluator.node(self.spec), self.times(evaluator), self.spec.task == "lift"

        numbered, first = model.most > 1, model.poses[0] if in_space else model

        def people(t: int) -> dict[int, tuple]:
            if not in_space:
                return {n: (each, None) for n, each in (model.people(t) if numbered else {1: model.at(t)}).items()}
            result = model.result(t)
            shown = t + model.offsets[0]
            flat = first.people(shown) if numbered else {1: first.at(shown)}
            whole = {n: (result.views[0].get(n, nobody()), each) for n, each in result.everybody.items()}
            return {n: (each, nobody(4)) for n, each in flat.items()} | whole

        def rows() -> Iterator[tuple]:
            while not evaluator.catch_up(self.spec, times[0]):
                if progress:
                    progress(0.0)
            for done, t in enumerate(times, 1):
                yield from ((t, *each, *[n] * numbered) for n, each in sorted(people(t).items()))
                if progress:
                    progress(done / len(times))

        with atomic_output(path, force) as partial:
            missing = len(times) - write_joints(partial, rows() if times else (), in_space, numbered)
        notes = [f"Nobody is seen at {missing:,} of the {len(times):,} times."] * bool(missing)
        return notes + (first.renumbering(times[0], times[-1]) if times else [])


def first_recording(evaluator: Evaluator, spec: Spec) -> Recording:
    return evaluator.node(next(spec.reads())[0])


def _inputs(evaluator: Evaluator, spec: Spec) -> list[Path | None]:
    return [*(evaluator.node(events.source).source.path for events, _ in spec.reads()), *spec.all_files()]
