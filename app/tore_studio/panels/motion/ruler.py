"""A ruler: the distance between two places and, if they were picked at two times, the speed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tore_core.export.measurements import Rows
from tore_core.filters.placement import Placement
from tore_core.units import format_duration
from tore_studio.panels.content import Overlay, Stroke
from tore_studio.panels.motion.arrows import velocity_words

COLOUR = "#5dfdcb"


class End(NamedTuple):
    input: int
    pixel: tuple[int, int]  # on the sensor
    time: int  # the workspace's, with the panel's shift


@dataclass(frozen=True)
class Ruler:
    ends: tuple[End, ...] = ()

    def with_end(self, end: End) -> "Ruler":
        """A third end, or one on another recording, begins again."""
        return Ruler((*self.ends, end) if self.awaits(end) else (end,))

    def awaits(self, end: End) -> bool:
        return len(self.ends) == 1 and self.ends[0].input == end.input

    def rows(self, placement: Placement, zero: int) -> Rows:
        """Both ends, with times on the recording's clock, and what lies between them."""
        (x0, y0), (x1, y1) = self._points(placement).tolist()
        t0, t1 = (zero + end.time for end in self.ends)
        distance, seconds = math.hypot(x1 - x0, y1 - y0), (t1 - t0) / 1e6
        speeds = (distance / abs(seconds), (x1 - x0) / seconds, (y1 - y0) / seconds) if seconds else (None,) * 3
        yield "t0", "x0", "y0", "t1", "x1", "y1", "distance", "speed", "vx", "vy"
        yield t0, x0, y0, t1, x1, y1, distance, *speeds

    def _points(self, placement: Placement) -> np.ndarray:
        return placement.from_sensor.points(np.array([end.pixel for end in self.ends], np.float64))

    def overlay(self, input: int, placement: Placement) -> Overlay:
        """It measures in the panel's own pixels, as its flow does."""
        if not self.ends or self.ends[0].input != input:
            return Overlay()
        points = self._points(placement)
        if not np.isfinite(points).all():
            return Overlay()
        strokes = [Stroke(points, "#000000", 4, 0.6, 4), Stroke(points, COLOUR, 1.6, dot=2.6)]
        if len(self.ends) == 1:
            return Overlay(strokes, words=["For a speed, change the time before the second click"])
        (dx, dy), elapsed = points[1] - points[0], self.ends[1].time - self.ends[0].time
        words = f"{math.hypot(dx, dy):.1f} px"
        if elapsed:
            words += (
                f" in {format_duration(abs(elapsed), 3)} · {velocity_words(dx * 1e6 / elapsed, dy * 1e6 / elapsed)}"
            )
        return Overlay(strokes, words=[words])
