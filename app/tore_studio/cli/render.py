"""`tore render`: panels to a figure or a clip, with no display."""

import argparse
import os
import re
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_studio.cli.denoising import add_input
from tore_studio.cli.options import (
    add_cameras,
    add_output,
    add_parameters,
    add_range,
    fraction_bar,
    print_notes,
    time_argument,
)
from tore_studio.cli.render_layout import VIEW_HELP, assemble
from tore_studio.panels.presets import PRESETS
from tore_studio.viewer.figure import GROUND, MAX_SIDE, TIMESTAMP, Figure, Sheet
from tore_studio.viewer.figure_files import CLIPS, FPS, ORBIT, SPEED, Clip, check_suffix, write_clip, write_still

_POINTS_ACROSS = 1100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="with none, the workspace's recordings or the demo")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--view", action="append", metavar="NAME[:KEY=VALUE,…]", help=VIEW_HELP)
    what.add_argument("--preset", choices=PRESETS, help="one of the window's layouts")
    what.add_argument("--workspace", type=Path, metavar="FILE", help="a workspace saved from the window")
    what.add_argument("--strip", action="store_true", help="the nine reconstructions from one camera frame to the next")
    add_parameters(parser)
    parser.add_argument("--at", type=time_argument, metavar="TIME", help="from the start; by default a busy moment")
    parser.add_argument("--across", type=int, metavar="N", help="views in each row")
    parser.add_argument("--model", type=Path, action="append", default=[], metavar="FILE", help="your own .onnx model")
    add_cameras(parser)
    add_output(parser, "a .png or .pdf figure, or an .mp4 or .gif clip")
    sheet = parser.add_argument_group("sheet")
    sheet.add_argument("--resolution", type=_resolution, metavar="W[xH]", help="in pixels (default 2200; clips 1100)")
    sheet.add_argument("--label-size", type=float, default=1.0, metavar="FACTOR", help="larger or smaller labels")
    sheet.add_argument("--background", choices=GROUND.choices, default=GROUND.default, help=GROUND.help)
    sheet.add_argument("--timestamp", action="store_true", help=TIMESTAMP.help)
    add_range(parser)
    clip = parser.add_argument_group("clips")
    for each in (FPS, SPEED, ORBIT):
        clip.add_argument(f"--{each.name}", metavar="NUMBER", help=each.help)
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    moving = check_suffix(arguments.output) in CLIPS
    check_output(arguments.output, arguments.force, map(Path, arguments.files))
    if not moving and (arguments.start, arguments.end, arguments.orbit) != (None, None, None):
        raise ParameterError("A figure shows one time: give --at, or write a clip as .mp4 or .gif.")
    if not 0.2 <= arguments.label_size <= 5:
        raise ParameterError("--label-size must be from 0.2 to 5.")
    workspace, sources = assemble(arguments)
    width, height = arguments.resolution or (_POINTS_ACROSS * (1 if moving else 2), None)
    scale = width / _POINTS_ACROSS * arguments.label_size
    sheet = Sheet(width / scale, height and height / scale, scale, arguments.background, arguments.timestamp)
    if sys.platform == "linux":  # the other systems always have a display
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from PySide6.QtGui import QGuiApplication

    _application = QGuiApplication.instance() or QGuiApplication(["tore"])
    length = sources[0].recording.end - sources[0].origin
    if not moving:
        print_notes(["That time is outside the recording."] if not 0 <= workspace.time <= length else [])
        with closing(Figure(workspace, sources, sheet)) as figure:
            write_still(figure, arguments.output, arguments.force)
        return
    clip = _clip(
        arguments, workspace.mark_in or 0, length if workspace.mark_out is None else workspace.mark_out, length
    )
    first = replace(workspace, time=clip.start)
    with closing(Figure(first, sources, sheet)) as figure, fraction_bar() as progress:
        write_clip(figure, clip, arguments.output, arguments.force, progress)


def _clip(arguments: argparse.Namespace, start: int, end: int, length: int) -> Clip:
    given = {each.name: each.parse(text) for each in (FPS, SPEED, ORBIT) if (text := getattr(arguments, each.name))}
    if arguments.at is not None:
        if not given.get("orbit") or (arguments.start, arguments.end) != (None, None):
            raise ParameterError(
                "A clip at one time needs --orbit and no range: otherwise give only --start and --end."
            )
        return Clip(arguments.at, arguments.at, **given)
    start, end = (
        start if arguments.start is None else arguments.start,
        min(end if arguments.end is None else arguments.end, length),
    )
    if end <= start:
        raise ParameterError("The clip would be empty: --start must lie before --end and the end of the recording.")
    return Clip(start, end, **{"speed": min(1.0, (end - start) / 2e6)} | given)  # a short range lasts two seconds


def _resolution(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", text.strip().lower())
    if not match or not all(64 <= int(side) <= MAX_SIDE for side in match.groups() if side):
        raise argparse.ArgumentTypeError(f"give a width, or a size such as 1920x1080, from 64 to {MAX_SIDE} pixels")
    return int(match[1]), int(match[2]) if match[2] else None
