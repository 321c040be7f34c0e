"""From labelled recordings to a classifier and its scores."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import update_bn

from tore_core.datasets.class_sets import Sample, class_names, find_samples, opened, score_classifier, unpacked
from tore_core.datasets.subjects import hold_out
from tore_core.errors import ReadError
from tore_core.inference.card import Card, read_card
from tore_core.representations.table import find
from tore_core.representations.tore import log_scale
from tore_core.tasks.classify.classification import classifier
from tore_training.classify.networks import Transfer, small
from tore_training.classify.views import collect, distorted
from tore_training.descent import DEVICE, Budget, Descent, Report, fast_precision
from tore_training.exporting import check_model_output, export_model

_DEFAULTS = {"tore": {"k": 3, "tau": 500_000, "tau_prime": 5_000}, "iets": {}}
_DEFAULTS |= {name: {"window": 100_000} for name in ("fsae", "hats")}  # as IETS has
_SETTLED_STEPS = 200  # before which the running means of its batch norms lag so far that it gives one answer to all
_HATS_GAIN = 0.25  # few of its values pass 4


@dataclass(frozen=True)
class Settings:
    representation: str = "tore"
    parameters: dict[str, Any] = field(default_factory=dict)
    network: str = "small"  # googlenet, or a name that timm knows
    side: int | None = None  # of the input; by default 224 for timm, and otherwise the sensor's up to 64
    flip: bool = False
    steps: int | None = None
    minutes: float = float("inf")
    seed: int = 0
    reading: dict[str, Any] = field(default_factory=dict)


def train(
    data: Path,
    output: Path,
    settings: Settings,
    force: bool,
    notes: list[str],
    report: Report,
    advance: Callable[[int], object],
) -> dict[str, Any]:
    """Write the model, and return its scores on the samples that it did not learn from."""
    check_model_output(output, force, (data,))
    torch.manual_seed(settings.seed)
    with unpacked(data) as folder:
        samples = find_samples(folder, notes, **settings.reading)
        labels = class_names(samples)
        if len(labels) < 2:
            raise ReadError(f"{data} has only the class {labels[0]!r}: put each class in a folder of its own.")
        training, testing, how = split(samples, settings.seed)
        card = replace(card_for(settings, training, labels), name=output.stem)
        network, transfer = network_for(settings, card), settings.network != "small"
        views, classes = collect(training, card, notes, advance)
        steps = _fit(network, views, classes, settings, transfer, report)
        card = replace(
            card,
            training_data=f"{len(training):,} samples of {data.name}.",
            notes=f"The {settings.network} network after {steps:,} steps. {how}",
        )

        def score(path: Path) -> dict[str, Any]:
            return score_classifier(classifier(path), testing, notes) if testing else {}

        example = torch.from_numpy(views[:1] / np.float32(255))
        export_model(deployed(network), example, card, output, force, score=score)
    notes.append(how)
    return read_card(output).scores


def split(samples: list[Sample], seed: int) -> tuple[list[Sample], list[Sample], str]:
    """Samples to learn from, samples to score, and how they were chosen.

    A published test split stands. Otherwise no file is on both sides, nor any person who can be held out.
    """
    files = {path: path.resolve() for path in {sample.path for sample in samples}}
    people = {files[sample.path]: sample.subject for sample in samples if sample.subject}
    by_file = [files[sample.path] for sample in samples]
    by_person = [people.get(file, file) for file in by_file]

    def sides(owners: Sequence[Hashable], held: Container[Hashable], how: str) -> tuple[list, list, str]:
        pairs = list(zip(samples, owners, strict=True))
        return [s for s, owner in pairs if owner not in held], [s for s, owner in pairs if owner in held], how

    splits, labels = [sample.split for sample in samples], [sample.label for sample in samples]
    held_people = hold_out(by_person, labels, seed) if people else set()
    owners = by_person if held_people else by_file
    in_val = {owner for owner, name in zip(owners, splits, strict=True) if name == "val"}
    val_is_apart = all(name == "val" for owner, name in zip(owners, splits, strict=True) if owner in in_val)
    for name in ("test", "val") if val_is_apart else ("test",):
        if 0 < splits.count(name) < len(samples):
            return sides(splits, {name}, f"The scores are on the data set's own {name} split.")
    how = "" if val_is_apart else "The val split shares people or files with the rest, so it is not used. "
    if held_people:
        return sides(by_person, held_people, f"{how}The scores are on a fifth of the people, held out at random.")
    if held := hold_out(by_file, labels, seed):
        how += "No person can be held out without losing a class. " if people else ""
        return sides(by_file, held, f"{how}The scores are on a fifth of the recordings, held out at random.")
    return samples, [], "No recording could be held out, so there are no scores."


def card_for(settings: Settings, samples: list[Sample], labels: tuple[str, ...]) -> Card:
    values = find(settings.representation).check(_DEFAULTS[settings.representation] | settings.parameters)
    side, channels, offset, gain = settings.side, 3, 0.0, 1.0
    if settings.representation == "tore":
        scale = log_scale(values["tau"], values["tau_prime"], values["scale"])
        channels, offset, gain = 2 * values["k"], scale.high, 1 / (scale.low - scale.high)
    elif settings.representation != "iets":
        channels, gain = 2, _HATS_GAIN if settings.representation == "hats" else 1.0
    if side is None and settings.network == "small":
        sensors = (max(recording.width, recording.height) for recording, _ in opened(samples, []))
        side = int(np.clip(next(sensors, 64), 16, 64))
    return Card(
        task="classify",
        representation=settings.representation,
        parameters=values,
        offset=offset,
        gain=gain,
        input_shape=(None, channels, side or 224, side or 224),
        output_shape=(None, len(labels)),
        output="Each label's probability, for the whole sensor stretched to the input's size.",
        labels=labels,
        options={"mosaic": True} if settings.representation == "hats" else {},
    )


def network_for(settings: Settings, card: Card) -> nn.Module:
    channels, classes = card.input_shape[1] or 0, len(card.labels)
    if settings.network == "small":
        return small(channels, classes)
    return Transfer(settings.network, channels, 2 if settings.representation == "tore" else 1, classes)


def deployed(network: nn.Module) -> nn.Module:
    """It limits its input to the range that the examples were stored in."""
    return nn.Sequential(nn.Hardtanh(0, 1), network, nn.Softmax(1))


def _fit(
    network: nn.Module, views: np.ndarray, classes: np.ndarray, settings: Settings, transfer: bool, report: Report
) -> int:
    size = 16 if transfer else 64
    budget = Budget(
        settings.steps or int(np.clip((3 if transfer else 16) * len(views) / size, 200, 40_000)), settings.minutes
    )
    descent = Descent(network, 0.002, muon=False) if transfer else Descent(network, 0.02, decay=0.05)
    random, steps = np.random.default_rng(settings.seed), 0
    for done in budget.shares():
        chosen = random.integers(len(views), size=size)
        batch = distorted(torch.from_numpy(views[chosen]).to(DEVICE) / 255, settings.flip)
        with fast_precision():
            logits = network(batch.contiguous(memory_format=torch.channels_last))
        loss = nn.functional.cross_entropy(
            logits.float(), torch.from_numpy(classes[chosen]).to(DEVICE), label_smoothing=0.03
        )
        report(done, {"loss": descent.step(loss, done)})
        steps += 1
    if steps < _SETTLED_STEPS and not transfer:
        batches = (torch.from_numpy(views[random.integers(len(views), size=size)]).to(DEVICE) / 255 for _ in range(4))
        update_bn((distorted(batch, settings.flip) for batch in batches), network)
    descent.finish()
    return steps
