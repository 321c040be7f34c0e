"""The table of methods. Naming one imports no kernel, so every command can offer them and still start fast."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from tore_core.parameters import Choice, Number, Parameter

if TYPE_CHECKING:
    from tore_core.filters.denoise.scorer import Scorer


@dataclass(frozen=True)
class Method:
    label: str
    where: str  # its scorer, as module.Class in this package

    @property
    def scorer(self) -> "type[Scorer]":
        module, _, name = self.where.partition(".")
        return getattr(import_module(f"tore_core.filters.denoise.{module}"), name)

    @property
    def help(self) -> str:
        return self.scorer.help

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.scorer.parameters

    @property
    def learned(self) -> bool:
        """Whether it takes a user's model."""
        return self.scorer.learned


METHODS = {
    "fast": Method("Fast network", "learned.Fast"),
    "ahead": Method("Look-ahead", "learned.Ahead"),
    "cnn": Method("TORE CNN", "learned.Cnn"),
    "baf": Method("Background activity (BAF)", "classical.Baf"),
    "stcf": Method("Correlation (STCF)", "classical.Stcf"),
    "fsae": Method("FSAE", "classical.Fsae"),
    "ie": Method("Inceptive events (IE)", "classical.Inceptive"),
    "ie+te": Method("Inceptive and trailing (IE+TE)", "classical.InceptiveAndTrailing"),
    "refractory": Method("Refractory period", "classical.Refractory"),
    "hot": Method("Hot pixels", "classical.HotPixels"),
}

METHOD = Choice("method", "Method", "fast", "How events are scored.", {name: m.label for name, m in METHODS.items()})
THRESHOLD = Number("threshold", "Threshold", 0.5, "Events that score this much or more are kept.", 0, 1)
