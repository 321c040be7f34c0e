"""Train a 2D pose model. DATA holds recordings with NAME.joints.csv beside them, or mocap.npz and photos/."""

import argparse
from pathlib import Path

from tore_studio.cli.arguments.inputs import add_filtered_reading, add_labels_folder, data_set_options
from tore_studio.cli.arguments.options import fraction_bar, print_notes
from tore_studio.cli.evaluate.pose import print_rows
from tore_studio.cli.train.budget import add_budget, budget_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--model", type=Path, metavar="FILE", help="start from this model; recordings start from the shipped one"
    )
    start.add_argument("--afresh", action="store_true", help="start from random weights")
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint of a run that was stopped")
    add_budget(parser)
    add_labels_folder(parser)
    add_filtered_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    options = budget_options(arguments) | data_set_options(arguments)
    options |= {name: getattr(arguments, name) for name in ("afresh", "resume", "force", "labels")}

    from tore_training.pose.recipe import train

    notes: list[str] = []
    with fraction_bar() as report:
        scores = train(arguments.data, arguments.output, arguments.model, notes, report, **options)
    print_notes(notes)
    if scores:
        print_rows([{"held out": name, **row} for name, row in scores.items()])
