"""The shape of what a panel shows, known before it is worked out."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from tore_core.recording.events import DTYPES, Events
from tore_core.recording.recording import Recording
from tore_studio.document.workspace import Panel
from tore_studio.panels.kind import COLOURS
from tore_studio.panels.table import kind_named

_BOX_ASPECT = 1.3  # of a 3D view with its axes, from its usual angle


@dataclass(frozen=True)
class Shape:
    aspect: float  # of each image
    rows: int = 1
    columns: int = 1
    bar: bool = False  # it has a colour bar


def shape_of(panel: Panel, size: tuple[int, int]) -> Shape:
    """On a sensor of that width and height."""
    kind, aspect = kind_named(panel.kind), size[0] / size[1]
    if kind.spatial:
        return Shape(_BOX_ASPECT)
    bar = COLOURS in kind.options and kind.name not in ("reconstruction", "model")
    if panel.enlarged is not None:
        return Shape(aspect, bar=True)
    if kind.name == "model_input":  # as the shipped models' are
        return Shape(1 if panel.values["task"] == "pose" else aspect, 2, 4, True)
    if kind.representation is None or not bar:
        return Shape(aspect, bar=bar)
    values = tuple((each.name, panel.values.get(each.name, each.default)) for each in kind.representation.parameters)
    return Shape(aspect, *_grid(kind.name, values), True)


@lru_cache(256)
def _grid(name: str, values: tuple[tuple[str, Any], ...]) -> tuple[int, int]:
    kind = kind_named(name).representation
    assert kind is not None
    with suppress(Exception):  # a plugin's may be of any kind, and its panel will say so
        made = kind(Recording(Events(*(np.zeros(1, dtype) for dtype in DTYPES.values())), 8, 8), **dict(values))
        return made.arrange(np.zeros(made.shape, np.float32)).images.shape[:2]
    return 1, 1
