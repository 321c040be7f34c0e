"""The layout for a file of several cameras, and the way back to the layout of before."""

from collections.abc import Sequence
from dataclasses import replace

from tore_core.errors import ParameterError
from tore_studio.document import arrange, chains
from tore_studio.document.workspace import Input, Panel, Workspace
from tore_studio.panels import editing, presets

SetAside = tuple[Panel, ...] | None


def laid_out(workspace: Workspace) -> Workspace:
    """A column for each recording: its events, over its TORE volume's newest layer."""
    linked = replace(workspace, panels=workspace.panels[: arrange.MAX_PANELS - 1])
    panels = editing.new_panel(linked, "events"), editing.new_panel(linked, "tore", enlarged=0)
    return presets.laid_out(workspace, for_each_camera(workspace, panels))


def for_each_camera(workspace: Workspace, panels: Sequence[Panel]) -> presets.Rows:
    """A row for each panel. A 3D pose is of all the cameras, so it comes once."""
    inputs = workspace.inputs or (Input(""),)
    rows = [
        [chains.moved_to(panel, each) for each in inputs[: 1 if panel.kind == "pose3d" else None]] for panel in panels
    ]
    if sum(map(len, rows)) > arrange.MAX_PANELS:
        raise ParameterError(f"A workspace holds up to {arrange.MAX_PANELS} panels: give fewer views or streams.")
    return rows


def replacing_inputs(aside: SetAside, workspace: Workspace, *inputs: Input) -> Workspace:
    """A file's cameras get their own layout, or keep that of the last file with as many. Others get the one `aside`."""
    bare = editing.replacing_inputs(replace(workspace, panels=()), *inputs)
    if not bare.is_rig:
        return editing.replacing_inputs(restored(aside, workspace), *inputs)
    if not (workspace.is_rig and len(workspace.inputs) == len(inputs)):
        return laid_out(replace(bare, panels=workspace.panels))
    successor = dict(zip((each.id for each in workspace.inputs), bare.inputs, strict=True))
    return replace(bare, panels=tuple(chains.moved_to(panel, successor[panel.input]) for panel in workspace.panels))


def set_aside(aside: SetAside, before: Workspace, after: Workspace) -> SetAside:
    """What to keep for the next single recording, now that `after` has replaced `before`."""
    if not after.is_rig:
        return None
    return editing.replacing_inputs(before, Input("")).panels if aside is None else aside


def restored(aside: SetAside, workspace: Workspace) -> Workspace:
    """With the panels that were set aside, on its first recording."""
    if aside is None:
        return workspace
    panels = tuple(replace(panel, input=workspace.inputs[0].id) for panel in aside)
    return replace(workspace, panels=panels, inputs=workspace.inputs[:1], maximised=None)
