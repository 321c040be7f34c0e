"""The layout for a file of several cameras, which has a tab for as long as they are open."""

from collections.abc import Sequence
from dataclasses import replace

from tore_core.errors import ParameterError
from tore_studio.document import arrange, chains
from tore_studio.document.workspace import Input, Panel, Workspace
from tore_studio.panels import editing, presets
from tore_studio.panels.layouts import tabs

_PRESET = "cameras"


def laid_out(workspace: Workspace) -> Workspace:
    """A column for each recording: its events, over its TORE volume's newest layer."""
    workspace = tabs.blank(workspace, "Cameras", _PRESET, "rows")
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


def replacing_inputs(workspace: Workspace, *inputs: Input) -> Workspace:
    """A file's cameras get their own layout, or keep that of the last file with as many."""
    bare = editing.replacing_inputs(replace(workspace, panels=()), *inputs)
    if not bare.is_rig:
        return editing.replacing_inputs(for_one_camera(workspace), *inputs)
    if not (workspace.is_rig and len(workspace.inputs) == len(inputs)):
        return laid_out(editing.replacing_inputs(tabs.blank(workspace, "Cameras", _PRESET, "rows"), *inputs))
    successor = dict(zip((each.id for each in workspace.inputs), bare.inputs, strict=True))
    moved = arrange.change_all(workspace, lambda panel: chains.moved_to(panel, successor[panel.input]))
    return replace(bare, panels=moved.panels, tabs=moved.tabs)


def for_one_camera(workspace: Workspace) -> Workspace:
    return tabs.without_preset(workspace, _PRESET)
