"""The frequency map and the activity map, each on a logarithmic scale."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tore_core.analysis.activity import Activity
from tore_core.analysis.frequency import Frequency
from tore_core.filters.denoise.hot_pixels import FACTOR, heat
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import MapSpec
from tore_core.representations.base import Representation
from tore_core.units import format_count, format_hz
from tore_studio.panels.content import Content, Dots, Layers, Message
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind
from tore_studio.panels.representation import window_words

_HOT = "#ff4f9a"
_MEASURING = Message(text="Measuring…")
_DARK = 0.25  # the share of the colour map that lies below the lowest tick, so that no value looks like none


class MarkedActivity(MapSpec, tag="marked_activity", frozen=True):
    """The map with its hot pixels, so that the other panels wait for neither."""

    def value(self, node: Activity, t: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        return node.at(t), np.nonzero(heat(node.recording) > FACTOR.default)

    def so_far(self, node: Activity) -> tuple[Any, float] | None:
        counted = node.so_far()
        return counted and ((counted[0], np.empty((2, 0), np.intp)), counted[1])


def frequency(context: PanelContext, found: Evaluation) -> Content:
    if (hz := found.value) is None:
        return _MEASURING
    present = hz[hz > 0]
    commonest = (
        f"mostly {format_hz(np.quantile(present, 0.5, method='nearest'))}" if len(present) else "nothing repeats"
    )
    caption = f"{commonest} · {window_words(found.node.values)}"
    return _layers(hz, format_hz, "nothing repeats", colours="inferno", bar_title="Hz", caption=caption, empty=np.nan)


def activity(context: PanelContext, found: Evaluation) -> Content:
    if found.value is None:
        return _MEASURING
    rates, (y, x) = found.value
    return _layers(
        rates,
        lambda rate: f"{format_count(rate)} events/s",
        "no events",
        colours="viridis",
        bar_title="events/s",
        caption=window_words(found.node.values) if found.node.values["window"] else "the whole recording",
        dots=Dots(x.astype(np.uint16), y.astype(np.uint16), np.zeros(len(x), np.uint8), (_HOT,)),
        legend=[(_HOT, "hot pixel")] * bool(len(x)),
    )


def _layers(values: np.ndarray, words: Callable[[float], str], nothing: str, **fields: Any) -> Layers:
    """The scale ends at round numbers, so that it seldom changes."""
    present = values > 0
    least, most = np.quantile(values[present], [0.002, 0.999]) if present.any() else (10, 1000)
    powers = range(math.floor(math.log10(least)) - 1, math.ceil(math.log10(most)) + 2)
    rounds = [factor * 10.0**power for power in powers for factor in (1, 2, 5)]
    first, last = np.searchsorted(rounds, [least * 0.97, most * 1.03])
    marks = rounds[first - 1 : last + 1]
    high = marks[-1]
    low = marks[0] * (marks[0] / high) ** (_DARK / (1 - _DARK))
    marks.sort(key=lambda mark: (mark not in (rounds[first - 1], high), f"{mark:e}"[0]))  # drawn as room allows
    return Layers(
        values=values[None, None],
        tensor=values,
        low=low,
        high=high,
        fitted=True,
        logarithmic=True,
        ticks=[(math.log(mark / low, high / low), format_count(mark)) for mark in marks],
        describe=lambda x, y: [words(float(values[y, x])) if present[y, x] else nothing],
        **fields,
    )


def _kind(kind: type[Representation], build: Callable[..., Content], shown: type[MapSpec] = MapSpec) -> Kind:
    def spec(context: PanelContext, made: type[MapSpec] = MapSpec) -> MapSpec:
        return made(context.events, kind.name, {each.name: context.values[each.name] for each in kind.parameters})

    options = *kind.parameters, COLOURS
    return Kind(kind.name, kind.title, kind.help, lambda each: [spec(each, shown)], build, options=options, array=spec)


FREQUENCY, ACTIVITY = _kind(Frequency, frequency), _kind(Activity, activity, MarkedActivity)
