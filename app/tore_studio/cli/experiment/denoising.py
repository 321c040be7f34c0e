"""The TORE paper's Table 2: every denoising method's RPMD on DVSNOISE20."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tore_core.experiments.report import Report
from tore_studio.cli.arguments.mask import add_mask, mask_values
from tore_studio.cli.arguments.options import fraction_bar
from tore_studio.cli.experiment.training import trained
from tore_studio.cli.train.budget import budget_options

add_arguments = add_mask


def run(arguments: argparse.Namespace, notes: list[str]) -> Report:
    from tore_core.errors import ReadError
    from tore_core.experiments import denoising

    values, budget = denoising.authors_lens(arguments.data) | mask_values(arguments), budget_options(arguments)
    training, _ = denoising.split(arguments.data)

    def train(path: Path, progress: Callable[..., None]) -> None:
        from tore_training.denoise.recipe import PAPER, train_on_masks

        if not training:
            raise ReadError(f"{arguments.data} has only test scenes: add DVSNOISE20's other scenes to train on.")
        notes.extend(train_on_masks(training, path, replace(PAPER, **budget), values, report=progress))

    models = {arguments.model.name: arguments.model} if arguments.model else {}
    if arguments.train:
        models[denoising.TRAINED] = trained(arguments, "dvsnoise20", notes, train)
    with fraction_bar() as progress:
        return denoising.table(arguments.data, models, notes, values, progress)
