"""Edits that need to know the kinds of panel. Each returns a new workspace or panel, or raises ParameterError."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError
from tore_core.export.moments import STEP
from tore_core.formats.options import check_options
from tore_core.parameters import Choice, Parameter, find
from tore_core.pipeline.chains import MOST_FILTERS
from tore_core.tasks.table import TASKS
from tore_core.units import format_duration
from tore_studio.document import arrange, chains, storage
from tore_studio.document.figure import checked_layers
from tore_studio.document.workspace import ARRAYS, MAX_INPUTS, MAX_TABS, Chain, Input, Panel, Workspace, is_stream
from tore_studio.panels.kind import COLOURS
from tore_studio.panels.table import kind_named

_FOR_ANY_RECORDING = "panels", "tabs", "tab", "models", "lanes"


def new_panel(workspace: Workspace, name: str, values: dict[str, Any] | None = None, **fields: Any) -> Panel:
    """Its parameters start at those of the linked panels already there."""
    if len(workspace.panels) >= arrange.MAX_PANELS:
        raise ParameterError(f"A layout holds up to {arrange.MAX_PANELS} panels: close one first.")
    kind = kind_named(name)
    fields.setdefault("input", workspace.inputs[0].id if workspace.inputs else 0)
    return Panel(arrange.next_id(workspace), kind.name, kind.check(_linked(workspace, name) | (values or {})), **fields)


def set_value(workspace: Workspace, id: int, name: str, value: Any) -> Workspace:
    return set_values(workspace, id, {name: value})


def set_values(workspace: Workspace, id: int, values: Mapping[str, Any]) -> Workspace:
    """A linked panel's parameter changes in every linked panel that has the same one. They are checked together."""
    edited = workspace.panel(id)
    if edited is None:
        return workspace
    parameters = [find(kind_named(edited.kind).controls, name) for name in values]
    shared = [each for each in parameters if edited.shares(each.name) and each in kind_named(edited.kind).linkable]
    for panel in workspace.panels:
        kind = kind_named(panel.kind)
        reached = (each for each in shared if panel.shares(each.name) and each in kind.linkable)
        if own := {each.name: values[each.name] for each in (parameters if panel.id == id else reached)}:
            regridded = any(panel.values[name] != own[name] for name in own.keys() & {"k", "bins"})
            fields = {"enlarged": None} if regridded else {}
            workspace = arrange.change(workspace, panel.id, values=kind.check(panel.values | own), **fields)
    return workspace


def with_values_of(workspace: Workspace, leaders: Sequence[Panel]) -> Workspace:
    """The other linked panels of every tab take the parameters that these share, unless their own forbid it."""
    ids = {each.id for each in leaders}
    by_kind = {kind: _shared(leaders, kind) for kind in {panel.kind for panel in workspace.every_panel}}

    def following(panel: Panel) -> Panel:
        shared = {name: value for name, value in by_kind[panel.kind].items() if panel.shares(name)}
        if panel.id in ids or shared.items() <= panel.values.items():
            return panel
        with suppress(ParameterError):
            regridded = any(panel.values[name] != shared[name] for name in shared.keys() & {"k", "bins"})
            enlarged = None if regridded and panel.enlarged else panel.enlarged
            return replace(panel, values=kind_named(panel.kind).check(panel.values | shared), enlarged=enlarged)
        return panel

    return arrange.change_all(workspace, following)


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

    choices = [each for each in kind.options if isinstance(each, Choice) and each.name != COLOURS.name]
    named = [each for each in (*kind.parameters, *choices) if each in kind.named_by or differs(each)]
    words = [
        kind.titled(workspace, panel) if kind.titled else kind.title,
        *(_setting(each, panel.values[each.name]) for each in named[:3]),
    ]
    if filters := chains.in_words(workspace, panel):
        words.append(filters)
    if panel.shift:
        words.append(f"{'+' if panel.shift > 0 else '−'}{format_duration(abs(panel.shift))}")
    if len(workspace.inputs) > 1:
        words.append(workspace.name_of(workspace.input(panel.input)))
    return " · ".join(words)


def _setting(parameter: Parameter, value: Any) -> str:
    return (
        parameter.choices[value] if isinstance(parameter, Choice) else f"{parameter.label} = {parameter.format(value)}"
    )


def loaded(path: Path) -> Workspace:
    """A saved workspace, checked. A refusal names the file, since the value at fault is in there."""
    stored = storage.load(path)
    try:
        return checked(stored)
    except ParameterError as error:
        raise ParameterError(f"In the workspace {path.name}: {error}") from error


def checked(workspace: Workspace) -> Workspace:
    """A workspace from a file, with every value checked and any that a later release added at its default."""
    layouts, names = (
        [workspace.panels, *(tab.panels or () for tab in workspace.tabs)],
        [tab.name for tab in workspace.tabs],
    )
    if names and not (len(set(names)) == len(names) <= MAX_TABS and workspace.tab in names):
        raise ParameterError(f"A workspace has up to {MAX_TABS} layouts with different names, and shows one.")
    if not 0 < len(workspace.inputs) <= MAX_INPUTS or max(map(len, layouts)) > arrange.MAX_PANELS:
        raise ParameterError(f"A workspace holds 1 to {MAX_INPUTS} recordings and up to {arrange.MAX_PANELS} panels.")
    for things in (workspace.every_panel, workspace.inputs):
        if len({each.id for each in things}) < len(things):
            raise ParameterError("Two panels or recordings of the workspace have the same id: give each its own.")
    for task in workspace.models.keys() - TASKS.keys():
        raise ParameterError(f"There is no task {task!r} for a model: choose from {', '.join(TASKS)}.")
    if workspace.step is not None:
        STEP.check(workspace.step)
    workspace = chains.with_every_chain(workspace, _checked_chain)
    workspace = arrange.change_all(
        workspace, lambda each: replace(each, values=kind_named(each.kind).check(each.values))
    )
    for input in workspace.inputs:
        _check_input(input)
    for panel in workspace.every_panel:
        checked_layers(panel.figure.layers)
    workspace = replace(workspace, figure=workspace.figure.changed(vars(workspace.figure)))
    zoom = replace(workspace.zoom, factor=workspace.zoom.bounded().factor)
    return with_inputs(replace(workspace, zoom=zoom), workspace.inputs)


