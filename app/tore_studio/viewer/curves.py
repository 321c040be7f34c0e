"""The curves under the timeline: a recording's track, or a model's results, for the selected panel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError
from tore_core.inference.results import Classes, Skeleton
from tore_core.inference.skeleton import JOINTS
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.model import ViewerModel

MOST_CURVES = 6
_TRACKED = ("head", "handL", "handR", "footL", "footR")
_GRID = 200_000  # µs: a multiple of the shipped models' own grids, so their remembered results serve
_MOST_SAMPLES = 200
_SAMPLES_A_STEP = 8


@dataclass(frozen=True)
class Curves:
    t: np.ndarray = field(default_factory=lambda: np.empty(0))  # the workspace's times
    values: dict[str, np.ndarray] = field(default_factory=dict)
    done: bool = True


@dataclass(frozen=True)
class Trace:
    title: str
    unit: str
    read: Callable[[Any], dict[str, Any]]  # named values, from the task's result or, with no task, from the IMU's track
    task: str = ""
    overlay: str = ""  # while a panel shows this, it is the automatic choice
    downwards: bool = False

    def sample(self, context: PanelContext, evaluator: Evaluator, first: int, last: int) -> Iterator[Curves]:
        """Ever more of the curves; each step is short."""
        start, end = context.zero + first, context.zero + last
        if not self.task:
            track = context.source.recording.imu
            before, after = track.t.searchsorted([start, end])
            shown = slice(max(before - 1, 0), after + 1, (after - before) // 3000 + 1)
            yield Curves(track.t[shown] - context.zero, {name: each[shown] for name, each in self.read(track).items()})
            return
        whole = _GRID * _MOST_SAMPLES
        step = _GRID // 5 if end - start < whole // 5 else _GRID * -(-(end - start) // whole)
        times, spec, rows = np.arange(start - start % step, end + step, step), context.model(self.task), list[dict]()
        while len(rows) < len(times):
            rows += [self.read(evaluator.evaluate(spec, int(t)).value) for t in times[len(rows) :][:_SAMPLES_A_STEP]]
            values = {name: np.array([row[name] for row in rows]) for name in rows[0]}
            if len(values) > MOST_CURVES:
                values = dict(sorted(values.items(), key=lambda item: -item[1].max())[:MOST_CURVES])
            yield Curves(times[: len(rows)] - context.zero, values, len(rows) == len(times))


def _joints(axis: int, result: Skeleton) -> dict[str, float]:
    return {name: result.joints[JOINTS.index(name), axis] for name in _TRACKED}


TRACES = {
    "acceleration": Trace("Acceleration", "g", lambda imu: dict(zip("xyz", imu.acceleration.T, strict=True))),
    "rotation": Trace("Rotation", "°/s", lambda imu: dict(zip("xyz", imu.rotation.T, strict=True))),
    "joints_y": Trace("Joint heights", "px", partial(_joints, 1), "pose", "skeleton", downwards=True),
    "joints_x": Trace("Joints across", "px", partial(_joints, 0), "pose"),
    "classes": Trace("Class odds", "", Classes.curves, "classify", "classes"),
}


class CurveSampler(QObject):
    changed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.viewer, self._worker = viewer, viewer.new_worker("curves")
        self.trace: Trace | None = None
        self.curves: Curves | ToreError = Curves()
        self._choice, self._range = "none", (0, 1)
        self._asked: object = None
        for signal in (viewer.changed, viewer.selected, viewer.sources_changed):
            signal.connect(self._follow)

    def show(self, choice: str, first: int, last: int) -> None:
        """`choice` is `auto`, `none` or one of `TRACES`."""
        self._choice, self._range = choice, (first, last)
        self._follow()

    def _chosen(self, context: PanelContext) -> Trace | None:
        if self._choice != "auto":
            return TRACES.get(self._choice)
        recording, panels = context.source.recording, context.workspace.panels
        shown = (each for each in TRACES.values() if any(panel.values.get(each.overlay) for panel in panels))
        usual = TRACES["rotation"] if len(recording.imu) else None
        return usual if recording.live else next(shown, usual)

    def _follow(self) -> None:
        context = self.viewer.context() if self.viewer.sources else None
        trace, asked = self._chosen(context) if context else None, None
        if context and trace:
            recording, spec = context.source.recording, trace.task and context.model(trace.task)
            if not spec or recording.complete or recording.live:
                asked = trace, spec, recording, context.zero, self._range
        if trace is not self.trace:
            self.trace, self.curves = trace, Curves(done=False)
            self.changed.emit()
        if asked != self._asked:
            self._asked = asked
            if context and trace and asked:
                self._step(asked, trace.sample(context, self.viewer.evaluator, *self._range))

    def _step(self, asked: object, steps: Iterator[Curves]) -> None:
        def receive(found: Curves | ToreError) -> None:
            if asked is self._asked:
                self.curves = found
                self.changed.emit()
                if isinstance(found, Curves) and not found.done:
                    self._step(asked, steps)

        self._worker.submit("curves", partial(next, steps), receive)
