"""The TORE paper's Table 6: the 3D error on DHP19, by subject and movement."""

import argparse
from pathlib import Path

from tore_core.errors import ParameterError
from tore_core.experiments.report import Report
from tore_studio.cli.arguments.options import fraction_bar
from tore_studio.cli.experiment import pose2d


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pose2d.add_arguments(parser)
    parser.add_argument("--lifter", type=Path, metavar="FILE", help="from 2D tracks to 3D; by default the shipped one")


def run(arguments: argparse.Namespace, notes: list[str]) -> Report:
    from tore_core.experiments.pose import table_3d
    from tore_core.inference.runner import Model

    if len(set(arguments.channels)) < 2:
        raise ParameterError("This table needs two or more cameras: give more --channels.")
    if arguments.lifter:
        Model(arguments.lifter, "lift")  # before a long training
    rate, models = pose2d.RATE.parse(arguments.rate), pose2d.models_of(arguments, notes)
    with fraction_bar() as progress:
        return table_3d(arguments.data, models, arguments.lifter, rate, notes, progress)
