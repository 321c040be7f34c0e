"""The latest events over the camera's frame, a reconstruction or a plain ground."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tore_core.parameters import Choice, Duration, Number, Parameter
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
    "What lies under the events. A recording without frames has the palette's plain ground.",
    {"frame": "Camera frame", "reconstruction": "Reconstruction", "none": "Plain"},
)
COLOUR_BY = Choice(
    "colour_by",
    "Events",
    "polarity",
    "What an event's colour says.",
    {"polarity": "By polarity", "noise": "Signal or noise", "hidden": "Hidden"},
)
# The ground, OFF and ON. Those of other programs are from jAER's DavisRenderer, dv-processing's EventVisualizer
# and OpenEB's colors_impl.h.
PALETTES = {
    "tore": ("Orange and blue", "#000000", "off", "on"),
    "jaer": ("jAER grey", "#808080", "#000000", "#ffffff"),
    "jaer-red-green": ("jAER red and green", "#000000", "#ff0000", "#00ff00"),
    "dv": ("DV", "#ffffff", "#2b2b2b", "#005db7"),
    "metavision": ("Metavision dark", "#1e2534", "#407ec8", "#ffffff"),
    "metavision-light": ("Metavision light", "#ffffff", "#1e2534", "#407ec8"),
}
PALETTE = Choice(
    "palette",
    "Palette",
    "tore",
    "The colours of ON, OFF and the plain backdrop: ours, or those of another program.",
    {name: title for name, (title, *_) in PALETTES.items()},
)
CONTRAST = Number(
    "contrast",
    "Contrast",
    1.0,
    "How far one event takes its pixel to its colour. Lower it to see where events pile up, and to fade lone noise.",
    0.05,
    1.0,
)


def unused(values: Mapping[str, Any]) -> tuple[Parameter, ...]:
    return {"hidden": (WINDOW, PALETTE, CONTRAST), "noise": (PALETTE,)}.get(values["colour_by"], ())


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
    _, ground, *polarities = PALETTES[context.values["palette"] if by == "polarity" else PALETTE.default]
    plain = backdrop = np.broadcast_to(np.float32(0), (1, recording.height, recording.width))
    words, palette = [], tuple(polarities) if by == "polarity" else colouring.palette("noise")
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
        dots = Dots(run.events.x, run.events.y, colours, palette, context.values["contrast"])
        words.insert(0, f"{format_count(len(colours))} events in {format_duration(window)}")

    def describe(x: int, y: int) -> list[str]:
        count = 0 if dots is None else np.count_nonzero((dots.x == x) & (dots.y == y))
        level = f" · brightness {backdrop[:, y, x].mean():.3f}" if backdrop is not plain else ""
        return [f"{count} event{'' if count == 1 else 's'}{level}"]

    return Layers(
        values=backdrop[None],
        rgb=len(backdrop) == 3,
        high=1.0 if dots is None else 1.5,  # dimmed, so that events show on a bright scene
        dots=dots,
        colours=ground if backdrop is plain else "grey",
        legend=()
        if dots is None
        else [(each, name) for each, (_, name) in zip(palette, colouring.legend(by), strict=False)],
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
    (PALETTE, CONTRAST, BACKDROP, COLOUR_BY),
    unused=unused,
    array=array,
)
