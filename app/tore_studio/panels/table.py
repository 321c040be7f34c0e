"""Every kind of panel. A representation without a module of its own here gets one from its declarations."""

from functools import cache

from tore_core.errors import ParameterError
from tore_core.representations.table import REPRESENTATIONS
from tore_studio.panels import cloud, events, graph, iets, maps, model_input, pose3d, reconstruction, tore
from tore_studio.panels.kind import Kind
from tore_studio.panels.models import kind as model_result
from tore_studio.panels.motion import probability
from tore_studio.panels.motion.kinds import COMPENSATED, FLOW
from tore_studio.panels.representation import kind_for

MAIN = {
    kind.name: kind
    for kind in (
        tore.KIND,
        iets.IMAGE,
        iets.SURFACE,
        cloud.KIND,
        events.KIND,
        reconstruction.KIND,
        pose3d.KIND,
        model_result.KIND,
        model_input.KIND,
        FLOW,
        COMPENSATED,
        maps.FREQUENCY,
        maps.ACTIVITY,
        probability.KIND,
    )
}


@cache
def others() -> dict[str, Kind]:
    return {
        name: graph.KIND if name == "graph" else kind_for(each)
        for name, each in REPRESENTATIONS.items()
        if name not in MAIN
    }


def kind_named(name: str) -> Kind:
    if name in MAIN:
        return MAIN[name]
    if name not in others():
        raise ParameterError(f"There is no view {name!r}: choose from {', '.join(MAIN | others())}.")
    return others()[name]
