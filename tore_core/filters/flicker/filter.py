"""The filter `flicker`."""

from collections.abc import Mapping
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.base import Filter
from tore_core.filters.flicker.settings import FREQUENCY, LOWEST
from tore_core.recording.recording import Recording


class FlickerFilter(Filter):
    name, title = "flicker", "Flicker"
    help = "Removes a flickering light's events, and keeps those of things that move under it."
    parameters = (FREQUENCY,)
    slow = True

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        if 0 < values["frequency"] < LOWEST:
            raise ParameterError(f"Frequency must be at least {LOWEST:g} Hz, or 0 to find it.")
        return values

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        from tore_core.filters.flicker.scorer import FlickerScores

        return FlickerScores(recording, self.name, **values).apply()