def _checked_chain(chain: Chain) -> Chain:
    if len(chain) > MOST_FILTERS:
        raise ParameterError(f"A chain has up to {MOST_FILTERS} filters, not {len(chain)}: remove some.")
    return tuple(map(chains.tuned, chain))


def _check_input(input: Input) -> None:
    if "\0" in input.location or input.location.startswith(ARRAYS):
        raise ParameterError(f"{input.location!r} is not the name of a file or a stream: correct it.")
    check_options({key: value for key, value in input.options.items() if not (is_stream(input) and key == "memory")})


def with_inputs(workspace: Workspace, inputs: tuple[Input, ...]) -> Workspace:
    """A panel whose recording is gone shows the first."""
    ids, first = [input.id for input in inputs], inputs[0] if inputs else Input("")
    workspace = arrange.change_all(workspace, lambda each: each if each.input in ids else chains.moved_to(each, first))
    return replace(workspace, inputs=inputs)


def beside(workspace: Workspace, input: Input) -> Workspace:
    """Another recording, denoised like the first. Each row's first panel gets a twin that shows it."""
    if len(workspace.inputs) >= MAX_INPUTS:
        raise ParameterError(f"Up to {MAX_INPUTS} recordings can be open together: close one first.")
    filters = input.filters or chains.denoising(workspace.inputs[0].filters)
    input = replace(input, id=max(each.id for each in workspace.inputs) + 1, filters=filters)
    workspace = replace(workspace, inputs=(*workspace.inputs, input))
    for first, *_ in workspace.rows:
        workspace = duplicate(workspace, chains.moved_to(first, input))
    return workspace


def without_input(workspace: Workspace, id: int) -> Workspace:
    """The others stay where they are in time, and with their own cameras."""
    for n, input in enumerate(workspace.inputs):
        if workspace.cameras and input.camera is None:
            workspace = workspace.with_input(input.id, camera=n)
    for panel in workspace.panels:
        if panel.input == id:
            workspace = arrange.remove(workspace, panel.id)
    return with_inputs(_hidden_without(workspace, id), tuple(each for each in workspace.inputs if each.id != id))


def _hidden_without(workspace: Workspace, id: int) -> Workspace:
    """A hidden tab loses that recording's panels, unless it has no others."""
    tabs = []
    for tab in workspace.tabs:
        gone = [panel.id for panel in tab.panels or () if panel.input == id]
        left = reduce(arrange.without, gone, tab.panels or ())
        tabs.append(replace(tab, panels=left, maximised=None) if gone and left else tab)
    return replace(workspace, tabs=tuple(tabs))


def replacing_inputs(workspace: Workspace, first: Input, *others: Input) -> Workspace:
    """Other recordings in the first one's panels. Of the rest, only denoising and the models stay."""
    while len(workspace.inputs) > 1 and any(panel.input == workspace.inputs[0].id for panel in workspace.panels):
        workspace = without_input(workspace, workspace.inputs[1].id)
    if workspace.inputs:
        first = replace(first, filters=first.filters or chains.denoising(workspace.inputs[0].filters))
    workspace = reduce(_hidden_without, (each.id for each in workspace.inputs[1:]), workspace)
    workspace = arrange.change_all(workspace, lambda each: chains.moved_to(each, first))
    kept = Workspace((first,), **{name: getattr(workspace, name) for name in _FOR_ANY_RECORDING})
    return reduce(beside, others, replace(kept, figure=workspace.figure.for_any_recording()))


def models_of(workspace: Workspace) -> dict[str, str]:
    """The user's file for each task, denoising included."""
    return workspace.models | ({"denoise": own} if (own := chains.network_in(workspace)) else {})


def with_model(workspace: Workspace, task: str, path: str | None) -> Workspace:
    """The user's model for a task, or with None the shipped one again."""
    if task == "denoise":
        return chains.with_network(workspace, path)
    models = {each: known for each, known in workspace.models.items() if each != task}
    return replace(workspace, models=models | ({task: path} if path else {}))


def with_shipped_models(workspace: Workspace) -> Workspace:
    return chains.with_network(replace(workspace, models={}), None)


def _linked(workspace: Workspace, name: str) -> dict[str, Any]:
    return _shared(workspace.every_panel, name)


def _shared(panels: Sequence[Panel], name: str) -> dict[str, Any]:
    """Their linked values of that kind's parameters. The last panel has the last word."""
    return {
        parameter.name: panel.values[parameter.name]
        for parameter in kind_named(name).linkable
        for panel in panels
        if panel.shares(parameter.name) and parameter in kind_named(panel.kind).linkable
    }
