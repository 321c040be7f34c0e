"""The options of the event probability mask."""

import argparse
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError
from tore_studio.cli.arguments.options import time_argument


def add_mask(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--calibration", type=Path, metavar="FILE", help="the lens, for the event probability mask")
    parser.add_argument("--frame-exposure", type=time_argument, metavar="TIME", help="if the files do not say")
    parser.add_argument("--gradient", choices=("downwind", "upwind"), help="the side of a pixel's gradient")


def add_optional_mask(parser: argparse._ActionsContainer) -> None:
    help = "label the events with the event probability mask, for a DAVIS that only rotates"
    parser.add_argument("--probability-mask", action="store_true", help=help)
    add_mask(parser)


def mask_values(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    options = {"calibration": "calibration", "exposure": "frame_exposure", "gradient": "gradient"}
    given = {name: value for name, option in options.items() if (value := getattr(arguments, option))}
    if given and not getattr(arguments, "probability_mask", True):
        flag = options[next(iter(given))].replace("_", "-")
        raise ParameterError(f"--{flag} is for the event probability mask: add --probability-mask.")
    return given
