"""The table of filters. Naming one imports no kernel."""

from collections.abc import Mapping
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.attach.filter import FramesFilter
from tore_core.filters.base import Filter
from tore_core.filters.crop import CropFilter
from tore_core.filters.custom import CustomFiltered, accept
from tore_core.filters.denoise.filter import DenoiseFilter
from tore_core.filters.denoise.methods import METHODS
from tore_core.filters.downsample import DownsampleFilter
from tore_core.filters.flicker.filter import FlickerFilter
from tore_core.filters.flip import FlipFilter
from tore_core.filters.mask import MaskFilter
from tore_core.filters.polarity import PolarityFilter
from tore_core.filters.rotate import RotateFilter
from tore_core.filters.undistort import UndistortFilter
from tore_core.plugins import PluginTable, reason
from tore_core.recording.recording import Recording, check_recording

BUILT_IN: Mapping[str, Filter] = {
    each.name: each
    for each in (
        CropFilter(),
        FlipFilter(),
        RotateFilter(),
        UndistortFilter(),
        DownsampleFilter(),
        MaskFilter(),
        PolarityFilter(),
        FramesFilter(),
        FlickerFilter(),
        *map(DenoiseFilter, METHODS),
    )
}
FILTERS = PluginTable("filter", BUILT_IN, accept)
find = FILTERS.find


def apply_filter(recording: Recording, name: str | type[Filter], **values: Any) -> Recording:
    """The recording after a filter, with the same `start` and `end`. Events are filtered as they are read."""
    kind = _own(name) if isinstance(name, type) else find(name)
    recording, values = check_recording(recording, "A filter"), kind.check(values)
    if kind is BUILT_IN.get(kind.name):
        return kind.apply(recording, values)
    return CustomFiltered(recording, type(kind), values)


def _own(kind: type) -> Filter:
    try:
        return accept(kind)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"{kind.__name__} cannot be used as a filter: {reason(error)}.") from error
