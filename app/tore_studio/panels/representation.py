"""A panel for any representation, from what its class declares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tore_core.pipeline.evaluation import Evaluation
from tore_core.representations.base import Representation
from tore_core.units import format_count, format_duration
from tore_studio.panels import ticks
from tore_studio.panels.content import Content, Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind


def kind_for(kind: type[Representation], draw: Callable[..., Content] | None = None, **fields: Any) -> Kind:
    usual: dict[str, Any] = {"name": kind.name, "title": kind.title, "help": kind.help, "build": draw or build}
    usual |= {"parameters": kind.parameters, "options": (COLOURS,), "representation": kind, "rules": kind.check}
    usual["specs"] = lambda context: [context.representation(kind)]
    return Kind(**usual | fields)


def window_words(values: dict[str, Any]) -> str:
    if values.get("count"):
        return f"latest {format_count(values['count'])} events"
    return " · ".join(f"{name} {format_duration(values[name])}" for name in ("window", "decay") if name in values)


def build(context: PanelContext, found: Evaluation) -> Layers:
    instance, array = found.node, found.value
    stack = instance.arrange(array)
    low, high = instance.value_range or value_range(stack.images, instance.signed)
    return Layers(
        values=stack.images,
        tensor=array,
        labels=[f"{row}  {column}".strip() for row in stack.rows for column in stack.columns],
        low=low,
        high=high,
        fitted=not instance.value_range,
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
