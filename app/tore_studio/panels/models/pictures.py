"""Each type of result as a panel's whole picture. `events` is how many each pixel has just had."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from tore_core.inference.results import Boxes, Classes, Flow, Image, Landmarks, Map, Mask, Result, Skeleton
from tore_studio.panels.content import Layers, Overlay, Stroke
from tore_studio.panels.marks import CLASS_COLOURS, class_colours, glow, marks, mask_legend
from tore_studio.panels.motion.kinds import flow_layers
from tore_studio.panels.representation import scale_ticks

WITH_EVENTS = ("detect", "segment", "keypoints", "pose", "classify")  # the tasks whose results lie over the events
_HEAT = "#ff40c0"
_LISTED_CLASSES, _MOST_COMPARED = 5, 64


@singledispatch
def picture(result: Result, events: np.ndarray) -> Layers:
    raise NotImplementedError


@picture.register
def _(result: Image, events: np.ndarray) -> Layers:
    colour = result.values.ndim == 3
    values = result.values.transpose(2, 0, 1)[None].copy() if colour else result.values[None, None]
    return Layers(values=values, rgb=colour, tensor=result.values)


@picture.register
def _(result: Map, events: np.ndarray) -> Layers:
    """The scale ends at round numbers, so that it seldom changes."""
    values = result.values
    known = values[::2, ::2][np.isfinite(values[::2, ::2])]
    least, most = np.quantile(known, [0.01, 0.99]).tolist() if len(known) else (0, 1)
    unit = 10.0 ** np.floor(np.log10((most - least) or 1))
    low = float(np.floor(least / unit) * unit)
    high = float(max(np.ceil(most / unit) * unit, low + unit))
    return Layers(
        values=np.nan_to_num(values, nan=low)[None, None],
        tensor=values,
        numbers=Layers(values=values[None, None], tensor=values),
        low=low,
        high=high,
        fitted=True,
        empty=low,
        colours="magma",
        ticks=scale_ticks(low, high),
        bar_title=result.unit,
        describe=lambda x, y: ["none" if np.isnan(values[y, x]) else f"{values[y, x]:.4g} {result.unit}".strip()],
    )


@picture.register
def _(result: Flow, events: np.ndarray) -> Layers:
    return flow_layers(result, "dense")


@picture.register
def _(result: Mask, events: np.ndarray) -> Layers:
    classes, names = result.classes, [*result.names, "none"]
    colours = class_colours(result)[classes, :3] / np.float32(255)
    colours += (1 - colours) * 0.6 * _levels(events)[..., None]
    return Layers(
        values=colours.transpose(2, 0, 1)[None].copy(),
        rgb=True,
        tensor=classes,
        empty=-1,
        numbers=Layers(values=classes[None, None].astype(np.float32), tensor=classes, categories=True),
        legend=mask_legend(result),
        describe=lambda x, y: [names[classes[y, x]]],
    )


@picture.register
def _(result: Boxes, events: np.ndarray) -> Layers:
    """A difference is taken of each pixel's best score."""
    covered, count = np.zeros(events.shape, np.float32), len(result.boxes)
    corners = np.hstack([result.boxes[:, :2], result.boxes[:, :2] + result.boxes[:, 2:]]).round().astype(int)
    for (left, top, right, bottom), score in zip(corners[::-1], np.asarray(result.scores)[::-1], strict=True):
        covered[top:bottom, left:right] = score
    layers = _over(events, result, Layers(values=covered[None, None]))
    return replace(layers, caption=f"{count or 'no'} box{'es' * (count != 1)}")


@picture.register
def _(result: Landmarks, events: np.ndarray) -> Layers:
    return _over(events, result, Layers(values=result.heat[None, None]), result.heat)


@picture.register
def _(result: Skeleton, events: np.ndarray) -> Layers:
    heat = result.heat_on_sensor()
    return _over(events, result, Layers(values=heat[None, None]), heat)


@picture.register
def _(result: Classes, events: np.ndarray) -> Layers:
    """The likeliest, each with a bar."""
    names, odds, (height, width) = list(result.odds), result.array, events.shape
    numbers = Layers(values=odds.reshape(1, -1, 1, 1), tensor=odds, labels=names, on_sensor=False)
    if len(odds) > _MOST_COMPARED:
        numbers = Layers(values=odds.reshape(1, 1, 1, -1), tensor=odds, on_sensor=False)
    if result.best is None:
        return _over(events, result, numbers)
    strokes, texts = [], []
    for place, index in enumerate(np.argsort(-odds, kind="stable")[:_LISTED_CLASSES]):
        x, y, colour = 0.04 * width, (0.04 + 0.15 * place) * height, CLASS_COLOURS[0] if not place else "#c9ced8"
        bar = np.array([[x, y + 0.115 * height], [x + 0.5 * width * odds[index], y + 0.115 * height]])
        strokes.append(Stroke(bar - 0.5, colour, 4))
        texts.append((x, y, f"{names[index]}: {odds[index]:.0%}", colour))
    return replace(_over(events, result, numbers), overlay=Overlay(strokes, texts=texts))


def _levels(events: np.ndarray) -> np.ndarray:
    return np.minimum(events, 3, dtype=np.float32) / 3


def _over(events: np.ndarray, result: Result, numbers: Layers, heat: np.ndarray | None = None) -> Layers:
    size = events.shape[1], events.shape[0]
    overlay = marks(result, "", CLASS_COLOURS[0], size)
    return Layers(
        values=0.7 * _levels(events)[None, None],
        tensor=result.array,
        numbers=numbers,
        overlay=overlay if heat is None else Overlay(images=[(glow(heat, _HEAT), (0, 0, *size))]) + overlay,
        describe=lambda x, y: [f"{events[y, x]:.0f} events"],
    )
