"""From data to a reconstruction model with its card."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from tore_core.datasets.reconstruct_sets import framed_recordings
from tore_core.datasets.settling import name_within
from tore_core.errors import ParameterError
from tore_core.inference.card import Card
from tore_core.inference.runner import Model
from tore_core.simulate.photos import load_photos
from tore_training.checkpoints import checkpoint_path
from tore_training.exporting import check_model_output, export_model, load_weights
from tore_training.reconstruct.examples import recorded, simulated
from tore_training.reconstruct.fitting import Schedule, fit
from tore_training.reconstruct.network import PARAMETERS, SIZE_MULTIPLE, Network

AFRESH = Schedule(44_000)
FINE_TUNING = Schedule(1_000, rate=0.002)
CARD = Card(
    task="reconstruct",
    representation="tore",
    parameters=PARAMETERS,
    input_shape=(1, 2 * PARAMETERS["k"], None, None),
    size_multiple=SIZE_MULTIPLE,
    output_shape=(1, 1, None, None),
    output="Brightness from 0 to 1, roughly histogram-equalised.",
)


def train(
    data: Path,
    output: Path,
    schedule: Schedule,
    start_from: Path | None = None,
    resume: bool = False,
    force: bool = False,
    report: Callable[[float, float], object] = lambda done, loss: None,
) -> list[str]:
    """`data` is a recording with frames, a folder of them, or a folder of photographs to simulate. Returns notes."""
    check_model_output(output, force, (data, start_from))
    torch.manual_seed(schedule.seed)
    network = Network()
    if start_from is not None:
        load_weights(network, Model(start_from, "reconstruct").path)
    notes: list[str] = []
    if photos := photos_in(data):
        examples, source = simulated(photos), f"events simulated from {len(photos)} photographs"
    else:
        recordings = list(framed_recordings(data, notes))
        side = min(min(recording.width, recording.height) for recording in recordings)
        if side < SIZE_MULTIPLE:
            raise ParameterError(f"Training needs a sensor of at least {SIZE_MULTIPLE} pixels a side, not {side}.")
        examples, schedule = recorded(recordings), replace(schedule, largest_side=side)
        source = "the frames of " + ", ".join(name_within(data, recording) for recording in recordings)
    checkpoint = checkpoint_path(output)
    steps = fit(network, examples, schedule, checkpoint, resume, report)
    origin = "" if start_from is None else f", starting from {start_from.name}"
    card = replace(CARD, name=output.stem, training_data=f"{steps:,} steps on {source}{origin}.")
    export(network, card, output, force)
    checkpoint.unlink(missing_ok=True)
    return notes


def photos_in(data: Path) -> list:
    """Those of a folder, or of its `photos` folder, unless it also holds recordings."""
    from tore_core.formats.registry import FORMATS

    folder = data / "photos" if (data / "photos").is_dir() else data
    suffixes = {suffix for format in FORMATS if format.name != "text" for suffix in format.extensions}
    if not folder.is_dir() or any(
        path.suffix.lower() in suffixes or path.name == "events.txt" for path in folder.iterdir()
    ):
        return []
    return load_photos(folder)


def export(network: Network, card: Card, output: Path, force: bool = False) -> None:
    example = 5 + 10 * torch.rand(1, 2 * PARAMETERS["k"], 48, 64)
    export_model(network, example, card, output, force, fold_constants=False)  # unfolded, the weights keep their names
