"""Trains the finder and the placer side by side, on a pool of examples that is renewed as they go."""

import copy
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tore_training.checkpoints import load_checkpoint, save_checkpoint
from tore_training.descent import Budget, Descent, Report, fast_precision
from tore_training.pose.batches import finder_batch, on_sensor, placer_batch
from tore_training.pose.examples import Example
from tore_training.pose.losses import finder_loss, placer_loss
from tore_training.pose.networks import Finder, Placer

_FRESH = 12  # new examples a step
_POOL_BYTES = 3 << 30
_HARD, _MOST_HARD = -1.0, 1500  # the finder's logit from which a false alarm is learnt from again, and how many are
_FOUND = -3.0  # its logit from which the box that it puts on a person is given to the placer
_CHECKPOINT_SECONDS = 120
_SETTLED = 1000  # steps, after which the statistics that the model will use are averaged over more batches
Figures = dict[str, float]
Batch = tuple[Tensor, Tensor]


@dataclass
class Progress:
    done: float = 0.0
    steps: int = 0
    core_minutes: float = 0.0
    curve: list[Figures] = field(default_factory=list)  # each validation's, with its step
    chosen: Figures = field(default_factory=dict)  # those with the least `cost`
    weights: list[dict] = field(default_factory=list)  # that gave them


class Pool:
    """The latest examples with a person and without."""

    def __init__(self, source: Iterator[Example], random: np.random.Generator) -> None:
        self.source, self.random, self.bytes = source, random, 0
        self.order: deque[Example] = deque()
        self.kinds: dict[bool, deque[Example]] = {True: deque(), False: deque()}

    def renew(self, count: int) -> None:
        for example in islice(self.source, count):
            self.order.append(example)
            self.kinds[example.joints is not None].append(example)
            self.bytes += example.layers.nbytes
            while self.bytes > _POOL_BYTES:
                oldest = self.order.popleft()
                self.bytes -= self.kinds[oldest.joints is not None].popleft().layers.nbytes

    def draw(self, people: int, empty: int) -> list[Example]:
        groups = (self.kinds[True], people), (self.kinds[False], empty)
        return [group[i] for group, count in groups if group for i in self.random.integers(len(group), size=count)]


def fit(
    networks: tuple[Finder, Placer],
    source: Callable[[np.random.Generator], Iterator[Example]],
    budget: Budget,
    rate: float,
    seed: int,
    checkpoint: Path,
    resume: bool,
    report: Report,
    validate: Callable[[int, Finder, Placer], Figures] | None = None,
    validations: int = 1,
) -> Progress:
    """Train both in place. With `validate`, they end as they were when it gave the least `cost`."""
    finding, placing = (Descent(network, rate) for network in networks)
    parts: list[Any] = [*networks, *finding.optimisers, *placing.optimisers]
    state: dict[str, Any] = load_checkpoint(checkpoint) if resume else {"parts": []}
    for part, saved in zip(parts, state.pop("parts"), strict=False):
        part.load_state_dict(saved)
    progress, saved_at = Progress(**state), time.monotonic()
    began = time.process_time() - 60 * progress.core_minutes
    random = np.random.default_rng([seed, progress.steps])  # a resumed run goes on to scenes that it has not seen
    pool, hard = Pool(source(random), random), deque[Example](maxlen=_MOST_HARD)
    pool.renew(min(1500, 8 * budget.steps))
    norms = [each for network in networks for each in network.modules() if isinstance(each, nn.BatchNorm2d)]

    def judge() -> None:
        if validate:
            finder, placer = (copy.deepcopy(network).cpu() for network in networks)
            assert isinstance(finder, Finder) and isinstance(placer, Placer)
            progress.curve.append(figures := validate(progress.steps, finder, placer))
            if figures["cost"] <= progress.chosen.get("cost", np.inf):
                progress.chosen, progress.weights = figures, [finder.state_dict(), placer.state_dict()]

    batch = placer_batch(random, pool.draw(40, 4))
    with _second_thread() as aside:
        for done in budget.shares(progress.done):
            progress.done, progress.core_minutes = done, (time.process_time() - began) / 60
            if done * validations >= len(progress.curve) + 1:
                judge()
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                save_checkpoint(checkpoint, **vars(progress), parts=[part.state_dict() for part in parts])
                saved_at = time.monotonic()
            if progress.steps >= _SETTLED:
                for norm in norms:
                    norm.momentum = 0.02
            placed = aside.submit(_teach_placer, networks[1], placing, batch, done)
            loss, batch = _teach_finder(finding, pool, hard, done)
            pool.renew(_FRESH)
            report(done, {"finder": loss, "placer": placed.result()})
            progress.steps += 1
    judge()
    for network, weights in zip(parts[:2], progress.weights, strict=False):
        network.load_state_dict(weights)
    finding.finish()
    placing.finish()
    return progress


def _teach_finder(finding: Descent, pool: Pool, hard: deque[Example], done: float) -> tuple[float, Batch]:
    """One step's loss, and a batch for the placer that is made from the finder's boxes."""
    random = pool.random

    def again(count: int) -> list[Example]:
        return [hard[index] for index in random.integers(len(hard), size=count)] if hard else pool.draw(count, 0)

    examples = pool.draw(54, 24) + again(8)
    views, people, frames = finder_batch(random, examples)
    with fast_precision():
        cells = finding.network(views)
    loss, boxes = finder_loss(cells.float(), people)
    value, (strays, guesses) = finding.step(loss, done), boxes.cpu().numpy().swapaxes(0, 1)
    lures = _lures(examples[:-8], strays, frames)[:3]
    hard.extend(lure for logit, lure in lures if logit > _HARD and not (lure.others or lure.vague))
    # A true box would give away the limbs that make no events, so most are the finder's, as they are in use.
    found = [
        replace(example, box=on_sensor(guess, frame))
        for example, guess, frame in zip(examples, guesses, frames, strict=True)
        if guess[3] > _FOUND and example.joints is not None
    ][:24]
    others = pool.draw(41 - len(found) - len(lures), 1) + again(2) + [lure for _, lure in lures]
    return value, placer_batch(random, found + others, len(found))


def _teach_placer(placer: Placer, placing: Descent, batch: Batch, done: float) -> float:
    with fast_precision():
        maps, sides, presence = placer.logits(batch[0])
    return placing.step(placer_loss(maps.float(), sides.float(), presence.float(), batch[1], done > 0.02), done)


@contextmanager
def _second_thread() -> Iterator[ThreadPoolExecutor]:
    """Networks this small gain more from half of the cores each than from all of them in turn."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads // 2, 1))
    try:
        with ThreadPoolExecutor(1) as executor:
            yield executor
    finally:
        torch.set_num_threads(threads)


def _lures(examples: list[Example], strays: np.ndarray, frames: np.ndarray) -> list[tuple[float, Example]]:
    """What the finder wrongly liked, the best liked first, so that the placer learns to turn it down."""
    lures = []
    for index in np.argsort(-strays[: len(examples), 3]):
        example, box = examples[index], on_sensor(strays[index], frames[index])
        people = [example.box] * (example.joints is not None) + example.others + example.vague
        if not any(
            np.hypot(box.x - true.x, box.y - true.y) < 0.45 * true.side and 0.5 < box.side / true.side < 1.9
            for true in people
        ):
            lures.append((float(strays[index, 3]), replace(example, joints=None, box=box, others=[], vague=people)))
    return lures
