"""Turns views, presets, filters and models into a workspace, for `tore render` and for scripts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from tore_core.analysis.overview import opening_moment
from tore_core.errors import ModelError, ParameterError
from tore_core.export.video_plan import VideoSettings, plan_video
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.inference.runner import Model
from tore_core.parameters import Choice, Integer, Number, Parameter, Switch, check_time, find
from tore_core.pipeline.settings_text import split_named
from tore_core.pipeline.specs import FilterSpec
from tore_core.tasks.table import TASKS
from tore_core.units import format_duration, parse_time
from tore_studio.document import arrange, chains
from tore_studio.document.figure import InFigure, checked_layers
from tore_studio.document.workspace import MAX_INPUTS, VIEWS, Chain, Fit, Input, Orbit, Panel, Workspace, is_stream
from tore_studio.panels import editing, presets, rigs
from tore_studio.panels.context import OpenInput, PanelContext, Sources
from tore_studio.panels.layouts import tabs
from tore_studio.panels.models.choice import MODEL, OURS
from tore_studio.panels.table import kind_named
from tore_studio.viewer.opening.loading import aligned, for_streams, snapshots

VIEW_HELP = (
    "a panel: tore, iets, surface, cloud, events, reconstruction, pose3d, model, model_input or any representation. "
    "The keys are its controls, and look (front, side, top or AZIMUTH/ELEVATION), layer, denoise, shift, recording, "
    "width, title, row, layers, minus, against, shown"
)
OUTSIDE = "That time is outside the recording."
STRIP = ("reconstruction",) * 9
_PRESET = Choice("preset", "The preset", "overview", "", {name: each.title for name, each in presets.PRESETS.items()})
_ACROSS = Integer("across", "across", 0, "", 1, arrange.MAX_PANELS)
_SHOWN = Switch("shown", "shown", True, "")
_COMPARISONS = ("minus", "against")
_PLACING = ("row", *_COMPARISONS)  # keys that concern the other views too

Denoised = Callable[[int, str], Chain]  # a recording's chain with a method, by the recording's id


@dataclass(frozen=True)
class Layout:
    """Changes to a workspace. What is not given stays as it is."""

    views: Sequence[str] = ()
    preset: str | None = None
    across: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)  # values or their texts, for every panel that has them
    filters: Sequence[FilterSpec] = ()  # after each recording's own
    models: Sequence[Path] = ()
    denoise: str | None = None
    denoise_model: Path | None = None
    denoise_threshold: float | str | None = None
    cameras: Path | None = None
    channels: Sequence[int] = ()
    vary: str | tuple[str, Sequence[Any]] | None = None  # `recording`, `KEY=VALUE,…`, or a key and its values
    style: Mapping[str, Any] = field(default_factory=dict)  # a figure's other settings

    def applied(self, workspace: Workspace) -> Workspace:
        networks = [(model_task(path), path) for path in self.models]
        networks += [(model_task(path, ["denoise"]), path) for path in filter(None, [self.denoise_model])]
        for task, path in networks:
            workspace = editing.with_model(workspace, task, str(path.absolute()))
        if self.denoise_threshold is not None:
            threshold = _value(THRESHOLD, self.denoise_threshold)
            workspace = chains.with_every_chain(workspace, lambda chain: chains.with_threshold(chain, threshold))
        before, own_network = workspace, any(task == "denoise" for task, _ in networks)

        def denoised(chain: Chain, name: str) -> Chain:
            name = _value(replace(METHOD, choices=chains.methods(before)), name)
            name = chains.OWN_MODEL if own_network and name in METHODS and METHODS[name].learned else name
            return chains.denoised_by(chain, chains.method_named(before, chain, name), tuple(self.filters))

        workspace = chains.with_every_chain(workspace, lambda chain: (*chain, *self.filters))
        method = chains.OWN_MODEL if self.denoise_model else self.denoise
        for input in before.inputs if method else ():
            workspace = workspace.with_input(input.id, filters=denoised(input.filters, method or ""))
        workspace = self._with_panels(workspace, lambda id, name: denoised(before.input(id).filters, name))
        if method:
            workspace = replace(workspace, panels=tuple(_denoised(workspace, each) for each in workspace.panels))
        if self.channels and len(self.channels) != len(workspace.inputs):
            raise ParameterError(f"Give one channel for each recording: there are {len(workspace.inputs)}.")
        for n, input in enumerate(workspace.inputs):
            camera = Integer("", "A channel", 0, "", 0, 8192).check(self.channels[n]) if self.channels else input.camera
            workspace = workspace.with_input(input.id, camera=camera)
        workspace = replace(workspace, figure=workspace.figure.changed(self._figure(workspace)))
        return replace(workspace, cameras=str(self.cameras.absolute())) if self.cameras else workspace

    def _figure(self, workspace: Workspace) -> dict[str, Any]:
        given = dict(self.style) | ({} if self.across is None else {"across": self.across})
        if "tiles" not in given and any("width" in split_named(view)[1] for view in self.views):
            given["tiles"] = "weights"
        if self.vary is None:
            return given
        key, _, texts = self.vary.partition("=") if isinstance(self.vary, str) else (self.vary[0], "", "")
        values = list(filter(str.strip, texts.split(","))) if isinstance(self.vary, str) else self.vary[1]
        if (key := key.strip().lower().replace("-", "_")) in ("recording", "recordings") and not values:
            return given | {"repeat": "recordings"}
        if not values:
            raise ParameterError(f"Vary the recording, or a parameter as in tau=10ms,100ms,1s, not {self.vary!r}.")
        parameter = find([each for panel in workspace.panels for each in kind_named(panel.kind).controls], key)
        values = [parameter.format(_value(parameter, value)) for value in values]
        return given | {"repeat": "values", "parameter": key, "values": values}

    def _with_panels(self, workspace: Workspace, denoised: Denoised) -> Workspace:
        if self.views and self.preset:
            raise ParameterError("Give views or a preset, not both.")
        if len(self.views) > arrange.MAX_PANELS:
            raise ParameterError(f"A workspace holds up to {arrange.MAX_PANELS} panels: give fewer views.")
        if not self.views:
            if self.preset:
                preset = presets.PRESETS[name := _PRESET.check(self.preset)]
                workspace = presets.apply(tabs.blank(workspace, preset.title, name, preset.fit), name)
            return with_parameters(workspace, self.parameters, workspace.panels)
        sized = any("width" in split_named(view)[1] for view in self.views)
        fit: Fit = "off" if sized else "rows" if self.across or workspace.is_rig else "free"
        workspace = tabs.blank(workspace, "Script", "script", fit)
        linked = replace(workspace, panels=workspace.panels[: arrange.MAX_PANELS - 1])
        panels = [_panel(linked, view, self.parameters, denoised) for view in self.views]
        _check_names(panels, self.parameters)
        across = 0 if self.across is None else _ACROSS.check(self.across)
        keys = {key for view in self.views for key in split_named(view)[1]}
        if workspace.is_rig and not keys & {"recording", *_PLACING}:
            rows = rigs.for_each_camera(workspace, panels)
            return presets.laid_out(
                workspace, presets.in_grid([each for row in rows for each in row], across) if across else rows
            )
        rows = _in_rows(panels, self.views) if "row" in keys and not across else presets.in_grid(panels, across)
        workspace = presets.laid_out(workspace, rows)
        return replace(workspace, panels=tuple(map(partial(_compared, workspace.panels), workspace.panels, self.views)))


def _in_rows(panels: Sequence[Panel], views: Sequence[str]) -> presets.Rows:
    """A view that names no row is in that of the one before."""
    rows: presets.Rows = [[]]
    for panel, view in zip(panels, views, strict=True):
        number = Integer("row", "row", 1, "", len(rows), len(rows) + 1).parse(
            split_named(view)[1].get("row", str(len(rows)))
        )
        rows += [[]] if number > len(rows) else []
        rows[-1].append(panel)
    return rows


def _compared(panels: Sequence[Panel], panel: Panel, view: str) -> Panel:
    for key, text in split_named(view)[1].items():
        if key in _COMPARISONS:
            other = panels[Integer(key, key, 1, "", 1, len(panels)).parse(text) - 1]
            panel = replace(panel, compare=other.id, difference=key == "minus")
    return panel


def _denoised(workspace: Workspace, panel: Panel) -> Panel:
    """Like its recording, unless it has a method of its own."""
    own = panel.filters
    if own is not None and not chains.denoises(own):
        own = chains.denoised_by(own, chains.leading_method(workspace.input(panel.input).filters))
    return replace(panel, filters=own, before_denoising=False)


def model_task(path: Path, allowed: Sequence[str] = (*TASKS, "denoise")) -> str:
    if (task := Model(path).card.task) not in allowed:
        raise ModelError(f"{path.name} is for another task: expected {' or '.join(allowed)}, found {task}.")
    return task


def with_parameters(workspace: Workspace, given: Mapping[str, Any], panels: Sequence[Panel]) -> Workspace:
    """Each of those panels takes the values for which it has a control."""
    _check_names(panels, given)
    for panel in panels:
        kind = kind_named(panel.kind)
        values = {each.name: _value(each, given[each.name]) for each in kind.controls if each.name in given}
        workspace = arrange.change(workspace, panel.id, values=kind.check(panel.values | values))
    return workspace


def on_recordings(workspace: Workspace, inputs: Sequence[Input]) -> Workspace:
    """Other recordings take the places of its own, with their filters and masks. Their clocks are aligned afresh."""
    inputs = [each for input in inputs for each in for_streams(input)]
    if not 0 < len(inputs) <= MAX_INPUTS:
        raise ParameterError(f"Give 1 to {MAX_INPUTS} recordings, not {len(inputs)}.")
    unused = max((each.id for each in workspace.inputs), default=-1) + 1
    places = [*workspace.inputs, *(Input("", id=unused + n) for n in range(MAX_INPUTS))]
    placed = tuple(
        replace(place, location=input.location, options=input.options, offset=0, start=None if n else place.start)
        for n, (place, input) in enumerate(zip(places, inputs, strict=False))
    )
    return editing.with_inputs(workspace, placed)


def read(workspace: Workspace, given: Iterable[OpenInput] = ()) -> tuple[Workspace, Sources]:
    """Its recordings, whole and with their clocks aligned. Those `given` are in memory already."""
    if any(map(is_stream, workspace.inputs)):
        raise ParameterError("A stream cannot be rendered: save it with `tore record` first.")
    sources, known = {}, {source.spec.location: source for source in given}
    for input in workspace.inputs:
        if input.location in known:
            sources[input.id] = known[input.location]
            continue
        for source, _ in snapshots(input):
            sources[input.id] = source
    return aligned(workspace, sources), sources


def leading(workspace: Workspace, sources: Sources) -> PanelContext:
    """A plain panel on the first recording, whose clock commands and scripts go by."""
    return PanelContext(workspace, sources, Panel(0, "events", input=workspace.inputs[0].id))


def at_time(workspace: Workspace, sources: Sources, t: int | None) -> Workspace:
    """At a time on the first recording's clock, or with None at a busy moment."""
    lead = leading(workspace, sources)
    if t is None:
        t = opening_moment(recording) if (recording := lead.source.recording).end else 0
    return replace(workspace, time=check_time(t) - lead.zero)


