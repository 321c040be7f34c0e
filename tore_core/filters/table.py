"""The table of filters. Naming one imports only its own module, and no kernel."""

from functools import partial
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.base import Filter
from tore_core.filters.denoise.methods import METHODS
from tore_core.plugins import LazyTable, PluginTable, imported, reason
from tore_core.recording.recording import Recording, check_recording

_CLASSES = {
    "crop": "crop.CropFilter",
    "flip": "flip.FlipFilter",
    "rotate": "rotate.RotateFilter",
    "undistort": "undistort.UndistortFilter",
    "downsample": "downsample.DownsampleFilter",
    "mask": "mask.MaskFilter",
    "polarity": "polarity.PolarityFilter",
    "frames": "attach.filter.FramesFilter",
    "flicker": "flicker.filter.FlickerFilter",
}


def _call(where: str, *arguments: Any) -> Any:
    return imported("tore_core.filters", where)(*arguments)


BUILT_IN: LazyTable[Filter] = LazyTable(
    {name: partial(_call, where) for name, where in _CLASSES.items()}
    | {name: partial(_call, "denoise.filter.DenoiseFilter", name) for name in METHODS}
)
_accept = partial(_call, "custom.accept")
FILTERS = PluginTable("filter", BUILT_IN, _accept)
find = FILTERS.find


def apply_filter(recording: Recording, name: str | type[Filter], **values: Any) -> Recording:
    """The recording after a filter, with the same `start` and `end`. Events are filtered as they are read."""
    kind = _own(name) if isinstance(name, type) else find(name)
    recording, values = check_recording(recording, "A filter"), kind.check(values)
    if kind is BUILT_IN.get(kind.name):
        return kind.apply(recording, values)
    return _call("custom.CustomFiltered", recording, type(kind), values)


def _own(kind: type) -> Filter:
    try:
        return _accept(kind)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"{kind.__name__} cannot be used as a filter: {reason(error)}.") from error
