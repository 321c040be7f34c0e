"""`tore experiment NAME DATA`: hands over to that experiment's module here.

That has `add_arguments(parser)` for its own options, and `run(arguments, notes)`, which returns a report.
"""

import argparse
import json
from importlib import import_module
from pathlib import Path

from tore_core.errors import ParameterError, ReadError
from tore_core.recording.notes import printable
from tore_studio.cli.arguments.options import print_notes
from tore_studio.cli.train.budget import add_budget

EXPERIMENTS = ("denoising", "reconstruction", "classification", "iets", "pose2d", "pose3d")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = parser.add_subparsers(dest="experiment", required=True, metavar="NAME")
    for name in EXPERIMENTS:
        module = import_module(f"{__package__}.{name}")
        own = names.add_parser(name, help=module.__doc__, description=module.__doc__)
        own.add_argument("data", type=Path, metavar="DATA", help="the data set's folder, as it is published")
        source = own.add_mutually_exclusive_group()
        source.add_argument(
            "--train", type=Path, metavar="FOLDER", help="train the paper's networks into this folder, and score them"
        )
        source.add_argument("--model", type=Path, metavar="FILE", help="score this model instead")
        own.add_argument("--json", action="store_true", help="print the table as JSON")
        add_budget(own)
        module.add_arguments(own)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.data.exists():
        raise ReadError(f"There is no {arguments.data}: name the data set's folder.")
    if not arguments.train and (arguments.steps or arguments.minutes):
        raise ParameterError("--steps and --minutes are for training: add --train FOLDER.")
    notes: list[str] = []
    report = import_module(f"{__package__}.{arguments.experiment}").run(arguments, notes)
    print_notes(map(printable, dict.fromkeys(notes)))
    print(json.dumps({"title": report.title, "rows": report.rows}, indent=2) if arguments.json else report.text())