def at_times(workspace: Workspace, sources: Sources, times: Sequence[int], varied: bool) -> Workspace:
    """As `at_time`. With several, a figure's panels are repeated for each."""
    workspace, figure = at_time(workspace, sources, times[0] if times else None), workspace.figure
    if len(times) < 2:
        return replace(workspace, figure=replace(figure, repeat="none")) if figure.repeat == "times" else workspace
    if varied:
        raise ParameterError("A figure is repeated for times, recordings or values, not two of them: give one time.")
    moments = [check_time(t) - leading(workspace, sources).zero for t in times]
    return replace(workspace, figure=figure.changed({"repeat": "times", "times": moments}))


def time_range(workspace: Workspace, sources: Sources, start: int | None, end: int | None) -> tuple[int, int]:
    """The workspace's times for a range on the first recording's clock. A missing end is a mark, or the recording's."""
    lead = leading(workspace, sources)
    first, last = lead.source.recording.start - lead.zero, lead.source.recording.end - lead.zero
    start = workspace.mark_in if start is None else check_time(start) - lead.zero
    end = workspace.mark_out if end is None else check_time(end) - lead.zero
    return first if start is None else start, last if end is None else min(end, last)


def time_notes(workspace: Workspace, sources: Sources) -> list[str]:
    times = [(sources[each.id].recording, sources[each.id].zero(each) + workspace.time) for each in workspace.inputs]
    return [] if any(each.start <= t <= each.end for each, t in times) else [OUTSIDE]


