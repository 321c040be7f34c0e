"""Trains a denoising network and writes it with its card."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from tore_core.inference.card import Card
from tore_training.denoise.networks import Cnn, Fast
from tore_training.denoise.samples import Samples, collect, collect_by_mask
from tore_training.descent import DEVICE, Budget, Descent, fast_precision
from tore_training.exporting import check_model_output, export_model

RANKING = 0.8  # the share of the loss that asks only for the right order within each recording
LEAN = 0.5  # added to the logit: losing signal is worse than keeping noise
LONE = -1.0  # the highest logit for an empty patch: all but a recording's very first such events are noise


@dataclass(frozen=True)
class Recipe:
    network: Callable[[], Fast | Cnn]
    card: Card
    events: int
    steps: int
    batch: int
    rate: float
    seed: int = 0
    minutes: float = float("inf")
    ranking: float = RANKING
    lean: float = LEAN


def _card(k: int, tau: int, tau_prime: int, offset: float, gain: float, columns: int) -> Card:
    return Card(
        task="denoise",
        representation="patches",
        parameters={"k": k, "size": 9, "tau": tau, "tau_prime": tau_prime, "scale": "reference"},
        offset=offset,
        gain=gain,
        input_shape=(None, 2 * k, 9, 9),
        output_shape=(None, columns),
        output="The last column is the event's score, from 0 for noise to 1 for signal.",
    )


RECIPES = {
    # A long τ′ keeps noise that comes in bursts from looking like an edge. The offset is an age of about 90 ms.
    "fast": Recipe(Fast, _card(1, 1_000_000, 4_000, 3.15, 0.4, 1), 4_000_000, 56_000, 1024, 0.05),
    "cnn": Recipe(Cnn, _card(7, 5_000_000, 150, 8.0, 0.4, 2), 1_500_000, 16_000, 256, 0.01),
}
PAPER = replace(RECIPES["cnn"], events=390_000, steps=9_500, batch=2048)  # 10,000 of each recording, fifty times over


def train(
    data: Path, output: Path, recipe: Recipe, force: bool = False, report: Callable[[float], object] = float
) -> list[str]:
    """Returns notes on the data. `report` is given the share that is done."""
    check_model_output(output, force, (data,))
    notes: list[str] = []
    samples = collect(data, recipe.card, recipe.events, recipe.seed, notes, lambda done: report(done / 3))
    _learn(samples, output, recipe, force, report)
    return notes


def train_on_masks(
    files: Sequence[Path],
    output: Path,
    recipe: Recipe,
    values: Mapping[str, Any],
    force: bool = False,
    report: Callable[[float], object] = float,
) -> list[str]:
    """The same, to score each event with its probability in the mask. `values` are the mask's."""
    check_model_output(output, force, tuple(files))
    notes: list[str] = []
    samples = collect_by_mask(
        files, values, recipe.card, recipe.events, recipe.seed, notes, lambda done: report(done / 3)
    )
    _learn(samples, output, replace(recipe, ranking=0, lean=0), force, report)
    return notes


def _learn(samples: Samples, output: Path, recipe: Recipe, force: bool, report: Callable[[float], object]) -> None:
    torch.manual_seed(recipe.seed)
    network = recipe.network()
    steps = _fit(network, samples, recipe, lambda done: report((1 + 2 * done) / 3))
    card = replace(recipe.card, name=output.stem, training_data=f"{steps:,} steps on {samples.description}.")
    example = _normalised(torch.from_numpy(samples.patches[:64]), samples, card)
    export_model(network.deployed(recipe.lean), example, card, output, force)


def _normalised(patches: Tensor, samples: Samples, card: Card) -> Tensor:
    return patches.float().mul_(samples.top / 255 * card.gain).sub_(card.offset * card.gain)


def _fit(network: nn.Module, samples: Samples, recipe: Recipe, report: Callable[[float], object]) -> int:
    patches, labels, sources = map(torch.from_numpy, (samples.patches, samples.labels, samples.sources))
    # Each source's own odds of signal. Given them, the network need not guess a recording's noise rate from one patch.
    odds = nn.Embedding.from_pretrained(torch.zeros(int(sources.max()) + 1, 1), freeze=False)
    descent = Descent(nn.ModuleList([network, odds]), recipe.rate)
    steps = 0
    for done in Budget(recipe.steps, recipe.minutes).shares():
        rows = torch.randint(len(labels), (min(recipe.batch, len(labels) + 1),))
        chosen = patches.index_select(0, rows)
        chosen[0] = 255  # an empty patch
        batch = _normalised(chosen.to(DEVICE), samples, recipe.card)
        if isinstance(network, Cnn):
            with fast_precision():
                logits = network(batch.contiguous(memory_format=torch.channels_last))
        else:
            logits = network(batch)
        lone, logits, rows = logits[0], logits[1:], rows[1:]
        truth = labels[rows].to(DEVICE, torch.float32)
        plain = binary_cross_entropy_with_logits(logits, truth)
        ranking = binary_cross_entropy_with_logits(logits + 4 * odds(sources[rows].to(DEVICE))[:, 0], truth)
        descent.step(recipe.ranking * ranking + (1 - recipe.ranking) * plain + 0.02 * (lone - LONE).relu() ** 2, done)
        report(done)
        steps += 1
    descent.finish()
    return steps
