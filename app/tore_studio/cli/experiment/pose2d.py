"""The TORE paper's Table 5: the 2D error on DHP19, for confidence thresholds from 0 to 0.5."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tore_core.experiments.report import Report
from tore_core.parameters import Number
from tore_studio.cli.arguments.options import fraction_bar
from tore_studio.cli.experiment.training import trained
from tore_studio.cli.train.budget import budget_options
from tore_studio.cli.train.pose import add_channels

RATE = Number("rate", "--rate", 100, "how many moments a second are scored (default 100, as in the paper)", 0.01, 1000)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_channels(parser)
    parser.add_argument("--rate", default=str(RATE.default), metavar="N", help=RATE.help)


def run(arguments: argparse.Namespace, notes: list[str]) -> Report:
    from tore_core.experiments.pose import table_2d

    rate, models = RATE.parse(arguments.rate), models_of(arguments, notes)
    with fraction_bar() as progress:
        return table_2d(arguments.data, models, rate, notes, progress)


def models_of(arguments: argparse.Namespace, notes: list[str]) -> dict[int, Path | None]:
    """By channel. The paper has a network for each camera."""
    from tore_core.datasets import dhp19

    budget, channels = budget_options(arguments), sorted(set(arguments.channels))
    dhp19.find_takes(arguments.data, testing=True)  # before a long training

    def train(channel: int, path: Path, progress: Callable[..., None]) -> None:
        from tore_training.pose import paper

        labelled = paper.from_dhp19(arguments.data, [channel], notes)
        paper.train(labelled, path, replace(paper.PLAN, **budget), False, progress)

    if not arguments.train:
        return dict.fromkeys(channels, arguments.model)
    return {each: trained(arguments, f"dhp19-camera{each}", notes, partial(train, each)) for each in channels}
