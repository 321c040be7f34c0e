"""Every representation, by the name that `tore tensor -r` takes."""

from typing import Any

from tore_core.plugins import PluginTable, check_declared
from tore_core.representations.base import Representation
from tore_core.representations.counts import EventCount, EventFrame
from tore_core.representations.distance import DistanceSurface
from tore_core.representations.graph import Graph
from tore_core.representations.hats import Hats
from tore_core.representations.iets import Iets
from tore_core.representations.lif import Lif
from tore_core.representations.motion.compensated import Compensated
from tore_core.representations.motion.flow import Flow
from tore_core.representations.surfaces import AveragedSurface, Fsae, Sae
from tore_core.representations.time_surface import TimeSurface
from tore_core.representations.tore import Tore
from tore_core.representations.tore_ahead import ToreAhead
from tore_core.representations.voxels import Est, VoxelGrid

BUILT_IN: dict[str, type[Representation]] = {
    each.name: each
    for each in (
        Tore,
        Iets,
        EventFrame,
        EventCount,
        Sae,
        TimeSurface,
        AveragedSurface,
        Fsae,
        Hats,
        DistanceSurface,
        VoxelGrid,
        Est,
        Graph,
        Lif,
        ToreAhead,
        Flow,
        Compensated,
    )
}


def _accept(kind: Any) -> type[Representation]:
    check_declared(kind, Representation)
    if kind.shape is Representation.shape:
        raise TypeError("it declares no shape")
    kind.check({parameter.name: parameter.default for parameter in kind.parameters})
    return kind


REPRESENTATIONS = PluginTable("representation", BUILT_IN, _accept)
find = REPRESENTATIONS.find
