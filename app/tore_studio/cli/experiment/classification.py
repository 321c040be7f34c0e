"""The TORE paper's Table 4: accuracy on six data sets. DATA is one of them, or a folder that holds several."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError
from tore_core.experiments import classification
from tore_core.experiments.classification import DATA_SETS
from tore_core.experiments.report import Report
from tore_studio.cli.arguments.options import fraction_bar
from tore_studio.cli.experiment.training import trained
from tore_studio.cli.train.budget import budget_options
from tore_studio.cli.train.classify import add_network, input_side


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--set", type=str.lower, choices=DATA_SETS, help="which data set DATA is, if not by its name")
    add_network(parser, "googlenet")


def run(arguments: argparse.Namespace, notes: list[str]) -> Report:
    found = {arguments.set: arguments.data} if arguments.set else classification.find_data_sets(arguments.data)
    if arguments.model and len(found) > 1:
        raise ParameterError("A model is scored on one data set: name that one's folder.")
    scores = {name: each for name, path in found.items() for each in scores_of(arguments, name, path, ["tore"], notes)}
    return classification.table(scores)


def scores_of(
    arguments: argparse.Namespace, name: str, data: Path, representations: Iterable[str], notes: list[str]
) -> Iterator[dict[str, Any]]:
    """Those of `--model`, or of a network that is trained on each representation."""
    from tore_core.datasets.class_sets import find_samples, unpacked

    if not (arguments.train or arguments.model):
        raise ParameterError("This table needs networks for its data: add --train FOLDER, or --model FILE.")
    data_set, budget, side = DATA_SETS[name], budget_options(arguments), input_side(arguments)

    def train(representation: str, path: Path, progress: Callable[..., None]) -> None:
        from tore_training.classify import paper
        from tore_training.classify.recipe import Settings

        settings = Settings(representation, network=arguments.network, side=side)
        recipe = paper.recipe_for(name, representation, **budget)
        paper.train(training, data_set.streamed, path, settings, recipe, notes, progress)

    seed = budget.get("seed", 0)
    with unpacked(data) as folder:
        training, testing = data_set.split(find_samples(folder, notes), seed)
        for each in representations:
            stem = f"{name}-{each}" + f"-seed{seed}" * bool(seed)  # another seed may test on what this one learnt
            model = arguments.model or trained(arguments, stem, notes, partial(train, each))
            with fraction_bar() as progress:
                yield classification.score(data_set, model, testing, notes, progress)
