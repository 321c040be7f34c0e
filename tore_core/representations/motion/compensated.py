"""Events moved along the flow to where their edges are at one time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tore_core.parameters import Duration, check_time
from tore_core.recording.events import Events
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.motion.alignment import align, grid
from tore_core.representations.motion.flow import SMOOTHNESS, Flow, in_units
from tore_core.representations.motion.kernels import CELL, sample, splat
from tore_core.representations.window import Window

WINDOW = Duration(
    "window", "Window", 100_000, "How much of the past is moved to now.", high=60_000_000, slider=(1_000, 2_000_000)
)
_CORRECTION = (4, 2, 2, 1, 1)  # rounds of alignment
_MOST_COMPARED = 60_000
_STILL_STEPS = 16  # a time without motion is passed in steps of this share of the window


class Leg(NamedTuple):
    """A stretch of time with one flow. Its fields are in the flow's blocks."""

    start: int
    end: int
    velocity: np.ndarray  # a microsecond
    onward: np.ndarray  # from a place at its end to the same edge's place at the window's end

    def carry(self, places: np.ndarray, t: np.ndarray) -> np.ndarray:
        places = places + sample(self.velocity, *places) * (self.end - t).astype(np.float32)
        return places + sample(self.onward, *places)


@dataclass(frozen=True, eq=False)
class Paths:
    """Where each event of a window has got to by its end."""

    legs: list[Leg]  # the newest first
    block: int

    def places(self, t: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Float32 `(2, N)` for some of the window's events, in order. A pixel's centre is a pair of whole numbers."""
        places = np.array([in_units(x, self.block), in_units(y, self.block)])
        for leg in self.legs:
            part = slice(*t.searchsorted([leg.start, leg.end]))
            places[:, part] = leg.carry(np.ascontiguousarray(places[:, part]), t[part])
        return places * np.float32(self.block) - np.float32(0.5)


class Compensated(Representation):
    """`(H, W)`: how many of the window's events land on each pixel, shared between the nearest four."""

    name = "compensated"
    title = "Motion-compensated"
    help = "The window's events, each moved along the flow to where its edge is now, so that edges are sharp."
    parameters = (WINDOW, SMOOTHNESS)
    unit = "events"

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        self.flow = Flow(recording, smoothness=self.values["smoothness"])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return self.flow.reach + Reach(self.values["window"])

    def paths(self, t: int) -> Paths:
        return Paths(list(self._legs(check_time(t))), self.flow.block)

    def _legs(self, t: int) -> Iterator[Leg]:
        """Back from `t`. Errors would add up along the way, so each leg's edges are aligned with the newest leg's."""
        flow, window, end = self.flow, self.values["window"], t
        since = Window.holding(self.recording, t, flow.reach.events).start - window
        centres = ((np.indices(grid(flow.size))[::-1].reshape(2, -1) + 0.5) * CELL).astype(np.float32)
        onward, newest = np.zeros((2, *grid(flow.size)), np.float32), None
        while end > t - window:
            motion = flow.motion(end, since)
            start = end - (motion.window or -(-window // _STILL_STEPS))
            leg = Leg(start, end, motion.field / np.float32(1e6 * flow.block), onward)
            if len(motion.events):
                edges = self._edges(leg, motion.events)
                if newest is None:
                    newest = edges
                else:
                    correction = self._correction(edges, newest, onward)
                    further = sample(correction, *centres + onward.reshape(2, -1))
                    leg = leg._replace(onward=onward + further.reshape(onward.shape))
            yield leg
            onward = (leg.carry(centres, np.full(centres.shape[1], start)) - centres).reshape(onward.shape)
            end = start

    def _edges(self, leg: Leg, events: Events) -> np.ndarray:
        """Points for `align`. They have no sign, as an edge's polarity changes when it turns back."""
        events = events[:: -(-len(events) // _MOST_COMPARED)]
        points = self.flow.points(events)
        points[:2], points[3] = leg.carry(points[:2], events.t), abs(points[3])
        return points

    def _correction(self, edges: np.ndarray, newest: np.ndarray, onward: np.ndarray) -> np.ndarray:
        """From the older edges to the newest, by what was in view at both times."""
        now = earlier = newest[:2]
        for _ in range(2):
            earlier = now - sample(onward, *earlier)
        halves = edges[:, self._in_view(edges[:2])], newest[:, self._in_view(earlier)]
        if not all(half.size for half in halves):
            return np.zeros_like(onward)
        for half, phase in zip(halves, (-0.5, 0.5), strict=True):
            half[2], half[3] = phase, half[3] * (_MOST_COMPARED / half[3].sum())
        points = np.ascontiguousarray(np.hstack(halves))
        return align(points, self.flow.size, self.values["smoothness"], _CORRECTION).field

    def _in_view(self, places: np.ndarray) -> np.ndarray:
        (x, y), (width, height) = places, self.flow.size
        return (x >= 0) & (x < width) & (y >= 0) & (y < height)

    def _fill(self, t: int, out: np.ndarray) -> None:
        (height, width), paths = out.shape, self.paths(t)
        images = np.zeros((height + 2, width + 2, 2), np.float32)
        for run in Window.lasting(self.recording, t, self.values["window"]).runs():
            points = np.zeros((4, len(run)), np.float32)
            points[:2], points[3] = paths.places(run.t, run.x, run.y) + np.float32(0.5), 1
            splat(points, np.zeros_like(points[:2]), float(width), float(height), 1, images)
        out[...] = images[1:-1, 1:-1, 0]
