"""Dense optical flow from the events before a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.parameters import Number, check_time
from tore_core.recording.events import Events
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation, Stack
from tore_core.representations.motion.alignment import align, grid
from tore_core.representations.motion.kernels import CELL, sample
from tore_core.representations.motion.span import choose_span
from tore_core.representations.window import Window

SMOOTHNESS = Number(
    "smoothness", "Smoothness", 1.0, "More steadies a moving camera's flow; less follows smaller objects.", 0.1, 10
)
_MOST_PIXELS = 160_000  # a larger sensor is worked on in blocks
_FEWEST_READ = 30_000
_MOST_USED = 200_000
_HOT = 4  # times the mean count of the pixels that fired: a busier pixel's events weigh less
_MOMENTS, _AROUND = 256, 12  # equal steps of time, and how many on each side a step is compared with
_BURST = 2  # times their median count: a busier step's events weigh less
_FAINT = 0.1  # a cell with less evidence than this has seen no edge
_CARRIED, _FADED = 3, 3  # cells from the nearest edge for which its flow holds, and over which it then fades to 0


@dataclass(frozen=True, eq=False)
class Motion:
    """The flow at one time, on the cells that it was worked out on."""

    field: np.ndarray  # pixels a second
    unit: int  # sensor pixels along the side of one of those that make up a cell
    events: Events  # of the window that was chosen; none if nothing moves
    window: int  # µs; 0 if nothing moves

    def of(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """`(2, N)` at any places, where a pixel's centre is a pair of whole numbers."""
        return sample(self.field, in_units(x, self.unit), in_units(y, self.unit))

    def active(self, region: tuple[int, int, int, int] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The x and y, row by row, of the pixels that fired in the window's newer half beside another that did."""
        recent = self.events[len(self.events) // 2 :]
        if not len(recent):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        fired = np.zeros((int(recent.y.max()) + 3, int(recent.x.max()) + 3), np.uint8)
        fired[1:, 1:][recent.y, recent.x] = 1
        rows = fired[:-2] + fired[1:-1] + fired[2:]
        y, x = np.nonzero(fired[1:-1, 1:-1] & (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] > 1))
        if region is None:
            return x, y
        left, top, width, height = region
        inside = (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
        return x[inside], y[inside]

    def fill(self, out: np.ndarray) -> None:
        """`of` every pixel, one axis at a time."""
        (left, right, across), (top, bottom, down) = (self._between(out.shape[axis], axis) for axis in (2, 1))
        rows = self.field[:, :, left] * (1 - across) + self.field[:, :, right] * across
        np.multiply(rows[:, top], 1 - down[:, None], out=out)
        out += rows[:, bottom] * down[:, None]

    def _between(self, pixels: int, axis: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        last = self.field.shape[axis] - 1
        share, before = np.modf((in_units(np.arange(pixels), self.unit) / CELL - 0.5).clip(0, last))
        return before.astype(np.intp), np.minimum(before + 1, last).astype(np.intp), share


class Flow(Representation):
    """`(2, H, W)`: the speed along x and along y, in pixels a second."""

    name = "flow"
    title = "Optical flow"
    help = "Which way each pixel moves and how fast, in pixels a second. It chooses its own window."
    parameters = (SMOOTHNESS,)
    signed = True
    unit = "px/s"

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        self.block = math.ceil(math.sqrt(recording.width * recording.height / _MOST_PIXELS))
        self.size = recording.width / self.block, recording.height / self.block  # in blocks

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return Reach(events=max(self.recording.width * self.recording.height, _FEWEST_READ))

    def arrange(self, array: np.ndarray) -> Stack:
        return Stack(array[None], ("",), ("x", "y"))

    def motion(self, t: int, since: int | None = None) -> Motion:
        """With `since`, no earlier event is used."""
        t = check_time(t)
        events = Events.join(Window.holding(self.recording, t, self.reach.events).runs())
        events = events if since is None else events[int(events.t.searchsorted(since)) :]
        points = self.points(events)
        points[2] = t - events.t
        span = choose_span(points[2], points[0], points[1], points[3], self.size)
        first = int(events.t.searchsorted(t - math.ceil(span)))
        if first == len(events) or events.t[first] == events.t[-1]:
            return Motion(np.zeros((2, *grid(self.size)), np.float32), self.block, events[:0], 0)
        points = np.ascontiguousarray(points[:, first :: -(-(len(events) - first) // _MOST_USED)])
        points[2] = (np.average(points[2], weights=abs(points[3])) - points[2]) / span
        field, evidence = align(points, self.size, self.values["smoothness"])
        field *= _nearness(evidence > _FAINT) * np.float32(self.block * 1e6 / span)
        return Motion(field, self.block, events[first:], math.ceil(span))

    def points(self, events: Events) -> np.ndarray:
        """As `align` takes them, with a phase of 0."""
        points = np.zeros((4, len(events)), np.float32)
        points[0], points[1] = in_units(events.x, self.block), in_units(events.y, self.block)
        pixels = events.y.astype(np.intp) * self.recording.width + events.x
        counts = np.bincount(pixels)
        limit = _HOT * len(events) / max(int(np.count_nonzero(counts)), 1)
        points[3] = np.minimum(limit / counts[pixels], 1) * (2 * events.p.view(np.int8) - 1)
        points[3] *= _without_bursts(events.t)
        return points

    def _fill(self, t: int, out: np.ndarray) -> None:
        self.motion(t).fill(out)


def in_units(pixels: np.ndarray, unit: int) -> np.ndarray:
    """From the sensor's edge, and not from the first pixel's centre."""
    return (np.asarray(pixels, np.float32) + np.float32(0.5)) / np.float32(unit)


def _without_bursts(t: np.ndarray) -> np.ndarray:
    """Weights that flatten a sudden burst, such as a DAVIS makes when it takes a frame."""
    if not len(t):
        return np.empty(0)
    counts = np.diff(t.searchsorted(t[0] + np.linspace(0, t[-1] - t[0] + 1, _MOMENTS + 1).astype(np.int64)))
    around = np.lib.stride_tricks.sliding_window_view(np.pad(counts, _AROUND, "reflect"), 2 * _AROUND + 1)
    limit = _BURST * (np.sort(around)[:, _AROUND] + 10)
    return np.repeat(limit / np.maximum(counts, limit), counts)


def _nearness(seen: np.ndarray) -> np.ndarray:
    """1 near the cells that are `seen`, and 0 far from them: a still camera's empty background does not move."""
    near, total = np.pad(seen, 1), np.zeros(seen.shape, np.float32)
    for distance in range(1, _CARRIED + _FADED):
        near[1:-1] |= near[:-2] | near[2:]
        near[:, 1:-1] |= near[:, :-2] | near[:, 2:]
        total += near[1:-1, 1:-1] * (distance >= _CARRIED)
    return total / _FADED
