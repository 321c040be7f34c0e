"""The papers' own recipes for classification."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from tore_core.datasets.class_sets import Sample, class_names, opened
from tore_core.errors import ReadError
from tore_core.representations.table import find
from tore_core.tasks.classify.classification import verdict_times
from tore_core.tasks.classify.inputs import layers_at, stretched
from tore_training.classify.recipe import Settings, card_for, deployed, network_for
from tore_training.descent import Report
from tore_training.epochs import Epochs, ExampleFile, fit
from tore_training.exporting import check_model_output, export_model

_TORE = {"k": 3, "tau": 5_000_000, "tau_prime": 150, "scale": "reference"}
_PER_CLIP = 51  # moments of a long clip


@dataclass(frozen=True)
class Recipe:
    plan: Epochs
    flips: tuple[int, ...] = ()  # the axes of C×H×W that are each mirrored half of the time
    shift: int = 0  # by up to this many pixels, around the edges


_USUAL = Recipe(Epochs(epochs=24, batch=64, rate=1e-4, drop_every=6, drop=0.5))
_CALTECH = Recipe(Epochs(epochs=75, batch=64, rate=1e-4, drop_every=60, drop=0.1), flips=(1, 2), shift=15)
_IETS = Recipe(replace(_USUAL.plan, batch=10), flips=(2,))


def recipe_for(data_set: str, representation: str, **budget: Any) -> Recipe:
    recipe = _IETS if representation != "tore" else _CALTECH if data_set == "n-caltech101" else _USUAL
    return replace(recipe, plan=replace(recipe.plan, **budget))


def train(
    samples: Sequence[Sample],
    streamed: bool,
    output: Path,
    settings: Settings,
    recipe: Recipe,
    notes: list[str],
    report: Report,
) -> None:
    """A short sample is cropped to its events and seen once, at its end. A `streamed` one is seen whole, all along."""
    check_model_output(output)
    torch.manual_seed(recipe.plan.seed)
    if len(labels := class_names(samples)) < 2:
        raise ReadError("Fewer than two classes are left to learn from beside the test samples: use the whole set.")
    parameters = _TORE if settings.representation == "tore" else {}
    card = card_for(replace(settings, parameters=parameters), list(samples), labels)
    if not streamed:
        card = replace(card, options=card.options | {"crop": True}, output="Each label's probability for one sample.")
    network, classes = network_for(settings, card), list[int]()
    with ExampleFile(output.parent) as examples:
        for recording, group in opened(samples, notes):
            source = find(card.representation)(recording, **card.parameters)
            for sample in group:
                start, end = sample.times(recording)
                times = verdict_times(recording, start, end) if streamed else [end]
                for index in np.linspace(0, len(times) - 1, min(len(times), _PER_CLIP)).round().astype(int):
                    examples.append(layers_at(source, times[index], card))
                    classes.append(labels.index(sample.label))
        if not classes:
            raise ReadError(f"No sample could be read. {notes[-1]}")

        def example(index: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            layers = np.flip(examples[index], tuple(axis for axis in recipe.flips if random.random() < 0.5))
            layers = np.roll(layers, random.integers(-recipe.shift, recipe.shift + 1, 2), (1, 2))
            return stretched(layers, card), np.array(classes[index])

        steps = fit(network, len(examples), example, nn.functional.cross_entropy, recipe.plan, report)
        first = torch.from_numpy(stretched(examples[0], card)[None])
    card = replace(
        card,
        name=output.stem,
        training_data=f"{len(samples):,} samples, split with the seed {recipe.plan.seed}.",
        notes=f"The {settings.network} network after {steps:,} steps of the paper's recipe.",
    )
    export_model(deployed(network), first, card, output)
