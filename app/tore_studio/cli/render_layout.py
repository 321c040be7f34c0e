"""Turns the options of `tore render` into a workspace and its open recordings."""

import argparse
from dataclasses import replace
from typing import Any

from tore_core.analysis.overview import opening_moment
from tore_core.errors import ParameterError
from tore_core.export.video_plan import VideoSettings, plan_video
from tore_core.filters.denoise.methods import METHOD, THRESHOLD
from tore_core.inference.runner import Model
from tore_core.parameters import Integer, Number, find
from tore_core.units import format_duration, parse_time
from tore_studio.cli.options import print_notes
from tore_studio.cli.reading import reading_options
from tore_studio.document import storage
from tore_studio.document.workspace import DEMO, VIEWS, Denoising, Input, Orbit, Panel, Workspace, is_stream
from tore_studio.panels import editing, presets
from tore_studio.panels.context import Source
from tore_studio.panels.table import kind_named
from tore_studio.viewer.inputs import aligned, snapshots

VIEW_HELP = (
    "a panel: tore, iets, surface, cloud, events, reconstruction, pose3d, model_input or any representation. The keys "
    "are its controls, and look (front, side, top or AZIMUTH/ELEVATION), layer, denoise, shift, recording, width, title"
)


def assemble(arguments: argparse.Namespace) -> tuple[Workspace, list[Source]]:
    workspace = editing.checked(storage.load(arguments.workspace)) if arguments.workspace else Workspace((Input(DEMO),))
    if arguments.files:
        workspace = editing.with_inputs(
            workspace, tuple(Input(file, reading_options(arguments)) for file in arguments.files)
        )
    if any(map(is_stream, workspace.inputs)):
        raise ParameterError("A stream cannot be rendered: save it with `tore record` first.")
    if arguments.preset:
        workspace = presets.apply(workspace, arguments.preset)
    elif not arguments.workspace:
        views = ["reconstruction"] * 9 if arguments.strip else arguments.view or ["tore"]
        panels = [_panel(workspace, view, arguments.parameter) for view in views]
        across = (
            None if arguments.across is None else Integer("across", "--across", 0, "", 1, 32).check(arguments.across)
        )
        workspace = presets.laid_out(workspace, presets.in_grid(panels, across or 9 * arguments.strip))
    workspace = editing.checked(_with_models(_with_parameters(workspace, arguments), arguments))
    sources: list[Source] = []
    for input in workspace.inputs:
        *_, (source, _) = snapshots(input)
        print_notes(source.recording.notes)
        sources.append(aligned(source, sources))
    if arguments.at is not None or not arguments.workspace:
        moment = opening_moment(sources[0].recording) - sources[0].origin
        workspace = replace(workspace, time=moment if arguments.at is None else arguments.at)
    return _as_strip(workspace, sources[0]) if arguments.strip else workspace, sources


def _pairs(texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise ParameterError(f"Write a parameter as KEY=VALUE, not {text!r}.")
    return {key.strip().lower().replace("-", "_"): value for key, _, value in (text.partition("=") for text in texts)}


def _panel(workspace: Workspace, view: str, shared: list[str]) -> Panel:
    name, _, rest = view.partition(":")
    kind, own = kind_named(name.strip().lower().replace("-", "_")), _pairs(rest.split(",") if rest else [])
    fields: dict[str, Any] = {"label": own.pop("title", ""), "shift": parse_time(own.pop("shift", "0"))}
    fields["input"] = (
        Integer("recording", "recording", 1, "", 1, len(workspace.inputs)).parse(own.pop("recording", "1")) - 1
    )
    if "layer" in own:
        fields["enlarged"] = Integer("layer", "layer", 0, "", 0, 4095).parse(own.pop("layer"))
    wide = kind.name in ("tore", "voxel_grid", "est") and "enlarged" not in fields
    fields["width"] = Number("width", "width", 1, "", 0.1, 10).parse(own.pop("width", "2" if wide else "1"))
    if "denoise" in own:
        fields |= {"denoised": True, "denoiser": METHOD.parse(own.pop("denoise"))}
    if "look" in own:
        fields["orbit"] = _orbit(own.pop("look"))
    names = {each.name for each in kind.controls}
    texts = {key: text for key, text in _pairs(shared).items() if key in names} | own
    return editing.new_panel(
        workspace, kind.name, {key: find(kind.controls, key).parse(text) for key, text in texts.items()}, **fields
    )


def _orbit(text: str) -> Orbit:
    try:
        return VIEWS.get(text.strip().capitalize()) or Orbit(0, 0).turned(*(int(angle) for angle in text.split("/")))
    except (ValueError, TypeError):
        raise ParameterError(
            f"look must be front, side, top or two whole angles such as -50/20, not {text!r}."
        ) from None


def _with_parameters(workspace: Workspace, arguments: argparse.Namespace) -> Workspace:
    """`-p` reaches every panel that has the control. Those of `--view` have taken it already, under their own."""
    texts = _pairs(arguments.parameter)
    for key in texts:
        find([each for panel in workspace.panels for each in kind_named(panel.kind).controls], key)
    if not (arguments.preset or arguments.workspace):
        return workspace

    def given(panel: Panel) -> dict[str, Any]:
        return {
            each.name: each.parse(texts[each.name]) for each in kind_named(panel.kind).controls if each.name in texts
        }

    return replace(
        workspace, panels=tuple(replace(panel, values=panel.values | given(panel)) for panel in workspace.panels)
    )


def _with_models(workspace: Workspace, arguments: argparse.Namespace) -> Workspace:
    paths = [*arguments.model, *filter(None, [arguments.denoise_model])]
    models = workspace.models | {Model(path).card.task: str(path) for path in paths}
    denoising, panels = workspace.denoising, workspace.panels
    if arguments.denoise or arguments.denoise_model:
        denoising = Denoising(arguments.denoise or METHOD.default, {}, denoising.threshold)
        panels = tuple(replace(panel, denoised=True) for panel in panels)
    if arguments.denoise_threshold is not None:
        denoising = replace(denoising, threshold=THRESHOLD.parse(arguments.denoise_threshold))
    cameras = str(arguments.cameras) if arguments.cameras else workspace.cameras
    return replace(
        workspace,
        models=models,
        denoising=denoising,
        panels=panels,
        cameras=cameras,
        channels=tuple(arguments.channels or workspace.channels),
    )


def _as_strip(workspace: Workspace, source: Source) -> Workspace:
    """From the camera frame at or before the time."""
    frames = source.recording.frames.t
    if len(frames) < 2:
        raise ParameterError("A strip runs between two camera frames, and this recording has fewer: use --view.")
    index = min(max(int(frames.searchsorted(source.origin + workspace.time, "right")) - 1, 0), len(frames) - 2)
    times, _ = plan_video(source.recording, VideoSettings(start=frames[index], end=frames[index + 1] + 1))
    shifts = (times - times[0]).tolist()
    panels = (
        replace(panel, shift=shift, label=f"+{format_duration(shift, 3)}" if shift else f"frame {index + 1}")
        for panel, shift in zip(workspace.panels, shifts, strict=False)
    )
    return replace(workspace, panels=tuple(panels), time=int(times[0]) - source.origin)
