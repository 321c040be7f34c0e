"""Any model's results over time, as arrays or as a table. Times are microseconds on the recording's clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tore_core.errors import ParameterError, WriteError
from tore_core.export import moments
from tore_core.export.jobs import TensorExport, first_recording
from tore_core.export.measurements import Rows, write_csv
from tore_core.export.tensors import DTYPE, SUFFIXES, Progress
from tore_core.inference.joint_files import COLUMNS, PERSON
from tore_core.inference.results import Boxes, Classes, Landmarks, Result, Skeleton
from tore_core.inference.runner import check_model_runs
from tore_core.inference.skeleton import JOINTS
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import ModelSpec

_HEADERS = {
    "detect": ("t_us", "label", "score", "left", "top", "width", "height"),
    "classify": ("t_us", "label", "probability"),
    "keypoints": COLUMNS,
    "pose": COLUMNS,
}


def suffixes(task: str) -> tuple[str, ...]:
    """Of the files that can hold its results, the most usual first."""
    return (".csv",) * (task in _HEADERS) + SUFFIXES[:2] * (task != "detect")


@dataclass(frozen=True)
class ResultsExport:
    """In the range: at the camera's `frames`, `every` so often, or else at the model's own steps or every 50 ms."""

    spec: ModelSpec
    every: moments.Step | None = None
    frames: bool = False
    start: int | None = None
    end: int | None = None
    dtype: str = DTYPE.default

    def check(self, path: Path) -> None:
        if path.suffix.lower().replace(".hdf5", ".h5") not in (allowed := suffixes(self.spec.task)):
            raise WriteError(f"This model's results are written as {' or '.join(allowed)}, unlike {path.name}.")

    def times(self, evaluator: Evaluator) -> list[int]:
        recording, steps = first_recording(evaluator, self.spec), evaluator.node(self.spec).steps
        start, end = moments.span(recording, self.start, self.end)
        if self.frames:
            return moments.frame_times(recording, self.start, self.end).tolist()
        if steps is None or self.every is not None:
            step = min(moments.STEP.default, max(end - start, 1)) if self.every is None else self.every
            return moments.steps(recording, step, start, end).tolist()
        if not (times := steps.times(start, end)):
            raise ParameterError("The model takes no step in that range: choose a longer one.")
        return times

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress | None = None) -> list[str]:
        self.check(path)
        model, times = evaluator.node(self.spec), self.times(evaluator)
        if model.steps:
            model.steps.run_to(times[0], progress)
        if path.suffix.lower() != ".csv":
            return TensorExport(self.spec, tuple(times), dtype=self.dtype).run(evaluator, path, force, progress)
        check_model_runs(len(times), "results", "a longer step or a shorter range")
        numbered = self.spec.task == "pose" and model.most > 1

        def rows() -> Rows:
            yield _HEADERS[self.spec.task] + (PERSON,) * numbered
            for done, t in enumerate(times, 1):
                yield from ((t, *row) for row in _rows(model.result(t)))
                if progress:
                    progress(done / len(times))

        write_csv(rows(), path, force, [model.recording.source.path, *self.spec.all_files()])
        return model.renumbering(times[0], times[-1]) if numbered else []


def _rows(result: Result) -> Iterator[Sequence[object]]:
    match result:
        case Boxes():
            numbers = np.column_stack([np.asarray(result.scores), result.boxes]).tolist()
            yield from ((label, *row) for label, row in zip(result.labels, numbers, strict=True))
        case Classes():
            yield from result.odds.items()
        case Skeleton() if result.people is not None:
            for number, person in sorted(result.people.items()):
                yield from ((name, *row, number) for name, row in zip(JOINTS, person.tolist(), strict=True))
        case Landmarks() | Skeleton():
            joints = zip(result.names if isinstance(result, Landmarks) else JOINTS, result.joints.tolist(), strict=True)
            yield from ((name, *row) for name, row in joints if row[2])
