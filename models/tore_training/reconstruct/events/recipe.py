"""From photographs to an `events` reconstruction model with its card."""

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from tore_core.atomic import atomic_output, check_output
from tore_core.errors import ParameterError
from tore_core.inference.runner import Model
from tore_core.representations.tore_sums import LAYERS, ToreSums
from tore_training.checkpoints import checkpoint_path
from tore_training.exporting import check_model_output, export_model, load_weights
from tore_training.reconstruct import recipe as past
from tore_training.reconstruct.events.fitting import Progress, fit, read_progress
from tore_training.reconstruct.events.pairs import PARAMETERS, simulated
from tore_training.reconstruct.fitting import Schedule
from tore_training.reconstruct.network import EventsNetwork

AFRESH = Schedule(100_000, rate=0.005)
FINE_TUNING = past.FINE_TUNING
CARD = replace(past.CARD, representation=ToreSums.name, parameters=PARAMETERS, input_shape=(1, LAYERS, None, None))
_HELD_OUT = 10  # one photograph in so many is kept for validation


def train(
    data: Path,
    output: Path,
    schedule: Schedule,
    start_from: Path | None = None,
    resume: bool = False,
    force: bool = False,
    report: Callable[[float, float], object] = lambda done, loss: None,
) -> list[str]:
    """`data` is a folder of photographs to simulate. The validation curve is written beside `output`. Returns notes."""
    curve, checkpoint = output.with_suffix(".validation.csv"), checkpoint_path(output)
    check_model_output(output, force, (data, start_from))
    check_output(curve, force or resume)
    torch.manual_seed(schedule.seed)
    network = EventsNetwork()
    if start_from is not None:
        load_weights(network, Model(start_from, "reconstruct").path)
    photos = past.photos_in(data)
    if len(photos) < 2:
        raise ParameterError(f"Training needs at least two photographs, as some are kept for validation: see {data}.")
    learned = [photo for index, photo in enumerate(photos) if index % _HELD_OUT]
    pairs, held_out = simulated(learned), simulated(photos[::_HELD_OUT], per_clip=1)
    progress = fit(network, pairs, held_out, schedule, checkpoint, resume, report, lambda now: _write(now, curve))
    origin = "random weights" if start_from is None else start_from.name
    source = f"events simulated from {len(learned)} photographs, starting from {origin}"
    _export(progress, source, output, force)
    checkpoint.unlink(missing_ok=True)
    return []


def export_checkpoint(checkpoint: Path, output: Path, force: bool = False) -> None:
    """Write the best weights so far of a run that has not ended."""
    _export(read_progress(checkpoint), "the data of a run that had not ended", output, force)


def _export(progress: Progress, source: str, output: Path, force: bool) -> None:
    network, best = EventsNetwork(), min(progress.curve, key=lambda row: row["loss"])
    network.load_state_dict(progress.best)
    card = replace(
        CARD,
        name=output.stem,
        training_data=f"{progress.step:,} steps ({progress.cpu_seconds:,.0f} s of processor time) on {source}.",
        notes=f"These are the weights of step {best['step']:,}, which had the least validation loss.",
    )
    export_model(network, torch.rand(1, LAYERS, 48, 64), card, output, force, fold_constants=False)


def _write(progress: Progress, path: Path) -> None:
    with atomic_output(path, force=True) as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(progress.curve[0]))
        writer.writeheader()
        writer.writerows({name: round(value, 5) for name, value in row.items()} for row in progress.curve)
