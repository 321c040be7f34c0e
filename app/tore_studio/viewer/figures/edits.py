"""The composer's edits. Each returns a new workspace, or raises ParameterError."""

from dataclasses import replace
from typing import Any

from tore_core.parameters import Choice, Number, Parameter, Switch, find
from tore_studio.document import arrange
from tore_studio.document.workspace import Workspace
from tore_studio.panels import editing
from tore_studio.panels.table import kind_named
from tore_studio.viewer.figures import grid

USUAL_TIMES = 3


def with_settings(workspace: Workspace, **given: Any) -> Workspace:
    return replace(workspace, figure=workspace.figure.changed(given))


def with_choice(workspace: Workspace, id: int, **fields: Any) -> Workspace:
    """For one panel."""
    panel = workspace.panel(id)
    return arrange.change(workspace, id, figure=replace(panel.figure, **fields)) if panel else workspace


def with_only(workspace: Workspace, id: int) -> Workspace:
    for panel in workspace.panels:
        workspace = with_choice(workspace, panel.id, shown=panel.id == id)
    return workspace


def moved(workspace: Workspace, id: int, by: int) -> Workspace:
    """Past the next panel that is shown, or with -1 the one before. The window's panels stay where they are."""
    panels = grid.candidates(workspace)
    order = [panel.id for panel in panels]
    index = order.index(id)
    beyond = range(index + by, len(order) if by > 0 else -1, by)
    order.insert(next((each for each in beyond if panels[each].figure.shown), max(index + by, 0)), order.pop(index))
    for place, each in enumerate(order):
        workspace = with_choice(workspace, each, place=place - len(order))  # so a new panel comes last
    return workspace


def with_panel(workspace: Workspace, kind: str) -> Workspace:
    return arrange.add(workspace, editing.new_panel(workspace, kind))


def repeated(workspace: Workspace, repeat: str, span: tuple[int, int]) -> Workspace:
    """With times or values to begin from."""
    workspace, figure = with_settings(workspace, repeat=repeat, headings=()), workspace.figure
    if repeat == "times" and not figure.times:
        return spread(workspace, USUAL_TIMES, span)
    names = [each.name for each in grid.variable(workspace)] if repeat == "values" else []
    return varying(workspace, names[0]) if names and figure.parameter not in names else workspace


def spread(workspace: Workspace, count: int, span: tuple[int, int]) -> Workspace:
    """Round times at even steps inside the span. They leave time for the panels' windows to fill, if it is short."""
    (first, last), windows = span, (each.values.get("window") or 0 for each in workspace.panels if each.figure.shown)
    first = max(first, min(max(windows, default=0), last // 2)) if first <= 0 else first
    most = max((last - first) // (count + 1), 1)
    power = 10 ** (len(str(most)) - 1)
    step = next(step for tenths in (80, 60, 50, 40, 30, 20, 15, 10) if (step := power * tenths // 10) <= most)
    lowest = round((first + last) / 2 / step - (count - 1) / 2)
    return with_settings(workspace, times=[step * (lowest + n) for n in range(count)])


def varying(workspace: Workspace, name: str) -> Workspace:
    parameter = find(grid.variable(workspace), name)
    now = next(each.values[name] for each in grid.chosen(workspace) if parameter in kind_named(each.kind).controls)
    return with_settings(workspace, parameter=name, values=map(parameter.format, _around(parameter, now)))


def _around(parameter: Parameter, value: Any) -> list[Any]:
    if isinstance(parameter, Choice):
        return list(parameter.choices)[:6]
    if isinstance(parameter, Switch):
        return [False, True]
    if not isinstance(parameter, Number) or not value:
        return [value] if value is not None else []
    factors = (0.01, 0.1, 1) if value >= 1e6 else (0.25, 1, 4) if value > 100 else (0.5, 1, 2)
    return sorted({type(value)(min(max(value * each, parameter.low), parameter.high)) for each in factors})
