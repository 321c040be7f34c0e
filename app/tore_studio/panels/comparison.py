"""One panel's layers against another's."""

from dataclasses import replace

import numpy as np

from tore_studio.panels.content import Content, Layers, Message
from tore_studio.panels.representation import scale_ticks, value_range


def compatible(first: Content, second: Content, difference: bool) -> bool:
    if not (isinstance(first, Layers) and isinstance(second, Layers)):
        return False
    if difference:
        first, second = first.numbers or first, second.numbers or second
        return first.values.shape == second.values.shape and first.dots is None and second.dots is None
    return (first.grid, first.extent) == (second.grid, second.extent)


def compare(first: Content, second: Content, difference: bool, titles: tuple[str, str]) -> Content:
    for each in (second, first):
        if isinstance(each, Message):
            return each
    if not compatible(first, second, difference):
        return Message(text=f"{titles[0]} and {titles[1]} differ in shape: make them alike, or stop comparing them.")
    assert isinstance(first, Layers) and isinstance(second, Layers)
    if not difference:
        return replace(first, against=replace(second, against=None), sides=titles)
    first, second = first.numbers or first, second.numbers or second
    values = first.values - second.values
    if first.categories:
        differ = (values != 0).astype(np.float32)
        caption = f"{differ.mean():.1%} of pixels differ · {titles[0]} against {titles[1]}"
        return Layers(values=differ, tensor=values[0, 0], caption=caption)
    low, high = value_range(values, signed=True)
    filled = np.nan_to_num(values)
    mean = np.abs(filled).sum() / max(values.size - np.isnan(values).sum(), 1)
    return Layers(
        values=filled,
        on_sensor=first.on_sensor,
        tensor=values.reshape(first.tensor.shape) if first.tensor is not None else values,
        labels=("red", "green", "blue") if first.rgb else first.labels,
        low=low,
        high=high,
        fitted=True,
        pixel_size=first.pixel_size,
        colours="diverging",
        ticks=scale_ticks(low, high),
        bar_title="difference",
        caption=f"{titles[0]} minus {titles[1]} · mean absolute difference {mean:.3g}",
    )
