"""Measurements at every pixel, which are made and shown like representations but are no input for a network."""

from tore_core.analysis.activity import Activity
from tore_core.analysis.frequency import Frequency
from tore_core.analysis.probability.mask import EventProbability
from tore_core.errors import ParameterError
from tore_core.representations.base import Representation

MAPS: dict[str, type[Representation]] = {each.name: each for each in (Frequency, Activity, EventProbability)}


def find(name: str) -> type[Representation]:
    if name not in MAPS:
        raise ParameterError(f"There is no map {name!r}: choose from {', '.join(MAPS)}.")
    return MAPS[name]
