"""Holds a panel at the latest step of another panel's model, so that the two show the same moment."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tore_core.digests import file_digest
from tore_core.errors import ToreError
from tore_core.inference.card import Card, card_path, read_card
from tore_core.inference.running.grids import grid_of
from tore_core.parameters import Switch
from tore_core.recording.recording import Recording
from tore_studio.document.workspace import SHIPPED, Panel, Workspace

IN_STEP = Switch(
    "in_step",
    "Keep in step with other models",
    False,
    "Run at the latest step of the first model beside it that has steps, so that the two can be compared.",
)


def paced(workspace: Workspace, panel: Panel, t: int, recording: Recording, filtered: bool) -> int:
    """Steps of so many events are followed only if those are not `filtered`, which could take long."""
    models = (each.values.get("model") for each in workspace.panels if each.input == panel.input)
    with suppress(ToreError):
        cards = (
            _card(each, file_digest(card_path(Path(each)))) for each in models if each and not each.startswith(SHIPPED)
        )
        card = next((each for each in cards if each.stepped), None)
        if card and not (card.step_events and filtered) and (index := (grid := grid_of(recording, card)).index(t)):
            return grid.moment(index).t
    return t


@lru_cache(maxsize=32)
def _card(model: str, digest: str) -> Card:
    return read_card(Path(model))
