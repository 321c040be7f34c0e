"""Train a lifter from 2D tracks to 3D. DATA holds mocap.npz and photos/."""

import argparse
from pathlib import Path

from tore_core.parameters import Integer
from tore_studio.cli.arguments.options import fraction_bar
from tore_studio.cli.train.budget import add_budget, budget_options

_CLIPS = Integer("clips", "--clips", 300, "how many simulated clips show the 2D model's errors (default 300)", 1, 10**6)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pose-model", type=Path, metavar="FILE", help="the 2D model whose errors it should expect")
    parser.add_argument("--clips", default=str(_CLIPS.default), metavar="N", help=_CLIPS.help)
    add_budget(parser)


def run(arguments: argparse.Namespace) -> None:
    options, clips = budget_options(arguments), _CLIPS.parse(arguments.clips)

    from tore_training.descent import Budget
    from tore_training.lift.recipe import STEPS, train

    seed = options.pop("seed", 0)
    budget = Budget(**{"steps": STEPS} | options)
    with fraction_bar() as report:
        train(arguments.data, arguments.output, budget, clips, arguments.pose_model, seed, arguments.force, report)
