"""Events as points in x, y and time."""

import math
from dataclasses import replace

import numpy as np

from tore_core.parameters import Choice, Duration, Integer, Switch
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import Spec, WindowSpec
from tore_core.recording.recording import Recording
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS
from tore_core.representations.motion.compensated import Compensated
from tore_core.units import format_count
from tore_studio.document import chains
from tore_studio.document.workspace import Box
from tore_studio.panels import colouring, ticks
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import Axis, Plane, Scene
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind
from tore_studio.panels.motion.specs import PathsSpec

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
    "points", "Most points", 60_000, "About the most points drawn in the window. An export draws all.", 1_000, 10**7
)
COMPENSATE = Switch(
    "compensate", "Compensate motion", False, "Move each event to where its edge is now, so that edges run along time."
)
_STEADY_WINDOWS = 16
_IN_CACHE = 1 << 14  # points


def specs(context: PanelContext) -> list[Spec]:
    """The region is a crop. It comes last, so the events are denoised with their neighbours outside it."""
    shown, *scored = colouring.specs(context)
    if region := context.region:
        crop = chains.crop_to(region)
        shown = WindowSpec(shown.events.then(crop), shown.duration, shown.margin)
    paths = [PathsSpec.of(context, Compensated)] if context.values["compensate"] else []
    return [shown, *scored, *paths]


def build(context: PanelContext, found: Evaluation, *more: Evaluation) -> Scene:
    window, by, t = context.values["window"], context.values["colour_by"], found.t
    recording, first, last = found.value
    denoised, paths = more[0] if by == "noise" else None, more[-1].value if context.values["compensate"] else None
    if paths is not None and more[-1].t != t:  # the cloud stays with its paths until newer ones are there
        t = more[-1].t
        first, last = recording.positions(t - window, t)
        found = replace(found, t=t, value=(recording, first, last))
    if recording.complete:  # a short recording fills the box, rather than a sliver of it
        window = min(window, max(max(recording.end, t) - recording.start, 1))
    width, height, chosen = recording.width, recording.height, context.region
    region = (*(chosen or (0, 0))[:2], width, height)
    share = min(1.0, 4 * width * height / math.prod(context.placement.size))  # regions are chosen busy
    stride = 1 if context.exact else _stride(recording, t, window, context.values["points"] / share)
    run = recording.run(min(first + -first % stride, last), last, stride)  # the same stay chosen as the window slides
    points = np.empty((len(run.events), 4), np.float32)
    x, y = run.events.x, run.events.y
    if paths is not None:
        x, y = paths.places(run.events.t, x + region[0], y + region[1]) - np.reshape(region[:2], (2, 1))
    for part in (slice(start, start + _IN_CACHE) for start in range(0, len(points), _IN_CACHE)):
        points[part, 0] = (x[part] + np.float32(0.5)) / width
        points[part, 1] = 1 - (y[part] + np.float32(0.5)) / height
        points[part, 2] = points[part, 3] = (run.events.t[part] - (t - window)) / window
    if by != "time":
        points[:, 3] = (colouring.classify(context, run, found, denoised) + np.float32(0.5)) / len(
            colouring.palette(by)
        )
    if paths is not None:  # some have left the view
        points = points[(abs(points[:, :2] - 0.5) <= 0.5).all(1)]
    total = recording.count(first, last)
    shown = f"{format_count(len(points))} of " if len(points) < total else ""
    size, axes = space_time(region, window)
    return Scene(
        size=size,
        axes=axes,
        points=points,
        point_size=2.0 if len(points) * stride < 8_000 else 1.0,
        plane=_frame_plane(recording, t, window) if context.values["plane"] else None,
        colours="viridis/0.15",
        palette=() if by == "time" else colouring.palette(by),
        legend=() if by == "time" else colouring.legend(by),
        caption=f"{shown}{format_count(total)} events" + (" in the region" if chosen else ""),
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


def _stride(recording: Recording, t: int, window: int, budget: float) -> int:
    """A power of two, set by the busiest window of a long stretch: one set by this window would flicker."""
    stretch = t - t % (_STEADY_WINDOWS * window)
    counts = np.diff([recording.position(stretch + window * n) for n in range(-1, _STEADY_WINDOWS + 1)])
    return 1 << int(counts.max() / budget).bit_length()


def _frame_plane(recording: Recording, t: int, window: int) -> Plane | None:
    index = int(recording.frames.t.searchsorted(t, "right")) - 1
    if index < 0 or recording.frames.t[index] < t - window:
        return None
    levels = frame_levels(recording, index)
    image = np.broadcast_to(np.moveaxis(levels, 0, -1) * 255, (*levels.shape[1:], 3)).astype(np.uint8, order="C")
    depth = 1 - (t - recording.frames.t[index]) / window
    return Plane(image, np.array([[0, 1, depth], [1, 1, depth], [0, 0, depth], [1, 0, depth]]), opacity=0.8)


KIND = Kind(
    "cloud",
    "Event cloud",
    "Events as points in x, y and time.",
    specs,
    build,
    (WINDOW, TAU_MINUS, TAU_PLUS),
    (COLOUR_BY, COLOURS, POINTS, PLANE, COMPENSATE),
    spatial=True,
    unused=lambda values: (
        (TAU_MINUS, TAU_PLUS) * (values["colour_by"] != "label") + (COLOURS,) * (values["colour_by"] != "time")
    ),
)
