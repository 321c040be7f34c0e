"""Train a denoising network. DATA is a labelled recording, a folder of them, or a folder of photographs."""

import argparse
from dataclasses import replace

from tore_core.parameters import Integer
from tore_core.simulate.settings import SEED
from tore_studio.cli.arguments.mask import add_optional_mask, mask_values
from tore_studio.cli.arguments.options import fraction_bar, print_notes

_OPTIONS = (
    Integer("steps", "--steps", None, "By default, as many as the shipped model had.", 1, 10**9),
    Integer("events", "--events", None, "The most events to learn from. All are held in memory.", 100, 10**8),
    SEED,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", choices=("fast", "ahead", "cnn"), default="fast", help="the network (default fast)")
    add_optional_mask(parser)
    for option in _OPTIONS:
        parser.add_argument(f"--{option.name}", metavar="N", help=option.help)


def run(arguments: argparse.Namespace) -> None:
    given = {one.name: one.parse(text) for one in _OPTIONS if (text := getattr(arguments, one.name)) is not None}
    values = mask_values(arguments)

    from tore_core.datasets.denoise_sets import rotations_in
    from tore_training.denoise.recipe import RECIPES, train, train_on_masks

    recipe = replace(RECIPES[arguments.method], **given)
    with fraction_bar() as progress:
        if arguments.probability_mask:
            files = rotations_in(arguments.data)
            notes = train_on_masks(files, arguments.output, recipe, values, arguments.force, progress)
        else:
            notes = train(arguments.data, arguments.output, recipe, arguments.force, progress)
    print_notes(notes)
