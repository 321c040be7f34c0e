"""Puts the pictures of one kind on one colour scale, so that one bar explains them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tore_core.recording.cache import Cache
from tore_studio.drawing.picture import Picture
from tore_studio.panels.content import Layers, Overlay


def shared(pictures: Sequence[Picture], cache: Cache) -> list[Picture]:
    """Only a scale that was fitted to the values is widened. Another follows from parameters, and stays."""
    layers = [each.content for each in pictures if isinstance(each.content, Layers)]
    fitted, rim = tuple(each for each in layers if each.fitted), max((each.rim for each in layers), default=0)

    def changed(picture: Picture) -> Picture:
        content = picture.content
        if not isinstance(content, Layers):
            return picture
        if content.fitted:
            return replace(picture, content=cache.get(("widened", content, fitted), lambda: _widened(content, fitted)))
        if (redraw := content.on_wheel) is None or content.rim in (0, rim) or content.against is not None:
            return picture
        slower = cache.get(("slower", content, rim), lambda: redraw(rim))
        overlay = picture.overlay or Overlay()  # its own arrows come first
        others = overlay.strokes[len((content.overlay or Overlay()).strokes) :]
        strokes = [*(slower.overlay or Overlay()).strokes, *others]
        return replace(picture, content=slower, overlay=replace(overlay, strokes=strokes))

    return list(map(changed, pictures))


def _widened(layers: Layers, every: Sequence[Layers]) -> Layers:
    low, high = min(each.low for each in every), max(each.high for each in every)
    along = np.log if layers.logarithmic else np.array
    span = float(along(high) - along(low)) or 1
    ticks: dict[str, float] = {}
    for each in [each for each in every if (each.low, each.high) == (low, high)][:1] or every:
        start, end = (along([each.low, each.high]) - along(low)) / span
        ticks |= {text: float(start + place * (end - start)) for place, text in each.ticks if text not in ticks}
    if layers.numbers is not None:  # where it has no number, it shows the lowest colour
        layers = replace(layers, values=np.nan_to_num(layers.numbers.values, nan=low), empty=low)
    return replace(layers, low=low, high=high, ticks=[(place, text) for text, place in ticks.items()])
