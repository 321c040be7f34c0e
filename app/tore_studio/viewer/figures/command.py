"""The `tore render` command that draws a workspace's figure."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from tore_core.errors import ParameterError, ToreError
from tore_core.parameters import Switch
from tore_core.pipeline.code import input_words
from tore_core.pipeline.settings_text import command_line, format_pairs
from tore_core.pipeline.specs import DEMO, EventsSpec, enabled
from tore_core.units import format_duration
from tore_studio.document import chains, storage
from tore_studio.document.figure import ACROSS, STYLE, FigureSettings, Length
from tore_studio.document.workspace import Input, Panel, Workspace, is_file
from tore_studio.panels import presets
from tore_studio.panels.context import PanelContext, Sources
from tore_studio.panels.table import kind_named
from tore_studio.viewer import views
from tore_studio.viewer.figures import grid
from tore_studio.viewer.opening.loading import aligned

_DRAWN = "inputs", "panels", "maximised", "time", "zoom", "models", "cameras", "figure"


def as_command(workspace: Workspace, sources: Sources, output: str = "figure.pdf") -> str:
    """In views and options if they say everything, which is tried. Otherwise it holds the workspace itself."""
    if not all(is_file(each) or each.location == DEMO for each in workspace.inputs):
        raise ParameterError("A command needs a file to read: save the events, and open that.")
    grid.repeats(workspace)
    words = None
    with suppress(ToreError):
        words = _in_options(workspace, sources)
    if words is None:
        needed = Workspace(**{name: getattr(workspace, name) for name in _DRAWN})
        words = ["--spec", storage.as_text(needed)]
    return command_line(["tore", "render", *words, "-o", output])


def _in_options(workspace: Workspace, sources: Sources) -> list[str] | None:
    figure, first, panels = workspace.figure, workspace.inputs[0], grid.chosen(workspace)
    if len(workspace.inputs) > 1 and any(each.location == DEMO for each in workspace.inputs):
        return None
    repeats = grid.repeats(workspace)
    if len(repeats) == 1 or any(each.startswith("-") for each in figure.headings):
        return None
    panels += [other for each in panels if (other := workspace.panel(each.compare)) and other not in panels]
    rows = [panels] if repeats else grid.rows(workspace)
    even = rows == presets.in_grid([each for row in rows for each in row], len(rows[0]))
    numbers = {} if even else {each.id: number for number, row in enumerate(rows, 1) for each in row}
    texts = [_view(workspace, panel, panels, numbers.get(panel.id)) for panel in panels]
    across = figure.across if repeats else len(rows[0]) if even and len(panels) > 1 else None
    style = [
        (each, value) for each in STYLE if (value := (vars(figure) | {"across": across})[each.name]) != each.default
    ]
    vary = {"recordings": "recording", "values": f"{figure.parameter}={','.join(figure.values)}"}.get(figure.repeat)
    given = {each.name: value for each, value in style if each is not ACROSS} | {"headings": figure.headings}
    layout = views.Layout(
        texts, None, across, filters=enabled(first.filters), vary=vary if repeats else None, style=given
    )

    lead = views.leading(workspace, sources)
    times = [lead.zero + time for time in (figure.times if repeats and not vary else [workspace.time])]
    bare = Workspace(tuple(Input(each.location, first.options, each.id) for each in workspace.inputs))
    rebuilt = views.at_times(aligned(layout.applied(bare), sources), sources, times, False)
    if _essence(rebuilt, sources) != _essence(workspace, sources):
        return None

    _, *reading = input_words(EventsSpec(sources[first.id].spec, enabled(first.filters)))
    words = [*(each.location for each in workspace.inputs if is_file(each)), *reading]
    words += [word for text in texts for word in ("--view", text)]
    words.append(
        "--at=" + ",".join(format_duration(t - lead.source.recording.start, 19).replace(" ", "") for t in times)
    )
    words += [f"--vary={vary}"] * bool(layout.vary) + [_option(*each) for each in style]
    return words + (["--headings", *figure.headings] if repeats and figure.headings else [])


def _option(parameter: Any, value: Any) -> str:
    flag = parameter.name.replace("_", "-")
    if isinstance(parameter, Switch):
        return f"--{'' if value else 'no-'}{flag}"
    return f"--{flag}={f'{value:.12g}mm' if isinstance(parameter, Length) else parameter.format(value)}"


def _view(workspace: Workspace, panel: Panel, panels: list[Panel], row: int | None) -> str:
    kind, orbit = kind_named(panel.kind), panel.orbit
    other = next((number for number, each in enumerate(panels, 1) if each.id == panel.compare), None)
    keys = {
        "layer": panel.enlarged,
        "layers": panel.figure.layers or None,
        "look": orbit and f"{orbit.azimuth:.0f}/{orbit.elevation:.0f}",
        "shift": f"{panel.shift}us" if panel.shift else None,
        "recording": workspace.inputs.index(workspace.input(panel.input)) + 1 if len(workspace.inputs) > 1 else None,
        "minus" if panel.difference else "against": other,
        "row": row,
        "width": f"{panel.width:.4g}" if workspace.figure.tiles == "weights" else None,
        "shown": None if panel in grid.chosen(workspace) else "false",
        "title": panel.label or None,
    }
    pairs = format_pairs([each for each in kind.controls if panel.values[each.name] != each.default], panel.values)
    pairs += [f"{key}={value}" for key, value in keys.items() if value is not None]
    return f"{panel.kind}:{','.join(pair.replace(',', ',,') for pair in pairs)}".removesuffix(":")


def _essence(workspace: Workspace, sources: Sources) -> object:
    """All that a figure depends on, whatever the panels' ids."""

    def of(seen: Workspace, panel: Panel | None, depth: int = 0) -> object:
        if panel is None or depth > 1:
            return None
        context, other = PanelContext(seen, sources, panel), seen.panel(panel.compare)
        own = panel.kind, panel.values, panel.enlarged, panel.figure.layers, panel.orbit, context.t, context.input.masks
        wipe = other and (panel.difference, of(seen, other, depth + 1))
        weight = workspace.figure.tiles == "weights" and panel.width
        more = panel.kind == "cloud" and context.region, panel.values.get("colour_by") == "noise" and context.denoised
        return *own, *more, wipe, weight, panel.wipe, chains.applied(seen, panel), context.input.options, panel.input

    repeats, style = grid.repeats(workspace), vars(workspace.figure)
    variants = [each.workspace for each in repeats] or [workspace]
    cells = [[of(seen, seen.panel(each.id)) for each in grid.chosen(workspace)] for seen in variants]
    shape: object = [each.heading for each in repeats] if repeats else [len(row) for row in grid.rows(workspace)]
    captions = [grid.caption(workspace, each) for each in grid.chosen(workspace)]
    look = replace(FigureSettings(), **{each.name: style[each.name] for each in STYLE if each is not ACROSS})
    stamp = workspace.figure.timestamp and workspace.time
    return cells, shape, captions, look, stamp, workspace.zoom, workspace.models, workspace.cameras
