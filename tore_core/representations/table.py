"""Every representation, by the name that `tore tensor -r` takes."""

from functools import partial
from typing import Any

from tore_core.plugins import LazyTable, PluginTable, check_declared, imported
from tore_core.representations.base import Representation

_CLASSES = {
    "tore": "tore.Tore",
    "iets": "iets.Iets",
    "event_frame": "counts.EventFrame",
    "event_count": "counts.EventCount",
    "sae": "surfaces.Sae",
    "time_surface": "time_surface.TimeSurface",
    "averaged_surface": "surfaces.AveragedSurface",
    "fsae": "surfaces.Fsae",
    "hats": "hats.Hats",
    "distance_surface": "distance.DistanceSurface",
    "voxel_grid": "voxels.VoxelGrid",
    "est": "voxels.Est",
    "graph": "graph.Graph",
    "lif": "lif.Lif",
    "tore_ahead": "tore_ahead.ToreAhead",
    "flow": "motion.flow.Flow",
    "compensated": "motion.compensated.Compensated",
}
BUILT_IN: LazyTable[type[Representation]] = LazyTable(
    {name: partial(imported, "tore_core.representations", where) for name, where in _CLASSES.items()}
)


def _accept(kind: Any) -> type[Representation]:
    check_declared(kind, Representation)
    if kind.shape is Representation.shape:
        raise TypeError("it declares no shape")
    kind.check({parameter.name: parameter.default for parameter in kind.parameters})
    return kind


REPRESENTATIONS = PluginTable("representation", BUILT_IN, _accept)
find = REPRESENTATIONS.find
