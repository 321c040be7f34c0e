"""Train a 2D pose model. DATA holds recordings with NAME.joints.csv beside them, or mocap.npz and photos/."""

import argparse
from dataclasses import replace
from pathlib import Path

from tore_core.errors import ParameterError
from tore_core.parameters import Number
from tore_studio.cli.arguments.inputs import add_filtered_reading, add_labels_folder, data_set_options
from tore_studio.cli.arguments.options import fraction_bar, print_notes
from tore_studio.cli.evaluate.pose import print_rows
from tore_studio.cli.train.budget import add_budget, budget_options

_CORE_MINUTES = Number(
    "core_minutes",
    "--core-minutes",
    None,
    "learn for this much processor time, however busy the machine is",
    0.01,
    10**6,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--model", type=Path, metavar="FILE", help="start from this model; recordings start from the shipped one"
    )
    start.add_argument("--afresh", action="store_true", help="start from random weights")
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint of a run that was stopped")
    parser.add_argument(
        "--network",
        choices=("shipped", "paper"),
        default="shipped",
        help="the paper's sees the whole sensor at K = 5, and learns afresh from recordings or from DHP19",
    )
    add_channels(parser)
    add_budget(parser)
    parser.add_argument("--core-minutes", metavar="N", help=_CORE_MINUTES.help)
    add_labels_folder(parser)
    add_filtered_reading(parser)


def add_channels(parser: argparse.ArgumentParser) -> None:
    help = "which of DHP19's cameras, from 0 (default 2 3, as in the paper)"
    parser.add_argument("--channels", type=int, nargs="+", choices=range(4), default=[2, 3], metavar="N", help=help)


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.dhp19 import is_dhp19

    if arguments.network == "paper":
        _train_paper(arguments, is_dhp19(arguments.data))
        return
    if is_dhp19(arguments.data) and not any(arguments.data.rglob("*joints.csv")):
        raise ParameterError("DHP19 trains the paper's network: add --network paper.")
    options = budget_options(arguments) | data_set_options(arguments)
    options |= {name: getattr(arguments, name) for name in ("afresh", "resume", "force", "labels")}
    if arguments.core_minutes is not None:
        options["core_minutes"] = _CORE_MINUTES.parse(arguments.core_minutes)

    from tore_training.pose.recipe import train

    notes: list[str] = []
    with fraction_bar() as report:
        scores = train(
            arguments.data, arguments.output, arguments.model, notes, report, show=_print_validation, **options
        )
    print_notes(notes)
    if scores:
        print_rows([{"held out": name, **row} for name, row in scores.items()])


def _print_validation(figures: dict[str, float]) -> None:
    print(", ".join(f"{name} {value:g}" for name, value in figures.items()), flush=True)


def _train_paper(arguments: argparse.Namespace, dhp19: bool) -> None:
    if arguments.model or arguments.resume or arguments.core_minutes:
        raise ParameterError("The paper's network learns afresh: leave out --model, --resume and --core-minutes.")
    budget, reading, notes = budget_options(arguments), data_set_options(arguments), list[str]()
    if dhp19 and reading:
        raise ParameterError("DHP19's matrices describe it as it is published: leave out filters and reading options.")

    from tore_training.pose import paper

    if dhp19:
        labelled = paper.from_dhp19(arguments.data, arguments.channels, notes)
    else:
        labelled = paper.from_files(arguments.data, notes, **reading)
    with fraction_bar() as report:
        paper.train(labelled, arguments.output, replace(paper.PLAN, **budget), arguments.force, report)
    print_notes(notes)
