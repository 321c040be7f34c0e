"""The TORE paper's Table 3: MSE and SSIM on seven sequences of the Event Camera Dataset."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tore_core.errors import ParameterError, ReadError
from tore_core.experiments.report import Report
from tore_studio.cli.arguments.options import fraction_bar
from tore_studio.cli.experiment.training import trained
from tore_studio.cli.train.budget import budget_options
from tore_studio.cli.train.reconstruct import WIDTH


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--on", type=Path, nargs="+", metavar="DATA", help="what --train learns from: in the paper, DVSNOISE20 and HQF"
    )
    parser.add_argument("--width", default=str(WIDTH.default), metavar="N", help=WIDTH.help)


def run(arguments: argparse.Namespace, notes: list[str]) -> Report:
    from tore_core.experiments import reconstruction

    budget, width = budget_options(arguments), WIDTH.parse(arguments.width)
    reconstruction.find_sequences(arguments.data)
    if bool(arguments.train) != bool(arguments.on):
        raise ParameterError("The paper learns from other data sets: give both --train FOLDER and --on DATA.")
    if missing := next((each for each in arguments.on or () if not each.exists()), None):
        raise ReadError(f"There is no {missing}: check the name.")

    def train(path: Path, progress: Callable[..., None]) -> None:
        from tore_core.datasets.reconstruct_sets import framed_recordings
        from tore_training.reconstruct import unet

        recordings = (recording for each in arguments.on for recording in framed_recordings(each, notes))
        unet.train(recordings, path, replace(unet.PLAN, **budget), width, False, progress)

    model = trained(arguments, "unet", notes, train) if arguments.train else arguments.model
    with fraction_bar() as progress:
        return reconstruction.table(arguments.data, model, notes, progress)
