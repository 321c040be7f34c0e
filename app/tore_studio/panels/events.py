"""The latest events over the camera's frame, a reconstruction or black."""

import numpy as np

from tore_core.parameters import Choice, Duration
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import FrameSpec, Spec
from tore_core.units import format_count, format_duration
from tore_studio.panels import colouring, reconstruction
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import Dots, Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import Kind

WINDOW = Duration("window", "Window", 10_000, "How much of the past is marked.", slider=(10, 1_000_000))
BACKDROP = Choice(
    "backdrop",
    "Backdrop",
    "frame",
    "What lies under the events. A recording without frames has black.",
    {"frame": "Camera frame", "reconstruction": "Reconstruction", "none": "Black"},
)
COLOUR_BY = Choice(
    "colour_by",
    "Events",
    "polarity",
    "What an event's colour says.",
    {"polarity": "By polarity", "noise": "Signal or noise", "hidden": "Hidden"},
)


def specs(context: PanelContext) -> list[Spec]:
    under = reconstruction.specs(context) if context.values["backdrop"] == "reconstruction" else []
    return [*colouring.specs(context), *under]


def array(context: PanelContext) -> Spec:
    """The events or, with them hidden, what lies under them."""
    under = context.values["backdrop"] if context.values["colour_by"] == "hidden" else "none"
    if under == "frame" and context.has_frames:
        return FrameSpec(context.events)
    return reconstruction.model(context) if under == "reconstruction" else specs(context)[0]


def build(context: PanelContext, found: Evaluation, *more: Evaluation) -> Layers:
    window, by, t = context.values["window"], context.values["colour_by"], found.t
    recording, first, last = found.value
    backdrop, words = np.zeros((1, recording.height, recording.width), np.float32), []
    if context.values["backdrop"] == "frame" and len(recording.frames):
        index = recording.frames.nearest(t)
        backdrop = frame_levels(recording, index)
        gap = int(recording.frames.t[index]) - t
        when = f", {format_duration(abs(gap), 3)} {'later' if gap > 0 else 'earlier'}" if gap else ""
        words.append(f"frame {index + 1} of {len(recording.frames)}{when}")
    elif context.values["backdrop"] == "reconstruction" and more[-1].value is not None:
        backdrop = more[-1].value.image[None]
    dots = None
    if by != "hidden":
        run = recording.run(first, last)
        colours = colouring.classify(context, run, found, more[0] if by == "noise" else None)
        dots = Dots(run.events.x, run.events.y, colours, colouring.palette(by))
        words.insert(0, f"{format_count(len(colours))} events in {format_duration(window)}")

    def describe(x: int, y: int) -> list[str]:
        count = 0 if dots is None else np.count_nonzero((dots.x == x) & (dots.y == y))
        level = f" · brightness {backdrop[:, y, x].mean():.3f}" if backdrop.any() else ""
        return [f"{count} event{'' if count == 1 else 's'}{level}"]

    return Layers(
        values=backdrop[None],
        rgb=len(backdrop) == 3,
        high=1.0 if dots is None else 1.5,  # dimmed, so that events show on a bright scene
        dots=dots,
        legend=() if dots is None else colouring.legend(by),
        caption=" · ".join(words),
        describe=describe,
    )


KIND = Kind(
    "events",
    "Events",
    "The latest events over the camera's frame.",
    specs,
    build,
    (WINDOW,),
    (BACKDROP, COLOUR_BY),
    array=array,
)
