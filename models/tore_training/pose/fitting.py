"""Trains the finder and the placer side by side, on a pool of examples that is renewed as they go."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from tore_core.inference.skeleton import MIRRORED
from tore_core.tasks.pose.locator import FINDER_SIDE, FINDER_STRIDE
from tore_training.checkpoints import load_checkpoint, save_checkpoint
from tore_training.descent import Budget, Descent, Report, fast_precision
from tore_training.pose.batches import finder_batch, on_sensor, placer_batch
from tore_training.pose.examples import Example
from tore_training.pose.networks import HEAT, Finder, Placer

_SIGMA = 0.75  # of the target heat maps, in cells: 2 pixels for a person 90 pixels tall
_FRESH = 7  # new examples a step
_POOL_BYTES = 1 << 31
_CHECKPOINT_SECONDS = 120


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
    finder: Finder,
    placer: Placer,
    source: Iterator[Example],
    budget: Budget,
    rate: float,
    checkpoint: Path,
    resume: bool,
    report: Report,
) -> int:
    """Train both in place, and return how many steps that took."""
    finding, placing = Descent(finder, rate), Descent(placer, rate)
    parts: list[Any] = [finder, placer, *finding.optimisers, *placing.optimisers]
    state: dict[str, Any] = load_checkpoint(checkpoint) if resume else {"done": 0.0, "steps": 0, "parts": []}
    for part, saved in zip(parts, state["parts"], strict=False):
        part.load_state_dict(saved)
    steps, saved_at = state["steps"], time.monotonic()
    random = np.random.default_rng(steps)
    pool = Pool(source, random)
    pool.renew(min(1500, 8 * budget.steps))
    for done in budget.shares(state["done"]):
        pool.renew(_FRESH)
        examples = pool.draw(20, 16)
        views, boxes, frames = finder_batch(random, examples)
        with fast_precision():
            cells = finder(views)
        loss, favourites = finder_loss(cells.float(), boxes)
        losses = {"finder": finding.step(loss, done)}
        lures = _lures(examples, favourites.cpu().numpy(), frames)
        crops, joints = placer_batch(random, pool.draw(27, 2) + lures[:3])
        with fast_precision():
            maps, verdicts = placer.logits(crops)
        losses["placer"] = placing.step(placer_loss(maps.float(), verdicts.float(), joints, done > 0.03), done)
        steps += 1
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            save_checkpoint(checkpoint, done=done, steps=steps, parts=[part.state_dict() for part in parts])
            saved_at = time.monotonic()
        report(done, losses)
    finding.finish()
    placing.finish()
    return steps


def _lures(examples: list[Example], favourites: np.ndarray, frames: np.ndarray) -> list[Example]:
    """What the finder wrongly liked, the best liked first, so that the placer learns to turn it down."""
    lures = []
    for index in np.argsort(-favourites[:, 3]):
        example, box = examples[index], on_sensor(favourites[index], frames[index])
        true = example.box
        if example.joints is None:
            example.box = box
            lures.append(example)
        elif np.hypot(box.x - true.x, box.y - true.y) > 0.5 * true.side or not 0.55 < box.side / true.side < 1.7:
            lures.append(Example(example.layers, None, box))
    return lures


def finder_loss(cells: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the box that the finder likes best in each view: x, y, side and logit."""
    places = (torch.arange(cells.shape[2], device=cells.device) + 0.5) * FINDER_STRIDE
    grid = torch.stack(torch.meshgrid(places, places, indexing="xy"))
    logits, centres = cells[:, 0], grid + cells[:, 1:3] * FINDER_STRIDE
    truth = boxes.nan_to_num(1e4)[..., None, None]
    side = boxes[:, 2, None, None].nan_to_num(1)
    distance = (grid - truth[:, :2]).norm(dim=1)
    near = distance < (0.16 * side).clamp(min=0.8 * FINDER_STRIDE)
    far = distance > 0.3 * side + FINDER_STRIDE / 2
    misses = (centres - truth[:, :2]).abs().sum(1) / side + (cells[:, 3] - (side / FINDER_SIDE).log()).abs()
    alarms = torch.nn.functional.softplus(logits.masked_fill(~far, -30).flatten(1).logsumexp(1)).mean()
    hits = (torch.nn.functional.softplus(-logits) + 4 * misses) * near / near.sum((1, 2), keepdim=True).clamp(min=1)
    found = torch.cat([centres, FINDER_SIDE * cells[:, 3:].clamp(-2, 2).exp(), cells[:, :1]], 1).detach().flatten(2)
    return alarms + hits.sum((1, 2)).mean(), found[range(len(found)), :, logits.flatten(1).argmax(1)]


def placer_loss(maps: Tensor, verdicts: Tensor, joints: Tensor, either_way: bool) -> Tensor:
    """Cross-entropy against Gaussians, with the sides named whichever way round fits better."""
    seen = ((joints > 0) & (joints < 1)).all(2)
    cells = torch.arange(HEAT, device=maps.device) + 0.5
    bells = (-0.5 * ((cells - joints.nan_to_num()[..., None] * HEAT) / _SIGMA) ** 2).softmax(-1)
    orders = torch.tensor([list(range(len(MIRRORED))), MIRRORED], device=maps.device).T
    across, down, counted = bells[:, orders, 0], bells[:, orders, 1], seen[:, orders]
    errors = maps.flatten(2).logsumexp(2, keepdim=True) - ((down @ maps) * across).sum(-1)
    errors = (errors * counted).sum(1) / counted.sum(1).clamp(min=1)
    advantage = (errors[:, 0] - errors[:, 1]).detach()
    swapped = torch.sigmoid(10 * (advantage - 0.15)) * either_way
    heat = torch.lerp(errors[:, 0], errors[:, 1], swapped).mean()
    swap = cross_entropy(verdicts[:, 1], (advantage > 0).float(), advantage.abs().clamp(max=1))
    return heat + 0.25 * swap + 0.7 * cross_entropy(verdicts[:, 0], seen.any(1).float())
