"""Events as points in x, y and time."""

import numpy as np

from tore_core.filters.denoise.filtered import present
from tore_core.parameters import Choice, Duration, Integer, Switch
from tore_core.recording.recording import Recording
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS
from tore_core.units import format_count
from tore_studio.document.workspace import Box
from tore_studio.panels import colouring, ticks
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import Axis, Plane, Scene
from tore_studio.panels.context import Context
from tore_studio.panels.kind import COLOURS, Kind

WINDOW = Duration("window", "Window", 200_000, "How much of the past the cloud holds.", slider=(100, 10_000_000))
COLOUR_BY = Choice(
    "colour_by",
    "Colour by",
    "time",
    "What a point's colour says.",
    {"time": "Time", "polarity": "Polarity", "label": "Inceptive label", "noise": "Signal or noise"},
)
PLANE = Switch("plane", "Camera frame", False, "Show the camera's latest frame at its own time in the cloud.")
POINTS = Integer(
    "points", "Points", 60_000, "About the most points drawn in the window. An export draws all.", 1_000, 10**7
)
_STEADY_WINDOWS = 16


def build(context: Context) -> Scene:
    window, by, t = context.values["window"], context.values["colour_by"], context.t
    recording = context.recording(window)
    if recording.complete:  # a short recording fills the box, rather than a sliver of it
        window = min(window, max(max(recording.end, t) - recording.start, 1))
    first, last = recording.positions(t - window, t)
    region = left, top, width, height = context.workspace.region or (0, 0, recording.width, recording.height)
    kept = _kept(context, recording, first, last)
    stride = 1 if context.exact else _stride(recording, t, window, context.values["points"], region)
    aligned = min(first + -first % stride, last)  # the same events stay chosen as the window slides
    events = recording.stored[aligned:last:stride]
    points = np.empty((len(events), 4), np.float32)
    points[:, 0] = (events.x + np.float32(0.5 - left)) / width
    points[:, 1] = 1 - (events.y + np.float32(0.5 - top)) / height
    points[:, 2] = points[:, 3] = (events.t - (t - window)) / window
    if by != "time":
        classes = colouring.classify(context, recording, by, aligned, last, stride)
        points[:, 3] = (classes + np.float32(0.5)) / len(colouring.palette(by))
    if kept is not None:
        points = points[kept[aligned - first :: stride]]
    total = last - first if kept is None else int(kept.sum())
    shown = f"{format_count(len(points))} of " if len(points) < total else ""
    size, axes = space_time(region, window)
    return Scene(
        size=size,
        axes=axes,
        points=points,
        point_size=2.0 if len(points) * stride < 8_000 else 1.0,
        plane=_frame_plane(recording, t, window, region) if context.values["plane"] else None,
        colours="viridis/0.15",
        palette=() if by == "time" else colouring.palette(by),
        legend=() if by == "time" else colouring.legend(by),
        caption=f"{shown}{format_count(total)} events" + (" in the region" if context.workspace.region else ""),
    )


def space_time(region: Box, window: int) -> tuple[tuple[float, float, float], tuple[Axis, Axis, Axis]]:
    """The proportions and axes of a box with the newest events at its front."""
    left, top, width, height = region
    axes = (
        Axis("x (px)", ticks.linear(left, left + width, most=4)),
        Axis("y (px)", ticks.linear(top + height, top, most=4)),
        Axis(ticks.time_title(window), ticks.before_now(window)),
    )
    return (width / max(width, height), height / max(width, height), 1.25), axes


def _stride(recording: Recording, t: int, window: int, budget: int, region: Box) -> int:
    """A power of two, set by the busiest window of a long stretch: one set by this window would flicker."""
    stretch = t - t % (_STEADY_WINDOWS * window)
    counts = np.diff(recording.stored.t.searchsorted(stretch + window * np.arange(-1, _STEADY_WINDOWS + 1)))
    share = min(1.0, 4 * region[2] * region[3] / (recording.width * recording.height))  # regions are chosen busy
    return 1 << int(counts.max() * share / budget).bit_length()


def _kept(context: Context, recording: Recording, first: int, last: int) -> np.ndarray | None:
    """Which positions survive denoising and lie in the region; None for all."""
    kept = present(recording, first, last)
    if context.workspace.region is None:
        return kept
    left, top, width, height = context.workspace.region
    x, y = recording.stored.x[first:last], recording.stored.y[first:last]
    inside = (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
    return inside if kept is None else inside & kept


def _frame_plane(recording: Recording, t: int, window: int, region: Box) -> Plane | None:
    index = int(recording.frames.t.searchsorted(t, "right")) - 1
    if index < 0 or recording.frames.t[index] < t - window:
        return None
    left, top, width, height = region
    levels = frame_levels(recording, index)[:, top : top + height, left : left + width]
    if not levels.size:
        return None
    image = np.broadcast_to(np.moveaxis(levels, 0, -1) * 255, (*levels.shape[1:], 3)).astype(np.uint8, order="C")
    depth = 1 - (t - recording.frames.t[index]) / window
    return Plane(image, np.array([[0, 1, depth], [1, 1, depth], [0, 0, depth], [1, 0, depth]]), opacity=0.8)


KIND = Kind(
    "cloud",
    "Event cloud",
    "Events as points in x, y and time.",
    build,
    (WINDOW, TAU_MINUS, TAU_PLUS),
    (COLOUR_BY, COLOURS, POINTS, PLANE),
    spatial=True,
)
