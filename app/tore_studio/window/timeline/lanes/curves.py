"""The lanes of curves: the IMU's samples, and what models find."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from tore_core.export.lanes import MODELLED, OWN_TASKS, Read, own_curves
from tore_core.export.measurements import Rows
from tore_core.inference import results
from tore_core.pipeline.specs import Spec
from tore_core.representations.motion.flow import Flow
from tore_core.units import format_duration
from tore_studio.panels.context import PanelContext
from tore_studio.panels.motion.specs import FlowSpec
from tore_studio.viewer.job import Job
from tore_studio.viewer.timeline import curves
from tore_studio.viewer.timeline.curves import Curves, Stretch
from tore_studio.viewer.timeline.sampler import Steps
from tore_studio.window.controls.plots import faded
from tore_studio.window.timeline.lanes import strokes
from tore_studio.window.timeline.lanes.lane import LABEL_WIDTH, Lane, Words


class _CurveLane(Lane):
    found: Curves | None
    unit: ClassVar[str] = ""
    downwards: ClassVar[bool] = False

    def label_lines(self) -> list[Words]:
        if (limits := self._limits()) is None:
            return []
        decimals = min(max(1 - math.floor(math.log10(max(*map(abs, limits), 1e-9))), 0), 4)
        low, high = (f"{round(each, decimals) + 0:g}".replace("-", "−") for each in limits)
        return [[(self.viewer.theme.muted, f"{low} to {high} {self.unit}")]]

    def draw(self, painter: QPainter) -> None:
        found, limits, theme = self.found, self._limits(), self.viewer.theme
        if found is None or limits is None:
            self.note(painter, "Nothing is found here." if found and found.done else "Working it out…")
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
        self.write(painter, QPointF(LABEL_WIDTH + 6, 2), key * (len(key) > 1 or not self.unit))

    def values_at(self, time: float) -> Words:
        samples, theme = self.samples(), self.viewer.theme
        if samples is None or not len(samples.t) or not samples.t[0] <= (t := samples.zero + time) <= samples.t[-1]:
            return []
        after = min(int(samples.t.searchsorted(round(t))), len(samples.t) - 1)
        index = after - bool(after and t - samples.t[after - 1] <= samples.t[after] - t)
        words = [
            (colour, f"{name}: {_number(values[index])}")
            for colour, (name, values) in zip(strokes.inks(theme), samples.values.items(), strict=False)
            if np.isfinite(values[index])
        ]
        return words and [
            *words,
            (theme.muted, f"{self.unit} at {format_duration(samples.t[index] - samples.zero)}".strip()),
        ]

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

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows]:
        return partial(curves.lane_rows, stretch, self.name)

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
    """One of the engine's `MODELLED` lanes, unless `source` says otherwise."""

    overlay: ClassVar[str] = ""  # it is usual while a panel has this switched on

    def source(self, context: PanelContext) -> tuple[Spec, Read]:
        task, read = MODELLED[self.name]
        return context.model(task), read

    def usual(self, context: PanelContext) -> bool:
        shown = any(panel.values.get(self.overlay) for panel in context.workspace.panels)
        return shown and not context.source.recording.live

    def usual_height(self) -> int:
        return 44

    def measure(self, stretch: Stretch) -> "partial[Steps] | None":
        if not (stretch.recording.complete or stretch.recording.live):
            return None
        return partial(curves.model_curves, stretch, *self.source(stretch.context))

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows]:
        return partial(curves.model_rows, stretch, *self.source(stretch.context), self.player.step_events)


class JointHeights(ModelLane):
    name, title, help = "joints_y", "Joints, y", "The y of the head, hands and feet, or of several people's heads."
    overlay, unit, downwards = "skeleton", "px", True


class JointsAcross(ModelLane):
    name, title, help = "joints_x", "Joints, x", "The x of the head, hands and feet, or of several people's heads."
    unit = "px"


class ClassOdds(ModelLane):
    name, title, help = "classes", "Classes", "The probabilities of the six likeliest classes."
    overlay = "classes"


class Speed(ModelLane):
    name, title, help = "speed", "Speed", "The mean speed of the optical flow, where something moves."
    unit = "px/s"

    def source(self, context: PanelContext) -> tuple[Spec, Read]:
        return FlowSpec.of(context, Flow), results.Flow.curves


class OwnModel(ModelLane):
    name, title = "model", "Your model"
    help = "What the model that you loaded last finds: its number of boxes, each class's share, or its mean, say."

    def available(self, context: PanelContext) -> bool:
        return any(task in OWN_TASKS for task in context.workspace.models)

    def source(self, context: PanelContext) -> tuple[Spec, Read]:
        return context.model([task for task in context.workspace.models if task in OWN_TASKS][-1]), own_curves


def _number(value: float) -> str:
    """With all its whole digits, and no exponent."""
    text = f"{value:.0f}" if abs(value) >= 100 else f"{round(float(value), 4) + 0:.3g}"
    return text.replace("-", "−")
