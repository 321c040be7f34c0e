"""Edits to a workspace's panels. Each returns a new workspace."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from tore_studio.document.workspace import Panel, Workspace

MAX_PANELS = 32


def change(workspace: Workspace, id: int, **fields: Any) -> Workspace:
    panels = tuple(replace(panel, **fields) if panel.id == id else panel for panel in workspace.panels)
    return replace(workspace, panels=panels)


def change_all(workspace: Workspace, change: Callable[[Panel], Panel]) -> Workspace:
    """In the hidden tabs too."""
    tabs = (replace(tab, panels=tuple(map(change, tab.panels))) if tab.panels else tab for tab in workspace.tabs)
    return replace(workspace, panels=tuple(map(change, workspace.panels)), tabs=tuple(tabs))


def change_tab(workspace: Workspace, **fields: Any) -> Workspace:
    """The one that is shown."""
    tabs = (replace(tab, **fields) if tab.name == workspace.tab else tab for tab in workspace.tabs)
    return replace(workspace, tabs=tuple(tabs))


def columns(row: Sequence[Panel]) -> list[list[Panel]]:
    found: list[list[Panel]] = []
    for panel in row:
        if not (panel.under and found):
            found.append([])
        found[-1].append(panel)
    return found


def with_rows(workspace: Workspace, rows: Sequence[Sequence[Panel]], floating: Sequence[Panel] = ()) -> Workspace:
    docked = [
        replace(panel, row=number, height=row[0].height, floating=False)
        for number, row in enumerate(row for row in rows if row)
        for panel in row
    ]
    return replace(workspace, panels=(*docked, *floating), maximised=None)


def next_id(workspace: Workspace) -> int:
    return max((panel.id for panel in workspace.every_panel), default=0) + 1


def add(workspace: Workspace, panel: Panel) -> Workspace:
    """At the end of the last row, or in a new one once that holds four."""
    rows = workspace.rows
    if not rows or len(columns(rows[-1])) >= 4:
        rows.append([])
    rows[-1].append(
        replace(panel, width=_mean([each.width for each in rows[-1] or rows[0]]), height=_row_height(rows), under=False)
    )
    return with_rows(workspace, rows, _floating(workspace))


def dock(workspace: Workspace, panel: Panel) -> Workspace:
    return add(replace(workspace, panels=_lifted(workspace.panels, panel.id)), panel)


def remove(workspace: Workspace, id: int) -> Workspace:
    return replace(workspace, panels=without(workspace.panels, id), maximised=None)


def without(panels: tuple[Panel, ...], id: int) -> tuple[Panel, ...]:
    return tuple(replace(panel, compare=None) if panel.compare == id else panel for panel in _lifted(panels, id))


def place(workspace: Workspace, panel: Panel, beside: int, side: str) -> Workspace:
    """Put a panel, new or not, to the `left` or `right` of another, or in a row `above` or `below` it."""
    rest, panel = replace(workspace, panels=_lifted(workspace.panels, panel.id)), replace(panel, under=False)
    rows = rest.rows
    for number, row in enumerate(rows):
        for stack in columns(row):
            if all(each.id != beside for each in stack):
                continue
            if side in ("left", "right"):
                at = row.index(stack[0]) + len(stack) * (side == "right")
                row.insert(at, replace(panel, width=stack[0].width, height=stack[0].height))
            else:
                rows.insert(number + (side == "below"), [replace(panel, height=_row_height(rows))])
            return with_rows(workspace, rows, _floating(rest))
    return add(rest, panel)


def _lifted(panels: tuple[Panel, ...], id: int) -> tuple[Panel, ...]:
    """Without it. A panel that lay under it takes its place."""
    heads = {after.id for each, after in pairwise(panels) if each.id == id and not each.under}
    return tuple(replace(each, under=False) if each.id in heads else each for each in panels if each.id != id)


def _floating(workspace: Workspace) -> list[Panel]:
    return [panel for panel in workspace.panels if panel.floating]


def _row_height(rows: list[list[Panel]]) -> float:
    return _mean([row[0].height for row in rows if row])


def _mean(weights: list[float]) -> float:
    return sum(weights) / len(weights) if weights else 1.0
