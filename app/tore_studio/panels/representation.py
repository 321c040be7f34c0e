"""A panel for any representation, from what its class declares."""

from functools import partial
from typing import Any

import numpy as np

from tore_core.representations.base import Representation
from tore_core.units import format_count, format_duration
from tore_studio.panels import ticks
from tore_studio.panels.content import Layers
from tore_studio.panels.context import Context
from tore_studio.panels.kind import COLOURS, Kind

_USUAL_HISTORY = 300_000


def kind_for(representation: type[Representation]) -> Kind:
    return Kind(
        representation.name,
        representation.title,
        representation.help,
        partial(build, representation),
        representation.parameters,
        (COLOURS,),
        representation=representation,
        rules=representation.check,
    )


def evaluate(representation: type[Representation], context: Context) -> tuple[Representation, Any]:
    values, t = {each.name: context.values[each.name] for each in representation.parameters}, context.t
    instance = representation(context.recording(history(context, values)), **values)
    return instance, context.share((representation, instance.recording, t, *values.values()), partial(instance.at, t))


def history(context: Context, values: dict[str, Any]) -> int:
    """How far back the events that matter lie."""
    recording = context.source.recording
    if values.get("count") and len(recording.stored):
        first = min(max(recording.position(context.t) - values["count"], 0), len(recording.stored) - 1)
        return max(context.t - int(recording.stored.t[first]), 0)
    return values.get("window") or 10 * values.get("decay", 0) or _USUAL_HISTORY


def window_words(values: dict[str, Any]) -> str:
    if values.get("count"):
        return f"latest {format_count(values['count'])} events"
    return " · ".join(f"{name} {format_duration(values[name])}" for name in ("window", "decay") if name in values)


def build(representation: type[Representation], context: Context) -> Layers:
    instance, array = evaluate(representation, context)
    stack = instance.arrange(array)
    low, high = instance.value_range or value_range(stack.images, instance.signed)
    return Layers(
        values=stack.images,
        tensor=array,
        labels=[f"{row}  {column}".strip() for row in stack.rows for column in stack.columns],
        low=low,
        high=high,
        pixel_size=stack.pixel_size,
        empty=instance.empty,
        colours="signed" if instance.signed else "viridis",
        ticks=scale_ticks(low, high, instance.whole),
        bar_title=instance.unit,
        caption=window_words(instance.values),
    )


def value_range(images: np.ndarray, signed: bool) -> tuple[float, float]:
    """Up to a power of two that holds nearly all the values: hot pixels do not set it, and it seldom changes."""
    cells = images.ravel()
    sample = np.abs(cells[:: 2 * (len(cells) // 200_000) + 1])
    sample = sample[np.isfinite(sample) & (sample > 0)]
    high = float(2 ** np.ceil(np.log2(np.quantile(sample, 0.95)))) if len(sample) else 1.0
    return -high if signed else 0.0, high


def scale_ticks(low: float, high: float, whole: bool = False) -> ticks.Ticks:
    marks = ticks.linear(low, high, lambda value: f"{value:.4g}".replace("-", "−"), 4)
    return [(place, text) for place, text in marks if not (whole and "." in text)]
