"""The table of methods. Naming one imports no kernel, so every command can offer them and still start fast."""

from importlib import import_module
from typing import TYPE_CHECKING

from tore_core.parameters import Choice, Number

if TYPE_CHECKING:
    from tore_core.denoise.scorer import Scorer

_TABLE = {
    "fast": ("Fast network", "learned.Fast"),
    "cnn": ("TORE CNN", "learned.Cnn"),
    "baf": ("Background activity (BAF)", "classical.Baf"),
    "stcf": ("Spatiotemporal correlation (STCF)", "classical.Stcf"),
    "fsae": ("FSAE", "classical.Fsae"),
    "ie": ("Inceptive events (IE)", "classical.Inceptive"),
    "ie+te": ("Inceptive and trailing (IE+TE)", "classical.InceptiveAndTrailing"),
    "refractory": ("Refractory period", "classical.Refractory"),
    "hot": ("Hot pixels", "classical.HotPixels"),
}

METHOD = Choice("method", "Method", "fast", "How events are scored.", {name: row[0] for name, row in _TABLE.items()})
THRESHOLD = Number("threshold", "Threshold", 0.5, "Events that score this much or more are kept.", 0, 1)


def method_class(name: str) -> "type[Scorer]":
    """It has the method's `help` and `parameters`, and is `learned` if it takes a user's model."""
    module, _, attribute = _TABLE[METHOD.check(name)][1].partition(".")
    return getattr(import_module(f"tore_core.denoise.{module}"), attribute)
