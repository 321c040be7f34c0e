"""`tore convert`: a recording, or part of one, in another format."""

import argparse
import re

from tore_core.atomic import check_output
from tore_core.formats.selection import Crop
from tore_core.formats.writing import WRITABLE, format_for, write
from tore_studio.cli.batching import RECORDING_KINDS, add_batch, run_each
from tore_studio.cli.denoising import add_input, open_input
from tore_studio.cli.options import (
    add_output,
    add_range,
    fraction_bar,
    print_notes,
    time_argument,
    time_range,
)

_DEFAULT_TAU = "5s"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, RECORDING_KINDS)
    add_output(parser, f"the format goes by its extension: {', '.join(WRITABLE)}")
    add_range(parser)
    parser.add_argument("--crop", type=_crop, metavar="X,Y,W,H", help="keep only this rectangle of the sensor")
    parser.add_argument(
        "--history",
        type=time_argument,
        nargs="?",
        const=_DEFAULT_TAU,
        default=0,
        metavar="TAU",
        help=f"also keep the τ before --start ({_DEFAULT_TAU} unless given), so that TORE values stay the same",
    )
    add_input(parser)


def _crop(text: str) -> Crop:
    if not (match := re.fullmatch(r"(\d+),(\d+),(\d+)[,x×](\d+)", text.replace(" ", ""))):
        raise argparse.ArgumentTypeError("write the left, top, width and height, as in 100,50,320,240")
    return int(match[1]), int(match[2]), int(match[3]), int(match[4])


def run(arguments: argparse.Namespace) -> int:
    return run_each(arguments, _run_one)


def _run_one(arguments: argparse.Namespace) -> None:
    format_for(arguments.output)  # both before a long read
    check_output(arguments.output, arguments.force, [arguments.file])
    recording = open_input(arguments.file, arguments, may_be_empty=True)
    start, end = time_range(arguments, recording)
    with fraction_bar() as progress:
        notes = write(
            recording,
            arguments.output,
            start=start,
            end=end,
            crop=arguments.crop,
            history=arguments.history,
            force=arguments.force,
            progress=progress,
        )
    print_notes(notes)
