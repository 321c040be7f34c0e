"""Train a reconstruction model. DATA is a recording with frames, a folder of them, or a folder of photographs."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError
from tore_core.inference.runner import shipped
from tore_core.parameters import Integer, Number
from tore_core.simulate.settings import SEED
from tore_core.tasks.reconstruct.using import SHIPPED
from tore_studio.cli.arguments.options import fraction_bar, print_notes

_OPTIONS = (
    Integer("steps", "--steps", None, "By default 44,000, 100,000 for events, or 1,000 to fine-tune.", 1, 10**9),
    Number("minutes", "--minutes", None, "Finish within this time, with fewer steps if need be.", 0.01, 10**6),
    SEED,
)
WIDTH = Integer("width", "--width", 64, "the channels of the U-Net's first level (default 64, as in the paper)", 1, 128)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--using", choices=SHIPPED, default="past", help="earlier events alone (the default), or those on both sides"
    )
    parser.add_argument(
        "--network", choices=("shipped", "unet"), default="shipped", help="unet is the paper's, at K = 4, on recordings"
    )
    parser.add_argument("--width", metavar="N", help=WIDTH.help)
    parser.add_argument("--fine-tune", action="store_true", help="start from the shipped model")
    parser.add_argument("--model", type=Path, metavar="FILE", help="start from this model instead")
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint of a run that was stopped")
    for option in _OPTIONS:
        parser.add_argument(f"--{option.name}", metavar="N", help=option.help)


def run(arguments: argparse.Namespace) -> None:
    given = {one.name: one.parse(text) for one in _OPTIONS if (text := getattr(arguments, one.name)) is not None}
    if arguments.network == "unet":
        _train_unet(arguments, given)
        return
    if arguments.width:
        raise ParameterError("--width is for the paper's network: add --network unet.")

    from tore_training.reconstruct import recipe as past
    from tore_training.reconstruct.events import recipe as events

    recipe = events if arguments.using == "events" else past
    start_from = arguments.model or (shipped(SHIPPED[arguments.using]) if arguments.fine_tune else None)
    schedule = replace(recipe.FINE_TUNING if start_from else recipe.AFRESH, **given)
    with fraction_bar() as progress:

        def report(done: float, loss: float) -> None:
            progress(done, {"loss": loss})

        notes = recipe.train(
            arguments.data, arguments.output, schedule, start_from, arguments.resume, arguments.force, report
        )
    print_notes(notes)


def _train_unet(arguments: argparse.Namespace, budget: dict[str, Any]) -> None:
    if arguments.using != "past" or arguments.fine_tune or arguments.model or arguments.resume:
        raise ParameterError("The U-Net learns afresh from earlier events: give no other source or starting point.")
    width, notes = WIDTH.parse(arguments.width or str(WIDTH.default)), list[str]()

    from tore_core.datasets.reconstruct_sets import framed_recordings
    from tore_training.reconstruct import unet

    with fraction_bar() as progress:
        recordings, plan = framed_recordings(arguments.data, notes), replace(unet.PLAN, **budget)
        unet.train(recordings, arguments.output, plan, width, arguments.force, progress)
    print_notes(notes)
