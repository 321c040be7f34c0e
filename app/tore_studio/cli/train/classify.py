"""Train a classifier. DATA is a folder for each class, recordings with labelled segments, a data set, or a .zip."""

import argparse

from tore_core.parameters import Integer
from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import add_filtered_reading, add_labels_folder, data_set_options
from tore_studio.cli.arguments.options import add_parameters, fraction_bar, parameter_values, print_notes
from tore_studio.cli.arguments.progress import ProgressBar
from tore_studio.cli.evaluate.classify import print_scores
from tore_studio.cli.train.budget import add_budget, budget_options

_SIDE = Integer("side", "--input-size", None, "the input's side: 224, or for small the sensor's up to 64", 16, 1024)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-r", "--representation", type=str.lower, choices=("tore", "iets", "fsae", "hats"), default="tore"
    )
    add_parameters(parser)
    add_network(parser, "small")
    parser.add_argument("--flip", action="store_true", help="also learn from mirror images, if they keep their class")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    add_budget(parser)
    add_labels_folder(parser)
    add_filtered_reading(parser)


def add_network(parser: argparse.ArgumentParser, default: str) -> None:
    help = f"small, googlenet, or one from timm, as in resnet18.a1_in1k (default {default})"
    parser.add_argument("--network", default=default, metavar="NAME", help=help)
    parser.add_argument("--input-size", metavar="PIXELS", help=_SIDE.help)


def input_side(arguments: argparse.Namespace) -> int | None:
    return None if arguments.input_size is None else _SIDE.parse(arguments.input_size)


def run(arguments: argparse.Namespace) -> None:
    from tore_core.representations.table import find
    from tore_training.classify.recipe import Settings, train

    settings = Settings(
        representation=arguments.representation,
        parameters=parameter_values(arguments, find(arguments.representation).parameters),
        network=arguments.network,
        side=input_side(arguments),
        flip=arguments.flip,
        reading=data_set_options(arguments) | {"labels": arguments.labels},
        **budget_options(arguments),
    )
    notes: list[str] = []
    with fraction_bar() as report, ProgressBar(0, " samples read") as bar:
        scores = train(arguments.data, arguments.output, settings, arguments.force, notes, report, bar.update)
    print_notes(map(printable, notes))
    if scores or arguments.json:
        print_scores(scores, arguments.json)
