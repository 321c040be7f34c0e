"""`tore render`: panels to a figure or a clip, with no display."""

import argparse
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtGui import QGuiApplication

from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_core.parameters import Choice, Parameter, Switch
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.settings_text import split_pairs
from tore_core.pipeline.specs import DEMO
from tore_core.recording.alignment import Alignment
from tore_studio.cli.arguments.inputs import add_input, reading_options
from tore_studio.cli.arguments.options import (
    add_cameras,
    add_offsets,
    add_output,
    add_parameters,
    add_range,
    check_offsets,
    fraction_bar,
    print_notes,
    times_argument,
)
from tore_studio.document import storage
from tore_studio.document.figure import ACROSS, GROUND, STYLE, TIMESTAMP
from tore_studio.document.workspace import Input, Workspace
from tore_studio.panels import editing
from tore_studio.panels.context import Sources
from tore_studio.panels.presets import PRESETS
from tore_studio.viewer import clocks, views
from tore_studio.viewer.figures.clip_frames import POINTS_ACROSS, Screen
from tore_studio.viewer.figures.clips import EVERY, FPS, ORBIT, SPEED, Clip, ClipExport
from tore_studio.viewer.figures.figure import LABEL_SIZE, MAX_SIDE, FigureExport, in_pixels
from tore_studio.viewer.figures.files import CLIPS, check_suffix

_FOR_CLIPS_TOO = (GROUND, TIMESTAMP)
_FOR_FIGURES = tuple(each for each in STYLE if each not in (*_FOR_CLIPS_TOO, ACROSS))
_METAVARS = {"width": "LENGTH", "height": "LENGTH", "font": "NAME", "insets": "WxH+X+Y"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="with none, the workspace's recordings or the demo")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--view", action="append", metavar="NAME[:KEY=VALUE,…]", help=views.VIEW_HELP)
    what.add_argument("--preset", choices=PRESETS, help="one of the window's layouts")
    what.add_argument("--workspace", type=Path, metavar="FILE", help="a workspace saved from the window")
    what.add_argument("--spec", metavar="JSON", help="a workspace itself, as the composer's Copy as command gives it")
    what.add_argument("--strip", action="store_true", help="the nine reconstructions from one camera frame to the next")
    add_parameters(parser)
    help = "from the start; by default a busy moment. A figure's panels are repeated for several"
    parser.add_argument("--at", type=times_argument, metavar="TIME[,…]", help=help)
    parser.add_argument("--across", type=int, metavar="N", help="views in each row")
    parser.add_argument("--model", type=Path, action="append", default=[], metavar="FILE", help="your own .onnx model")
    add_cameras(parser)
    add_offsets(parser)
    add_output(parser, "a .pdf, .svg or .png figure, or an .mp4 or .gif clip")
    both = parser.add_argument_group("figures and clips")
    both.add_argument("--resolution", type=_resolution, metavar="W[xH]", help="in pixels (default 2200; clips 1100)")
    both.add_argument("--label-size", type=float, default=1.0, metavar="FACTOR", help=LABEL_SIZE.help)
    _add_settings(both, _FOR_CLIPS_TOO)
    figure = parser.add_argument_group("figures")
    figure.add_argument("--vary", metavar="WHAT", help="repeat the panels: recording, or as in tau=10ms,100ms,1s")
    figure.add_argument("--headings", nargs="+", metavar="TEXT", help="for each time, recording or value")
    _add_settings(figure, _FOR_FIGURES)
    add_range(parser)
    clip = parser.add_argument_group("clips")
    for each in (FPS, SPEED, ORBIT):
        clip.add_argument(f"--{each.name}", metavar="NUMBER", help=each.help)
    clip.add_argument(
        "--every", metavar="STEP", help="a frame for each step, in place of --speed, as in 2.5ms or 5000events"
    )
    add_input(parser)


def _add_settings(group: argparse._ActionsContainer, settings: Iterable[Parameter]) -> None:
    for each in settings:
        flag = "--" + each.name.replace("_", "-")
        if isinstance(each, Switch):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=each.help)
        elif isinstance(each, Choice):
            group.add_argument(flag, type=str.lower, choices=each.choices, help=each.help)
        else:
            group.add_argument(flag, metavar=_METAVARS.get(each.name, "NUMBER"), help=each.help)


