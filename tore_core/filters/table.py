"""The table of filters. Naming one imports no kernel."""

from collections.abc import Mapping
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.base import Filter
from tore_core.filters.crop import CropFilter
from tore_core.filters.denoise.filter import DenoiseFilter
from tore_core.filters.denoise.methods import METHODS
from tore_core.filters.flicker.filter import FlickerFilter
from tore_core.filters.flip import FlipFilter
from tore_core.filters.polarity import PolarityFilter
from tore_core.filters.rotate import RotateFilter
from tore_core.filters.undistort import UndistortFilter
from tore_core.recording.recording import Recording, check_recording

FILTERS: Mapping[str, Filter] = {
    each.name: each
    for each in (
        CropFilter(),
        FlipFilter(),
        RotateFilter(),
        UndistortFilter(),
        PolarityFilter(),
        FlickerFilter(),
        *map(DenoiseFilter, METHODS),
    )
}


def find(name: str) -> Filter:
    if not isinstance(name, str) or name.lower() not in FILTERS:
        raise ParameterError(f"There is no filter {name!r}: choose from {', '.join(FILTERS)}.")
    return FILTERS[name.lower()]


def apply_filter(recording: Recording, name: str, **values: Any) -> Recording:
    """The recording after a filter, with the same `start` and `end`. Events are filtered as they are read."""
    kind = find(name)
    return kind.apply(check_recording(recording, "A filter"), kind.check(values))


filter = apply_filter  # `tc.filter`
