"""The latest events over the camera's frame, a reconstruction or black."""

import numpy as np

from tore_core.filters.denoise.filtered import present
from tore_core.parameters import Choice, Duration
from tore_core.units import format_count, format_duration
from tore_studio.panels import colouring
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import Dots, Layers
from tore_studio.panels.context import Context
from tore_studio.panels.kind import Kind
from tore_studio.panels.reconstruction import reconstructed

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


def build(context: Context) -> Layers:
    window, by, t = context.values["window"], context.values["colour_by"], context.t
    recording = context.recording(window)
    backdrop, words = np.zeros((1, recording.height, recording.width), np.float32), []
    if context.values["backdrop"] == "frame" and len(recording.frames):
        index = recording.frames.nearest(t)
        backdrop = frame_levels(recording, index)
        gap = int(recording.frames.t[index]) - t
        when = f", {format_duration(abs(gap), 3)} {'later' if gap > 0 else 'earlier'}" if gap else ""
        words.append(f"frame {index + 1} of {len(recording.frames)}{when}")
    elif context.values["backdrop"] == "reconstruction" and (result := reconstructed(context)) is not None:
        backdrop = result.image[None]
    dots = None
    if by != "hidden":
        first, last = recording.positions(t - window, t)
        kept = present(recording, first, last)
        which = slice(None) if kept is None else kept
        x, y = recording.stored.x[first:last][which], recording.stored.y[first:last][which]
        dots = Dots(x, y, colouring.classify(context, recording, by, first, last)[which], colouring.palette(by))
        words.insert(0, f"{format_count(len(x))} events in {format_duration(window)}")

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


KIND = Kind("events", "Events", "The latest events over the camera's frame.", build, (WINDOW,), (BACKDROP, COLOUR_BY))
