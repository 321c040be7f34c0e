"""The lanes of curves: the IMU's samples, and what models find."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from tore_core.inference.results import Result, Skeleton
from tore_core.inference.skeleton import JOINTS
from tore_core.pipeline.specs import Spec
from tore_core.representations.motion.flow import Flow
from tore_core.units import format_duration
from tore_studio.panels.context import PanelContext
from tore_studio.panels.motion.specs import FlowSpec
from tore_studio.viewer import curves
from tore_studio.viewer.curves import Curves, Stretch
from tore_studio.viewer.sampler import Steps
from tore_studio.window.controls.plots import faded
from tore_studio.window.timeline.lanes import strokes
from tore_studio.window.timeline.lanes.lane import LABEL_WIDTH, Lane, Words

_TRACKED = ("head", "handL", "handR", "footL", "footR")


class _CurveLane(Lane):
    found: Curves | None
    unit: ClassVar[str] = ""
    downwards: ClassVar[bool] = False

    def label_lines(self) -> list[Words]:
        if (limits := self._limits()) is None:
            return []
        low, high = (_number(each, 2) for each in limits)
        return [[(self.viewer.theme.muted, f"{low} to {high} {self.unit}")]]

    def draw(self, painter: QPainter) -> None:
        found, limits, theme = self.found, self._limits(), self.viewer.theme
        if found is None or limits is None:
            self.note(painter, "Nothing here." if found and found.done else "Working it out…")
            return
        (low, high), plot = limits, self.plot.adjusted(0, 3, 0, -3)

        def y_of(values: Any) -> Any:
            share = (values - low) / (high - low) if high > low else values * 0 + 0.5
            return plot.top() + plot.height() * (share if self.downwards else 1 - share)

        if low < 0 < high:
            painter.fillRect(LABEL_WIDTH, round(y_of(0.0)), self.width(), 1, faded(theme.border, 150))
        key = list(zip(strokes.inks(theme), found.values, strict=False))
        for colour, name in key:
            strokes.line(painter, self.x_of(found.t - found.zero), y_of(found.values[name]), colour)
        self.write(painter, QPointF(LABEL_WIDTH + 6, 2), key * (len(key) > 1))

    def values_at(self, time: float) -> Words:
        samples, theme = self.samples(), self.viewer.theme
        if samples is None or not len(samples.t) or not samples.t[0] <= (t := samples.zero + time) <= samples.t[-1]:
            return []
        after = min(int(samples.t.searchsorted(round(t))), len(samples.t) - 1)
        index = after - bool(after and t - samples.t[after - 1] <= samples.t[after] - t)
        words = [
            (colour, f"{name} {_number(values[index], 3)}")
            for colour, (name, values) in zip(strokes.inks(theme), samples.values.items(), strict=False)
            if np.isfinite(values[index])
        ]
        return words and [*words, (theme.muted, f"{self.unit} at {format_duration(samples.t[index] - samples.zero)}")]

    def samples(self) -> Curves | None:
        """Those that the pointer reads."""
        return self.found

    def _limits(self) -> tuple[float, float] | None:
        known = np.concatenate([[], *self.found.values.values()]) if self.found else np.empty(0)
        known = known[np.isfinite(known)]
        return (float(known.min()), float(known.max())) if len(known) else None


class _ImuLane(_CurveLane):
    column: ClassVar[str]

    def available(self, context: PanelContext) -> bool:
        return bool(len(context.source.recording.imu))

    def measure(self, stretch: Stretch) -> "partial[Steps]":
        return partial(curves.imu_curves, stretch, self.column)

    def samples(self) -> Curves:
        imu = self.viewer.source.recording.imu
        return Curves(self.viewer.context().zero, imu.t, dict(zip("xyz", getattr(imu, self.column).T, strict=True)))


class Gyroscope(_ImuLane):
    name, title, help = "gyroscope", "Gyroscope", "How fast the camera turns about each axis, in degrees a second."
    column, unit = "rotation", "°/s"


class Acceleration(_ImuLane):
    name, title, help = "acceleration", "Acceleration", "The camera's acceleration along each axis, gravity included."
    column, unit = "acceleration", "g"

    def usual(self, context: PanelContext) -> bool:
        return False


class ModelLane(_CurveLane):
    """The `curves()` of a task's result, unless `read` or `spec` says otherwise."""

    task: ClassVar[str] = ""
    overlay: ClassVar[str] = ""  # it is usual while a panel has this switched on

    @staticmethod
    def read(result: Any) -> dict[str, float]:
        assert isinstance(result, Result)
        return result.curves()

    def spec(self, context: PanelContext) -> Spec:
        return context.model(self.task)

    def usual(self, context: PanelContext) -> bool:
        shown = any(panel.values.get(self.overlay) for panel in context.workspace.panels)
        return shown and not context.source.recording.live

    def usual_height(self) -> int:
        return 44

    def measure(self, stretch: Stretch) -> "partial[Steps] | None":
        if not (stretch.recording.complete or stretch.recording.live):
            return None
        return partial(curves.model_curves, stretch, self.spec(stretch.context), self.read)


class JointHeights(ModelLane):
    name, title, help = "joints_y", "Joint heights", "The y of the head, hands and feet that the pose model finds."
    task, overlay, unit, downwards = "pose", "skeleton", "px", True

    @staticmethod
    def read(result: Skeleton) -> dict[str, float]:
        return {name: float(result.joints[JOINTS.index(name), 1]) for name in _TRACKED}


class JointsAcross(ModelLane):
    name, title, help = "joints_x", "Joints across", "The x of the head, hands and feet that the pose model finds."
    task, unit = "pose", "px"

    @staticmethod
    def read(result: Skeleton) -> dict[str, float]:
        return {name: float(result.joints[JOINTS.index(name), 0]) for name in _TRACKED}


class ClassOdds(ModelLane):
    name, title, help = "classes", "Classes", "The probabilities of the six likeliest classes."
    task, overlay = "classify", "classes"


class Speed(ModelLane):
    name, title, help = "speed", "Speed", "The mean speed of the optical flow, where something moves."
    unit = "px/s"

    def spec(self, context: PanelContext) -> Spec:
        return FlowSpec.of(context, Flow)


def _number(value: float, digits: int) -> str:
    """With all its whole digits, and no exponent."""
    text = f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{round(float(value), digits + 1) + 0:.{digits}g}"
    return text.replace("-", "−")
