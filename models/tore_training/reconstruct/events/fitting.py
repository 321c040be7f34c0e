"""The training loop, which keeps the weights that did best on validation scenes."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tore_core.errors import ModelError
from tore_training.checkpoints import load_checkpoint, save_checkpoint
from tore_training.descent import BFLOAT16, DEVICE, Budget, Descent
from tore_training.reconstruct.events.loss import losses
from tore_training.reconstruct.events.pairs import Batch, Pairs, Pool, batches
from tore_training.reconstruct.fitting import Schedule
from tore_training.reconstruct.network import SIZE_MULTIPLE, EventsNetwork

# Until which share of the run, the side of the crops, and how many pairs make a batch.
_STAGES = ((0.15, 96, 4), (0.45, 128, 3), (0.75, 160, 2), (1.0, 192, 2))
_VALIDATIONS = 40  # in a run, each followed by a checkpoint
_VALIDATION_SIDE, _VALIDATION_PAIRS = 176, 128
_AVERAGED_SHARE = 0.006  # what is validated is a running mean of the weights over about this much of the run


@dataclass
class Progress:
    step: int = 0
    done: float = 0.0
    cpu_seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)  # a row for each validation
    best: dict[str, Any] = field(default_factory=dict)  # the weights with the least validation loss


def fit(
    network: EventsNetwork,
    pairs: Pairs,
    held_out: Pairs,
    schedule: Schedule,
    checkpoint: Path,
    resume: bool = False,
    report: Callable[[float, float], object] = lambda done, loss: None,
    validated: Callable[[Progress], object] = lambda progress: None,
) -> Progress:
    descent = Descent(network, schedule.rate)
    averaged = copy.deepcopy(network).requires_grad_(False)
    parts: list[Any] = [network, averaged, *descent.optimisers]
    progress = read_progress(checkpoint, parts) if resume else Progress()
    began, largest = time.process_time() - progress.cpu_seconds, schedule.largest_side // SIZE_MULTIPLE * SIZE_MULTIPLE
    validation = _validation_pool(held_out, min(_VALIDATION_SIDE, largest), min(_VALIDATION_PAIRS, schedule.steps))
    random = np.random.default_rng([schedule.seed, progress.step])
    recent: list[float] = []

    def validate() -> None:
        scores = _scores(averaged, validation)
        if all(scores["loss"] < row["loss"] for row in progress.curve):
            progress.best = copy.deepcopy(averaged.state_dict())
        progress.cpu_seconds = time.process_time() - began
        training = {"step": progress.step, "cpu_seconds": progress.cpu_seconds, "training_loss": float(np.mean(recent))}
        progress.curve.append(training | scores)
        recent.clear()
        save_checkpoint(checkpoint, progress=vars(progress), parts=[part.state_dict() for part in parts])
        validated(progress)

    until = 0.0
    for done in Budget(schedule.steps, schedule.minutes).shares(progress.done):
        due = int(done * _VALIDATIONS) > int(progress.done * _VALIDATIONS)
        progress.done = done
        if due:
            validate()
        if done >= until:
            until, side, size = next(stage for stage in _STAGES if done < stage[0])
            stream = batches(pairs, random, min(side, largest), size, schedule.steps // len(_STAGES))
        recent.append(descent.step(_losses(network, next(stream))["loss"], done))
        progress.step += 1
        share = min(1, 1 / (_AVERAGED_SHARE * progress.step / max(done, 1 / schedule.steps)))
        for mean, weight in zip(averaged.parameters(), network.parameters(), strict=True):
            mean.lerp_(weight.detach(), share)
        report(done, recent[-1])
    progress.done = 1.0
    if recent:
        validate()
    return progress


def read_progress(checkpoint: Path, parts: list[Any] | None = None) -> Progress:
    """Also restores the networks and optimisers in `parts`."""
    state = load_checkpoint(checkpoint)
    try:
        for part, saved in zip(parts or [], state["parts"], strict=False):
            part.load_state_dict(saved)
        return Progress(**state["progress"])
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{checkpoint} belongs to another network: start the training afresh.") from error


def _losses(network: EventsNetwork, batch: Batch) -> dict[str, torch.Tensor]:
    batch = Batch(*(tensor.to(DEVICE) for tensor in batch))
    return losses(*network.parts(batch.sums, BFLOAT16), batch)


def _validation_pool(pairs: Pairs, side: int, count: int) -> Pool:
    """The same for every seed, from a stream of random numbers that training never uses."""
    pool = Pool(count, side)
    for pair in islice(pairs(np.random.default_rng([0, 0, 1]), side), count):
        pool.add(pair)
    return pool


@torch.no_grad()
def _scores(network: EventsNetwork, pool: Pool) -> dict[str, float]:
    rows = [_losses(network, pool.batch(np.array([place]), np.array([0]))) for place in range(pool.capacity)]
    return {name: float(np.mean([row[name].item() for row in rows])) for name in rows[0]}
