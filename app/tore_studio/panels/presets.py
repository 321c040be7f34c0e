"""Ready-made sets of panels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from tore_core.parameters import Parameter
from tore_studio.document import arrange, chains
from tore_studio.document.workspace import Fit, Panel, Workspace
from tore_studio.panels.editing import new_panel
from tore_studio.panels.table import kind_named

Make = Callable[..., Panel]
Rows = list[list[Panel]]


class Preset(NamedTuple):
    title: str
    rows: Callable[[Make], Rows]
    fit: Fit = "free"


def _events(panel: Make) -> Rows:
    """One large picture of the events, in our colours or those of jAER, DV or Metavision."""
    return [[panel("events")]]


def _overview(panel: Make) -> Rows:
    """TORE, IETS, the event cloud and the camera."""
    return [[panel("tore", height=1.4)], [panel("iets"), panel("cloud"), panel("events")]]


def _table_one(panel: Make) -> Rows:
    """Ten representations of the same events, as in Table 1 of the TORE paper."""
    return [
        [panel("event_frame"), panel("event_count", width=1.6), panel("sae", width=1.6), panel("distance_surface")],
        [panel("averaged_surface", width=1.6), panel("iets"), panel("voxel_grid", width=1.6), panel("graph")],
        [panel("est", width=1.6), panel("tore")],
    ]


def _surfaces(panel: Make) -> Rows:
    """The three time surfaces of the IETS paper: from all, FSAE and inceptive events."""
    chosen = [{"events": events, "fallback": False} for events in ("all", "fsae", "inceptive")]
    panel = partial(panel, own=("fallback",))
    return [[panel("surface", values, height=1.5) for values in chosen], [panel("iets", values) for values in chosen]]


def _denoise(panel: Make) -> Rows:
    """Before and after denoising."""
    before, plain, noise = partial(panel, before_denoising=True), {"backdrop": "none"}, {"colour_by": "noise"}
    return [
        [before("events", plain), before("events", noise), panel("events", plain)],
        [before("tore", enlarged=0), before("cloud", noise), panel("tore", enlarged=0)],
    ]


def _reconstruction(panel: Make) -> Rows:
    """The reconstruction against the camera's frames."""
    return [[panel("reconstruction", {"wipe": True}, height=2.2), panel("events")], [panel("tore")]]


def _pose(panel: Make) -> Rows:
    """A person's skeleton in 2D and 3D."""
    events = panel("events", {"skeleton": True, "trails": True, "window": 40_000}, own=("window",))
    volume = panel("tore", {"skeleton": True, "heat_maps": True}, enlarged=0)
    return [[events, panel("pose3d")], [volume, panel("model_input", {"task": "pose"})]]


PRESETS = {
    "events": Preset("Events", _events),
    "overview": Preset("Overview", _overview),
    "table1": Preset("Representations", _table_one),
    "surfaces": Preset("Surfaces", _surfaces, "rows"),
    "denoise": Preset("Denoise", _denoise, "rows"),
    "reconstruction": Preset("Reconstruction", _reconstruction),
    "pose": Preset("Pose", _pose),
}


def apply(workspace: Workspace, name: str) -> Workspace:
    """In place of the shown panels, whose linked parameters the new ones keep."""
    for input in workspace.inputs[:1] if name == "denoise" else ():
        workspace = workspace.with_input(input.id, filters=chains.with_denoising(input.filters, True))
    blank = replace(workspace, panels=workspace.panels[: arrange.MAX_PANELS - 1])
    return laid_out(workspace, PRESETS[name].rows(partial(new_panel, blank)))


def sweep(workspace: Workspace, panel: Panel, parameter: Parameter, values: Sequence[Any]) -> Workspace:
    """One copy of a panel for each value. Their other parameters stay linked."""
    fields = {name: getattr(panel, name) for name in ("input", "shift", "filters", "before_denoising")}
    plain = Panel(0, panel.kind, **fields)
    checked = (kind_named(panel.kind).check(panel.values | {parameter.name: value}) for value in values)
    copies = [replace(plain, values=each, own=(parameter.name,)) for each in checked]
    return laid_out(workspace, in_grid(copies))


def in_grid(panels: list[Panel], across: int = 0) -> Rows:
    across = across or (len(panels) if len(panels) < 4 else math.ceil(math.sqrt(len(panels))))
    return [panels[first : first + across] for first in range(0, len(panels), across)]


def laid_out(workspace: Workspace, rows: Rows) -> Workspace:
    ids = iter(range(arrange.next_id(workspace), 1 << 62))
    return arrange.with_rows(workspace, [[replace(panel, id=next(ids)) for panel in row] for row in rows])
