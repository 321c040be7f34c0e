"""The two networks to a pose model's four files, and back."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from tore_core.atomic import atomic_output
from tore_core.inference.card import Card, finder_path
from tore_core.inference.skeleton import JOINTS
from tore_training.exporting import export_model, load_weights
from tore_training.pose.examples import GAIN, OFFSET, PARAMETERS, K
from tore_training.pose.networks import CROP, HEAT, Finder, Placer

SURE, _DOUBT = 7.5, 12.0  # the evidence from which a person is drawn, and how much less will do soon after that


def save(
    finder: Finder,
    placer: Placer,
    path: Path,
    force: bool,
    score: Callable[[Path], dict[str, Any]] | None = None,
    sure: float = SURE,
    **text: Any,
) -> None:
    """`text` holds the card's `training_data`, `licence` and `notes`."""
    card = Card(
        task="pose",
        name=path.stem,
        representation="tore",
        parameters=PARAMETERS,
        offset=OFFSET,
        gain=GAIN,
        input_shape=(None, 2 * K, CROP, CROP),
        output_shape=(None, len(JOINTS), HEAT, HEAT),
        output="For a crop around a person, each joint's probability by cell; then the logit that a person is there.",
        labels=JOINTS,
        options={"plausible": round(sure - _DOUBT, 1), "sure": sure, "nearest": 2.4},
        **text,
    )
    finding = replace(
        card,
        task="find",
        name=finder_path(path).stem,
        input_shape=(None, 2 * K, None, None),
        size_multiple=8,
        output_shape=(None, 4, None, None),
        output="For each 8×8 cell of a shrunk volume: a logit, the way to the crop's centre in cells, log(side / 40).",
        labels=(),
        options={},
        notes=f"Says where {path.name} should look, and is scored with it.",
    )
    example = torch.rand(1, 2 * K, CROP, CROP, generator=torch.Generator().manual_seed(0)) ** 4
    with atomic_output(path, force) as scratch:  # the files appear together; unfolded, they can be trained further
        export_model(finder, example, finding, finder_path(scratch), fold_constants=False)
        export_model(placer, example, card, scratch, outputs=("heat", "presence"), score=score, fold_constants=False)


def load(path: Path) -> tuple[Finder, Placer]:
    finder, placer = Finder(), Placer()
    load_weights(placer, path)
    load_weights(finder, finder_path(path))
    return finder, placer