def as_strip(workspace: Workspace, sources: Sources) -> Workspace:
    """The panels of STRIP, from the camera frame at or before the time to the next."""
    lead = leading(workspace, sources)
    if workspace.is_rig:
        raise ParameterError("A strip shows one camera: name one stream.")
    frames = (framed := lead.framed).frames.t
    if len(frames) < 2:
        raise ParameterError("A strip runs between two camera frames, and this recording has fewer: use --view.")
    index = min(max(int(frames.searchsorted(lead.t, "right")) - 1, 0), len(frames) - 2)
    times, _ = plan_video(framed, VideoSettings(start=frames[index], end=frames[index + 1] + 1))
    panels = (
        replace(panel, shift=shift, label=f"+{format_duration(shift, 3)}" if shift else f"frame {index + 1}")
        for panel, shift in zip(workspace.panels, (times - times[0]).tolist(), strict=False)
    )
    return replace(workspace, panels=tuple(panels), time=int(times[0]) - lead.zero)


def _panel(workspace: Workspace, view: str, shared: Mapping[str, Any], denoised: Denoised) -> Panel:
    name, own = split_named(view)
    kind = kind_named(name)
    fields: dict[str, Any] = {"label": own.pop("title", ""), "shift": parse_time(own.pop("shift", "0"))}
    number = Integer("recording", "recording", 1, "", 1, len(workspace.inputs)).parse(own.pop("recording", "1"))
    fields["input"] = workspace.inputs[number - 1].id
    own = {key: text for key, text in own.items() if key not in _PLACING}
    fields["figure"] = InFigure(_SHOWN.parse(own.pop("shown", "true")), layers=checked_layers(own.pop("layers", "")))
    if "layer" in own:
        fields["enlarged"] = Integer("layer", "layer", 0, "", 0, 4095).parse(own.pop("layer"))
    wide = kind.name in ("tore", "voxel_grid", "est") and "enlarged" not in fields
    fields["width"] = Number("width", "width", 1, "", 0.1, 10).parse(own.pop("width", "2" if wide else "1"))
    if "denoise" in own:
        fields["filters"] = denoised(fields["input"], own.pop("denoise"))
    if "look" in own:
        fields["orbit"] = _orbit(own.pop("look"))
    given = {each.name: shared[each.name] for each in kind.controls if each.name in shared} | own
    values = {key: _value(find(kind.controls, key), value) for key, value in given.items()}
    unlinked = tuple(each.name for each in kind.linkable if each.name in own)
    return editing.new_panel(workspace, kind.name, values, own=unlinked, **fields)


def _orbit(text: str) -> Orbit:
    try:
        return VIEWS.get(text.strip().capitalize()) or Orbit(0, 0).turned(*(int(angle) for angle in text.split("/")))
    except (ValueError, TypeError):
        raise ParameterError(
            f"look must be front, side, top or two whole angles such as -50/20, not {text!r}."
        ) from None


def _value(parameter: Parameter, value: Any) -> Any:
    value = parameter.parse(value) if isinstance(value, str) else parameter.check(value)
    return str(Path(value).absolute()) if parameter is MODEL and value and value not in OURS else value


def _check_names(panels: Sequence[Panel], names: Iterable[str]) -> None:
    for name in names:
        find([each for panel in panels for each in kind_named(panel.kind).controls], name)
