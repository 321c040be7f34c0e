"""Edits that need to know the kinds of panel. Each returns a new workspace or panel, or raises ParameterError."""

from dataclasses import replace
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.denoise.methods import METHOD, METHODS
from tore_core.parameters import Choice, Parameter, find, resolve
from tore_core.units import format_duration
from tore_studio.document import arrange
from tore_studio.document.workspace import MAX_INPUTS, Input, Panel, Workspace
from tore_studio.panels.table import kind_named


def new_panel(workspace: Workspace, name: str, values: dict[str, Any] | None = None, **fields: Any) -> Panel:
    """Its parameters start at those of the linked panels already there."""
    if len(workspace.panels) >= arrange.MAX_PANELS:
        raise ParameterError(f"A workspace holds up to {arrange.MAX_PANELS} panels: close one first.")
    kind = kind_named(name)
    return Panel(arrange.next_id(workspace), kind.name, kind.check(_linked(workspace, name) | (values or {})), **fields)


def set_value(workspace: Workspace, id: int, name: str, value: Any) -> Workspace:
    """A linked panel's parameter changes in every linked panel that has the same one."""
    edited = workspace.panel(id)
    if edited is None:
        return workspace
    parameter = find(kind_named(edited.kind).controls, name)
    spreads = edited.shares(name) and parameter in kind_named(edited.kind).parameters
    for panel in workspace.panels:
        kind = kind_named(panel.kind)
        if panel.id == id or (spreads and panel.shares(name) and parameter in kind.parameters):
            fields = {"enlarged": None} if panel.values[name] != value and name in ("k", "bins") else {}
            workspace = arrange.change(workspace, panel.id, values=kind.check(panel.values | {name: value}), **fields)
    return workspace


def set_kind(workspace: Workspace, panel: Panel, name: str) -> Workspace:
    """The controls that both kinds have keep their values."""
    old, new = kind_named(panel.kind), kind_named(name)
    kept = {each.name: panel.values[each.name] for each in new.controls if each in old.controls}
    values = new.check((_linked(workspace, name) if panel.linked else {}) | kept)
    return arrange.change(workspace, panel.id, kind=name, values=values, orbit=None, enlarged=None, compare=None)


def set_linked(workspace: Workspace, panel: Panel, linked: bool) -> Workspace:
    values = kind_named(panel.kind).check(panel.values | (_linked(workspace, panel.kind) if linked else {}))
    return arrange.change(workspace, panel.id, linked=linked, own=(), values=values)


def duplicate(workspace: Workspace, panel: Panel) -> Workspace:
    copy = replace(panel, id=new_panel(workspace, panel.kind).id, floating=False)
    return arrange.place(workspace, copy, panel.id, "right")


def title(workspace: Workspace, panel: Panel) -> str:
    """The kind, and whatever sets this panel apart from others of its kind."""
    if panel.label:
        return panel.label
    kind = kind_named(panel.kind)
    siblings = [other for other in workspace.panels if other.kind == panel.kind and other.id != panel.id]

    def differs(parameter: Parameter) -> bool:
        return any(other.values[parameter.name] != panel.values[parameter.name] for other in siblings)

    named = [each for each in (*kind.parameters, kind.quick) if each and (each in kind.named_by or differs(each))]
    words = [kind.title, *(_setting(each, panel.values[each.name]) for each in named[:3])]
    if panel.denoised:
        words.append(f"denoised ({workspace.denoising_of(panel).method})")
    if panel.shift:
        words.append(f"{'+' if panel.shift > 0 else '−'}{format_duration(abs(panel.shift))}")
    if len(workspace.inputs) > 1:
        words.append(f"recording {panel.input + 1}")
    return " · ".join(words)


def _setting(parameter: Parameter, value: Any) -> str:
    return (
        parameter.choices[value] if isinstance(parameter, Choice) else f"{parameter.label} = {parameter.format(value)}"
    )


def checked(workspace: Workspace) -> Workspace:
    """A workspace from a file, with every value checked and any that a later release added at its default."""
    if not 0 < len(workspace.inputs) <= MAX_INPUTS or len(workspace.panels) > arrange.MAX_PANELS:
        raise ParameterError(f"A workspace holds 1 to {MAX_INPUTS} recordings and up to {arrange.MAX_PANELS} panels.")
    if len({panel.id for panel in workspace.panels}) < len(workspace.panels):
        raise ParameterError("Two panels of the workspace have the same id: give each its own.")
    resolve(METHODS[METHOD.check(workspace.denoising.method)].parameters, workspace.denoising.values)
    for panel in workspace.panels:
        if panel.denoiser not in ("", *METHODS):
            raise ParameterError(f"There is no denoising method {panel.denoiser!r}: choose from {', '.join(METHODS)}.")
    denoising = replace(workspace.denoising, method=workspace.denoising.method.lower())
    panels = tuple(replace(panel, values=kind_named(panel.kind).check(panel.values)) for panel in workspace.panels)
    return with_inputs(
        replace(workspace, panels=panels, denoising=denoising, zoom=workspace.zoom.bounded()), workspace.inputs
    )


def with_inputs(workspace: Workspace, inputs: tuple[Input, ...]) -> Workspace:
    """A panel whose recording is gone shows the first."""
    panels = tuple(panel if panel.input < len(inputs) else replace(panel, input=0) for panel in workspace.panels)
    return replace(workspace, inputs=inputs, panels=panels)


def beside(workspace: Workspace, input: Input) -> Workspace:
    """Another recording. Each row's first panel gets a twin that shows it."""
    if len(workspace.inputs) >= MAX_INPUTS:
        raise ParameterError(f"Up to {MAX_INPUTS} recordings can be open together: close one first.")
    workspace = replace(workspace, inputs=(*workspace.inputs, input))
    for first, *_ in workspace.rows:
        workspace = duplicate(workspace, replace(first, input=len(workspace.inputs) - 1))
    return workspace


def without_input(workspace: Workspace, index: int) -> Workspace:
    for panel in workspace.panels:
        if panel.input == index:
            workspace = arrange.remove(workspace, panel.id)
        elif panel.input > index:
            workspace = arrange.change(workspace, panel.id, input=panel.input - 1)
    return replace(
        workspace, inputs=workspace.inputs[:index] + workspace.inputs[index + 1 :], cameras=None, channels=()
    )


def _linked(workspace: Workspace, name: str) -> dict[str, Any]:
    return {
        parameter.name: panel.values[parameter.name]
        for parameter in kind_named(name).parameters
        for panel in workspace.panels
        if panel.shares(parameter.name) and parameter in kind_named(panel.kind).parameters
    }
