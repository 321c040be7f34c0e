"""The names under which files of arrays state their sensor's size."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tore_core.recording.recording import MAX_PIXELS, MAX_SIDE
from tore_core.recording.sensors import Size

_OWNER = r"(?i)(?:(?:sensor|image|img|im|frame|camera|cam|dvs|events?)[ _]?)?"
_WIDTH = re.compile(_OWNER + r"(?:w|width|(?:size|res|dim)_?x|x_?(?:size|res|dim))")
_HEIGHT = re.compile(_OWNER + r"(?:h|height|(?:size|res|dim)_?y|y_?(?:size|res|dim))")
_BOTH = re.compile(_OWNER + r"(?:size|resolution|res|shape|dims?)")


def possible_sizes(values: Mapping[str, Any]) -> list[Size]:
    """From small arrays by name. A pair may be either way round, and most sensors are wider than high."""
    width, height = (
        [value.item() for name, value in values.items() if value.size == 1 and side.fullmatch(name)]
        for side in (_WIDTH, _HEIGHT)
    )
    sizes = list(zip(width, height, strict=False))
    for name, value in values.items():
        if value.size > 1 and _BOTH.fullmatch(name):
            short, long = np.sort(value.ravel())[-2:].tolist()  # a third number counts polarities or colours
            sizes += [(long, short), (short, long)]
    usable = (size for size in sizes if all(1 < side <= MAX_SIDE and side % 1 == 0 for side in size))
    return [(int(w), int(h)) for w, h in usable if w * h <= MAX_PIXELS]
