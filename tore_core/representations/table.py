"""Every representation, by the name that `tore tensor -r` takes."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from tore_core.errors import ParameterError
from tore_core.representations.base import Representation
from tore_core.representations.counts import EventCount, EventFrame
from tore_core.representations.distance import DistanceSurface
from tore_core.representations.graph import Graph
from tore_core.representations.hats import Hats
from tore_core.representations.iets import Iets
from tore_core.representations.lif import Lif
from tore_core.representations.plugins import load_plugins
from tore_core.representations.surfaces import AveragedSurface, Fsae, Sae
from tore_core.representations.time_surface import TimeSurface
from tore_core.representations.tore import Tore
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
    )
}


class Table(Mapping[str, type[Representation]]):
    """The built-in ones, then those of other packages, which are imported only once they are listed or asked for."""

    @cached_property
    def _loaded(self) -> tuple[dict[str, type[Representation]], list[str]]:
        return load_plugins(BUILT_IN)

    @property
    def notes(self) -> list[str]:
        """Why any plugin was left out."""
        return self._loaded[1]

    def __getitem__(self, name: str) -> type[Representation]:
        return BUILT_IN[name] if name in BUILT_IN else self._loaded[0][name]

    def __iter__(self) -> Iterator[str]:
        return iter(BUILT_IN | self._loaded[0])

    def __len__(self) -> int:
        return len(BUILT_IN) + len(self._loaded[0])


REPRESENTATIONS = Table()


def find(name: str) -> type[Representation]:
    key = str(name).strip().lower().replace("-", "_")
    if key not in REPRESENTATIONS:
        refusal = f"There is no representation {name!r}: choose from {', '.join(REPRESENTATIONS)}."
        raise ParameterError(" ".join([refusal, *REPRESENTATIONS.notes]))
    return REPRESENTATIONS[key]