def run(arguments: argparse.Namespace) -> None:
    moving = check_suffix(arguments.output) in CLIPS
    check_output(arguments.output, arguments.force, map(Path, arguments.files))
    if not moving and (arguments.start, arguments.end, arguments.orbit, arguments.every) != (None,) * 4:
        raise ParameterError("A figure shows one time or a few: give --at, or write a clip as .mp4 or .gif.")
    for name in (*(each.name for each in _FOR_FIGURES), "vary", "headings") if moving else ():
        if getattr(arguments, name) is not None:
            raise ParameterError(f"--{name.replace('_', '-')} is for figures: leave it out of a clip.")
    if arguments.resolution and arguments.dpi:
        raise ParameterError("Give a resolution or dots per inch, not both.")
    LABEL_SIZE.check(arguments.label_size)
    workspace, sources = _opened(arguments)
    offscreen = ["-platform", "offscreen"] * (sys.platform == "linux")  # the other systems always have a display
    _application = QGuiApplication.instance() or QGuiApplication(["tore", *offscreen])
    width, height = arguments.resolution or (None, None)
    export: FigureExport | ClipExport
    if moving:
        look = arguments.label_size, arguments.background or GROUND.default, bool(arguments.timestamp)
        screen = Screen.of_pixels(width or POINTS_ACROSS, height, *look)
        export = ClipExport(workspace, sources, screen, clip=_clip(arguments, workspace, sources))
    else:
        figure = in_pixels(workspace.figure, width, height, arguments.label_size)
        export = FigureExport(replace(workspace, figure=figure), sources)
    with fraction_bar() as progress:
        notes = export.run(Evaluator(), arguments.output, arguments.force, progress)
    print_notes(notes or ())


def _opened(arguments: argparse.Namespace) -> tuple[Workspace, Sources]:
    workspace, saved = Workspace((Input(DEMO),)), arguments.workspace or arguments.spec
    if saved:
        workspace = editing.loaded(saved) if arguments.workspace else editing.checked(storage.from_text(saved))
    if arguments.files:
        options = reading_options(arguments)
        workspace = views.on_recordings(workspace, [Input(file, options) for file in arguments.files])
    usual = () if saved or arguments.preset else views.STRIP if arguments.strip else ["tore"]
    names = "headings", *(each.name for each in _FOR_FIGURES + _FOR_CLIPS_TOO)
    style = {name: getattr(arguments, name) for name in names if getattr(arguments, name) is not None}
    layout = views.Layout(
        arguments.view or usual,
        arguments.preset,
        len(views.STRIP) if arguments.strip and arguments.across is None else arguments.across,
        split_pairs(arguments.parameter),
        arguments.filter,
        arguments.model,
        arguments.denoise,
        arguments.denoise_model,
        arguments.denoise_threshold,
        arguments.cameras,
        arguments.channels or (),
        arguments.vary,
        ({"letters": False} if arguments.strip else {}) | style,
    )
    workspace, sources = views.read(layout.applied(workspace))
    print_notes(dict.fromkeys(note for source in sources.values() for note in source.recording.notes))
    check_offsets(arguments.offsets, len(workspace.inputs))
    for input, offset in zip(workspace.inputs, arguments.offsets or (), strict=False):
        workspace = clocks.with_alignment(
            workspace, sources, input.id, Alignment(offset - arguments.offsets[0], "hand")
        )
    if arguments.at is not None or not saved:
        start = views.leading(workspace, sources).source.recording.start
        workspace = views.at_times(
            workspace, sources, [start + each for each in arguments.at or ()], bool(arguments.vary)
        )
    return views.as_strip(workspace, sources) if arguments.strip else workspace, sources


def _clip(arguments: argparse.Namespace, workspace: Workspace, sources: Sources) -> Clip:
    given: dict[str, Any] = {
        each.name: each.parse(text) for each in (FPS, SPEED, ORBIT, EVERY) if (text := getattr(arguments, each.name))
    }
    if arguments.at is not None:
        if not given.get("orbit") or len(arguments.at) > 1 or (arguments.start, arguments.end) != (None, None):
            raise ParameterError(
                "A clip at one time needs --orbit and no range: otherwise give only --start and --end."
            )
        return Clip(workspace.time, workspace.time, **given)
    first = views.leading(workspace, sources).source.recording.start
    start, end = (None if each is None else first + each for each in (arguments.start, arguments.end))
    return Clip.over(*views.time_range(workspace, sources, start, end), **given)


def _resolution(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", text.strip().lower())
    if not match or not all(64 <= int(side) <= MAX_SIDE for side in match.groups() if side):
        raise argparse.ArgumentTypeError(f"give a width, or a size such as 1920x1080, from 64 to {MAX_SIDE} pixels")
    return int(match[1]), int(match[2]) if match[2] else None
