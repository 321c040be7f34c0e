"""Trains a denoising network and writes it with its card."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from tore_core.filters.denoise.surroundings import row_length
from tore_core.inference.card import Card
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_training.denoise.networks import Cnn, Perceptron
from tore_training.denoise.samples import Samples, collect, collect_by_mask, inputs_of
from tore_training.denoise.scenes import Mix
from tore_training.descent import DEVICE, Budget, Descent
from tore_training.exporting import check_model_output

RANKING = 0.8  # the share of the loss that asks only for the right order within each recording
LONE = -0.5  # the highest logit for an event with nothing around it: all but a recording's very first are noise
CHECKS = 10  # times that validation is scored
EXAMPLES = 100_000  # events that an export is fitted to and checked on
Network = Perceptron | Cnn


@dataclass(frozen=True)
class Recipe:
    network: Callable[[Card], Network]
    card: Card
    events: int
    steps: int
    batch: int
    rate: float
    mix: Mix = field(default_factory=Mix)
    teacher: str = ""  # a shipped network, whose scores are steadier to learn from than simulated labels alone
    seed: int = 0
    minutes: float = float("inf")
    ranking: float = RANKING


def _card(representation: str, parameters: dict[str, Any], shape: tuple[int, ...], columns: int, **more: Any) -> Card:
    return Card(
        task="denoise",
        representation=representation,
        parameters=parameters,
        input_shape=(None, *shape),
        output_shape=(None, columns),
        output="The last column is the event's score: the chance that it is signal.",
        **more,
    )


def _surroundings(ahead: int) -> Card:
    values = {"k": 1, "size": 9, "ahead": ahead}
    return _card("surroundings", values, (row_length(values),), 1)


_PATCHES = {"k": 7, "size": 9, "tau": 5_000_000, "tau_prime": 150, "scale": "reference"}
RECIPES = {
    "fast": Recipe(
        partial(Perceptron, widths=(64, 32, 16)),
        _surroundings(0),
        events=5_000_000,
        steps=18_000,
        batch=8192,
        rate=0.03,
        mix=Mix(shuttered=0.15),
        teacher="denoise-ahead",
    ),
    "ahead": Recipe(partial(Perceptron, widths=(128, 64, 32)), _surroundings(100_000), 5_000_000, 8_000, 8192, 0.03),
    "cnn": Recipe(
        Cnn,
        _card("patches", _PATCHES, (14, 9, 9), 2, offset=8.0, gain=0.4),
        events=2_000_000,
        steps=26_000,
        batch=256,
        rate=0.01,
        mix=Mix(touchy=0.5, local=True),
        teacher="denoise-ahead",
    ),
}
PAPER = replace(RECIPES["cnn"], events=390_000, steps=9_500, batch=2048)  # 10,000 of each recording, fifty times over


def train(
    data: Path, output: Path, recipe: Recipe, force: bool = False, report: Callable[[float], object] = float
) -> list[str]:
    """Returns notes on the data. `report` is given the share that is done."""
    check_model_output(output, force, (data,))
    notes: list[str] = []
    samples = collect(
        data, recipe.card, recipe.events, recipe.seed, recipe.mix, recipe.teacher, notes, lambda done: report(done / 3)
    )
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
    _learn(samples, output, replace(recipe, ranking=0), force, report)
    return notes


def _learn(samples: Samples, output: Path, recipe: Recipe, force: bool, report: Callable[[float], object]) -> None:
    torch.manual_seed(recipe.seed)
    network = recipe.network(recipe.card)
    steps, losses = _fit(network, samples, recipe, lambda done: report((1 + 2 * done) / 3))
    card = replace(recipe.card, name=output.stem, training_data=f"{steps:,} steps on {samples.description}.")
    if samples.validation:
        _calibrate(network, samples.validation)
        chosen = f" The checkpoint was chosen, and its score calibrated, on {samples.validation.description}."
        card = replace(card, training_data=card.training_data + chosen, scores={"validation_loss": losses})
    network.export(torch.from_numpy(samples.inputs[:: len(samples.inputs) // EXAMPLES + 1].copy()), card, output, force)


def _fit(
    network: Network, samples: Samples, recipe: Recipe, report: Callable[[float], object]
) -> tuple[int, list[float]]:
    """Leaves the weights that did best on validation, if there is any. Returns the steps and the validation losses."""
    inputs, labels, sources = map(torch.from_numpy, (samples.inputs, samples.labels, samples.sources))
    alone = Recording(Events(*(np.zeros(1, each.dtype) for each in Events.empty().columns)), 128, 128)
    empty = torch.from_numpy(inputs_of(alone, np.zeros(1, np.int64), recipe.card)[0])
    # Each source's own odds of signal. Given them, the network spends less on guessing which kind of scene it is in.
    shares = (sources.bincount(labels) + 2) / (sources.bincount() + 4)
    odds = nn.Embedding.from_pretrained(0.07 * shares.logit().float()[:, None], freeze=False)
    descent = Descent(nn.ModuleList([network, odds]), recipe.rate)
    steps, losses, best = 0, list[float](), None

    def validate() -> None:
        nonlocal best
        if samples.validation:
            losses.append(round(_calibration(network, samples.validation)[2], 5))
            best = deepcopy(network.state_dict()) if losses[-1] == min(losses) else best

    for done in Budget(recipe.steps, recipe.minutes).shares():
        if samples.validation and done * CHECKS >= len(losses) + 1:
            validate()
        rows = torch.randint(len(labels), (min(recipe.batch, len(labels) + 1),))
        chosen = inputs.index_select(0, rows)
        chosen[0] = empty
        logits = network.train()(chosen.to(DEVICE))
        lone, logits, rows = logits[0], logits[1:], rows[1:]
        truth = labels[rows].to(DEVICE, torch.float32)
        plain = binary_cross_entropy_with_logits(logits, truth)
        ranking = binary_cross_entropy_with_logits(logits + 4 * odds(sources[rows].to(DEVICE))[:, 0], truth)
        descent.step(recipe.ranking * ranking + (1 - recipe.ranking) * plain + 0.02 * (lone - LONE).relu() ** 2, done)
        report(done)
        steps += 1
    validate()
    if best:
        network.load_state_dict(best)
    descent.finish()
    return steps, losses


@torch.no_grad()
def _calibration(network: Network, samples: Samples) -> tuple[float, float, float]:
    """The slope and shift that make the logits the likeliest log odds (Platt scaling), and the loss that is left."""
    device, truth = next(network.eval().parameters()).device, torch.from_numpy(samples.labels).double()
    logits = torch.cat([network(part.to(device)).cpu() for part in torch.from_numpy(samples.inputs).split(2048)])
    terms = torch.stack([logits.double(), torch.ones_like(truth)], 1)
    fit, usual = torch.zeros(2, dtype=torch.float64), torch.tensor([1.0, 0])
    for _ in range(10):  # Newton's method, with a pull towards no change that only a handful of events would feel
        chances = (terms @ fit).sigmoid()
        curvature = terms.T @ (terms * (chances * (1 - chances))[:, None]) + 10 * torch.eye(2)
        fit -= torch.linalg.solve(curvature, terms.T @ (chances - truth) + 10 * (fit - usual))
    return float(fit[0]), float(fit[1]), float(binary_cross_entropy_with_logits(terms @ fit, truth))


@torch.no_grad()
def _calibrate(network: Network, samples: Samples) -> None:
    slope, shift, _ = _calibration(network, samples)
    weight, bias = network.last.parameters()
    weight *= slope
    bias *= slope
    bias[-1] += shift
