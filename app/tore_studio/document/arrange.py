"""Edits to a workspace's panels. Each returns a new workspace."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tore_studio.document.workspace import Panel, Workspace

MAX_PANELS = 32


def change(workspace: Workspace, id: int, **fields: Any) -> Workspace:
    panels = tuple(replace(panel, **fields) if panel.id == id else panel for panel in workspace.panels)
    return replace(workspace, panels=panels)


def with_rows(workspace: Workspace, rows: Sequence[Sequence[Panel]], floating: Sequence[Panel] = ()) -> Workspace:
    docked = [
        replace(panel, row=number, height=row[0].height, floating=False)
        for number, row in enumerate(row for row in rows if row)
        for panel in row
    ]
    return replace(workspace, panels=(*docked, *floating), maximised=None)


def next_id(workspace: Workspace) -> int:
    return max((panel.id for panel in workspace.panels), default=0) + 1


def add(workspace: Workspace, panel: Panel) -> Workspace:
    """At the end of the last row, or in a new one once that holds four."""
    rows = workspace.rows
    if not rows or len(rows[-1]) >= 4:
        rows.append([])
    rows[-1].append(replace(panel, width=_mean([each.width for each in rows[-1]]), height=_row_height(rows)))
    return with_rows(workspace, rows, _floating(workspace))


def dock(workspace: Workspace, panel: Panel) -> Workspace:
    return add(replace(workspace, panels=tuple(each for each in workspace.panels if each.id != panel.id)), panel)


def remove(workspace: Workspace, id: int) -> Workspace:
    panels = (replace(panel, compare=None) if panel.compare == id else panel for panel in workspace.panels)
    return replace(workspace, panels=tuple(panel for panel in panels if panel.id != id), maximised=None)


def place(workspace: Workspace, panel: Panel, beside: int, side: str) -> Workspace:
    """Put a panel, new or not, to the `left` or `right` of another, or in a row `above` or `below` it."""
    rest = replace(workspace, panels=tuple(each for each in workspace.panels if each.id != panel.id))
    rows = rest.rows
    for number, row in enumerate(rows):
        for column, neighbour in enumerate(row):
            if neighbour.id != beside:
                continue
            if side in ("left", "right"):
                row.insert(column + (side == "right"), replace(panel, width=neighbour.width, height=neighbour.height))
            else:
                rows.insert(number + (side == "below"), [replace(panel, height=_row_height(rows))])
            return with_rows(workspace, rows, _floating(rest))
    return add(rest, panel)


def _floating(workspace: Workspace) -> list[Panel]:
    return [panel for panel in workspace.panels if panel.floating]


def _row_height(rows: list[list[Panel]]) -> float:
    return _mean([row[0].height for row in rows if row])


def _mean(weights: list[float]) -> float:
    return sum(weights) / len(weights) if weights else 1.0
