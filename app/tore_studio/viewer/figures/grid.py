"""Which panels a figure shows, in what order and with what words, and for which times, recordings or values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path
from string import ascii_lowercase

from tore_core.errors import ParameterError
from tore_core.parameters import Duration, Parameter, find
from tore_core.units import format_duration
from tore_studio.document import arrange, chains
from tore_studio.document.workspace import Input, Panel, Workspace, is_file
from tore_studio.panels import editing, presets
from tore_studio.panels.table import kind_named
from tore_studio.viewer import views
from tore_studio.viewer.describing import joined, setting

MOST_CELLS = 144


@dataclass(frozen=True)
class Repeat:
    heading: str
    workspace: Workspace


def candidates(workspace: Workspace) -> list[Panel]:
    """In the figure's order, with those that are left out of it."""
    return sorted((panel for row in _window_rows(workspace) for panel in row), key=lambda panel: panel.figure.place)


def chosen(workspace: Workspace) -> list[Panel]:
    """Where they are repeated for each recording, a panel's twin on another recording would say the same again."""
    panels = [panel for panel in candidates(workspace) if panel.figure.shown]
    if not panels:
        raise ParameterError("There is no panel to draw: add one first.")
    if workspace.figure.repeat != "recordings":
        return panels

    def is_twin(panel: Panel, of: Panel) -> bool:
        return panel.input != of.input and (panel.kind, panel.values) == (of.kind, of.values)

    return [panel for index, panel in enumerate(panels) if not any(is_twin(panel, each) for each in panels[:index])]


def rows(workspace: Workspace) -> list[list[Panel]]:
    """For panels that are not repeated. Each row holds as many as it does in the window."""
    panels = chosen(workspace)
    if workspace.figure.across:
        return presets.in_grid(panels, workspace.figure.across)
    lengths, remaining = (sum(each.figure.shown for each in row) for row in _window_rows(workspace)), iter(panels)
    return [row for length in lengths if (row := list(islice(remaining, length)))]


def repeats(workspace: Workspace) -> list[Repeat]:
    """Nothing, unless the figure is a grid."""
    figure, panels = workspace.figure, chosen(workspace)
    found: list[Repeat] = []
    if figure.repeat == "times":
        found = [Repeat(f"t = {format_duration(time)}", replace(workspace, time=time)) for time in figure.times]
    elif figure.repeat == "recordings":
        found = [Repeat(_name(workspace, input), _moved(workspace, input)) for input in workspace.inputs]
    elif figure.repeat == "values" and figure.values:
        parameter = find(variable(workspace), figure.parameter)
        for value in map(parameter.parse, figure.values):
            changed = views.with_parameters(workspace, {parameter.name: value}, workspace.panels)
            found.append(Repeat(setting(parameter, value), changed))
    if len(found) * len(panels) > MOST_CELLS:
        raise ParameterError(f"That is {len(found) * len(panels)} panels, and a figure holds {MOST_CELLS}: give fewer.")
    own = [*figure.headings, *[""] * len(found)]
    return [replace(each, heading=heading or each.heading) for each, heading in zip(found, own, strict=False)]


def variable(workspace: Workspace) -> list[Parameter]:
    """The controls that the figure's panels can be repeated for."""
    kinds = [kind_named(panel.kind) for panel in chosen(workspace)]
    return [each for kind in kinds for each in kind.parameters] + [each for kind in kinds for each in kind.options]


def caption(workspace: Workspace, panel: Panel, layer: str = "") -> str:
    """`layer` names the only one that is shown. What the grid's headings say is left out."""
    figure = workspace.figure
    if figure.captions == "none" or panel.label:
        return panel.label * (figure.captions != "none")
    kind, varied = kind_named(panel.kind), figure.parameter * (figure.repeat == "values" and bool(figure.values))
    other = workspace.panel(panel.compare)
    seen = replace(workspace, panels=(*chosen(workspace), *filter(None, [other])))
    if figure.repeat == "recordings" or len({each.input for each in seen.panels}) == 1:
        seen = replace(seen, inputs=(workspace.input(panel.input),))

    def said(parameters: Iterable[Parameter]) -> list[str]:
        return [setting(each, panel.values[each.name]) for each in parameters]

    alike = [each.values for each in seen.panels if each.kind == panel.kind]
    usual = [each for each in kind.named_by if len({values[each.name] for values in alike}) == 1]
    left_out = said([*usual, *(each for each in kind.controls if each.name == varied)])

    def words(of: Panel) -> list[str]:
        return [each for each in editing.title(seen, replace(of, compare=None)).split(" · ") if each not in left_out]

    parts = words(panel)
    if other is not None:
        rest = [each for each in words(other) if each not in parts or other.kind != panel.kind] or words(other)
        parts = [f"{joined(parts)} {'minus' if panel.difference else 'against'} {', '.join(rest)}"]
    if figure.captions == "parameters":
        parts += said(each for each in kind.parameters if each.name != varied and _matters(panel, each))
    return joined([*dict.fromkeys(parts), *filter(None, layer.split("  "))])


def letter(index: int) -> str:
    return f"({ascii_lowercase[index % 26] * (index // 26 + 1)})"


def images(choice: str, rows: int, columns: int) -> Sequence[Sequence[int]]:
    """The numbers of the layers that a choice shows, row by row."""
    if choice == "one":
        return [[columns // 2 if rows == 1 else 0]]
    if choice == "two":
        inner = columns > 4  # the outermost bins hold half as much
        return [sorted({+inner, columns - 1 - inner} if rows == 1 else {0, columns * (rows // 2)})]
    if choice == "all":
        return [range(rows)] if columns == 1 else [range(row * columns, (row + 1) * columns) for row in range(rows)]
    numbers = list(dict.fromkeys(map(int, choice.split("+"))))
    if max(numbers) >= rows * columns:
        raise ParameterError(f"There is no layer {max(numbers)}: that panel's run from 0 to {rows * columns - 1}.")
    return [numbers]


def _matters(panel: Panel, parameter: Parameter) -> bool:
    kind, value = kind_named(panel.kind), panel.values[parameter.name]
    if value is None or parameter in kind.unused(panel.values):
        return False
    if parameter.name == "window":
        return not panel.values.get("count")
    return isinstance(parameter, Duration) or parameter in kind.named_by or value != parameter.default


def _window_rows(workspace: Workspace) -> list[list[Panel]]:
    """Panels that the window stacks in a column make a row of their own."""
    rows = []
    for row in workspace.shown_rows:
        for stacked, run in groupby(arrange.columns(row), lambda column: len(column) > 1):
            columns = list(run)
            rows += columns if stacked else [[panel for [panel] in columns]]
    return rows + [[panel] for panel in workspace.panels if panel.floating]


def _moved(workspace: Workspace, input: Input) -> Workspace:
    panels = (panel if panel.input == input.id else chains.moved_to(panel, input) for panel in workspace.panels)
    return replace(workspace, panels=tuple(panels))


def _name(workspace: Workspace, input: Input) -> str:
    stems = [Path(each.location).stem for each in workspace.inputs]
    stem = Path(input.location).stem
    return stem if is_file(input) and stems.count(stem) == 1 else workspace.name_of(input)
