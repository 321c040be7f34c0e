"""From motion capture to a lifter."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tore_core.errors import ModelError
from tore_core.inference.cameras import axes, looking_at, project
from tore_core.inference.card import Card
from tore_core.inference.skeleton import HIPS, JOINTS, MIRRORED, nobody
from tore_core.simulate.body import turned
from tore_core.tasks.pose.lifter import CHANNELS, REACH, prepare
from tore_core.tasks.pose.pose2d import GRID
from tore_training.descent import DEVICE, Budget, Descent, Report
from tore_training.exporting import check_model_output, export_model
from tore_training.lift.errors import FRAMES, Mistakes, facing, motion, observe
from tore_training.lift.network import Lifter
from tore_training.pose.motions import Mocap
from tore_training.pose.recipe import simulation_sources
from tore_training.pose.shots import between

STEPS = 6000
_BATCH, _FRESH, _POOL = 24, 3, 6000


def train(
    data: Path,
    output: Path,
    budget: Budget,
    clips: int,
    pose_model: Path | None,
    seed: int,
    force: bool,
    report: Report,
) -> None:
    """`data` holds mocap.npz and photos/. The 2D model is first run on `clips` simulated clips, to learn its errors."""
    check_model_output(output, force)
    mocap, photos = simulation_sources(data)
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    bank: list[Mistakes] = []
    for attempt in range(20 * clips):
        bank += filter(None, [observe(random, mocap, photos, pose_model)])
        report(0.4 * len(bank) / clips, {})
        if len(bank) == clips or (attempt > 50 and not bank):
            break
    if not bank:
        raise ModelError("The 2D model finds nobody in the simulated scenes: choose another with --pose-model.")
    network = Lifter()
    steps = fit(network, random, mocap, bank, budget, lambda done, losses: report(0.4 + 0.6 * done, losses))
    source = f"{steps:,} steps on the motion capture in {data.name}, with the 2D errors of {len(bank)} simulated clips."
    save(network, output, force, training_data=source)


def fit(
    network: Lifter, random: np.random.Generator, mocap: Mocap, bank: list[Mistakes], budget: Budget, report: Report
) -> int:
    descent, steps = Descent(network, 0.012), 0
    pool = deque((example(random, mocap, bank) for _ in range(min(300, 8 * budget.steps))), _POOL)
    for done in budget.shares():
        pool.extend(example(random, mocap, bank) for _ in range(_FRESH))
        chosen = [pool[index] for index in random.integers(len(pool), size=_BATCH)]
        features, truth = (torch.from_numpy(np.array(column)).to(DEVICE) for column in zip(*chosen, strict=True))
        report(done, {"loss": descent.step(_loss(network, features, truth), done)})
        steps += 1
    descent.finish()
    return steps


def example(random: np.random.Generator, mocap: Mocap, bank: list[Mistakes]) -> tuple[np.ndarray, np.ndarray]:
    """The network's input for a random motion seen by one to four random cameras, and the true points."""
    points = motion(random, mocap, np.arange(FRAMES) * GRID / 1e6)[:, :13]
    if random.random() < 0.5:
        points = points[:, MIRRORED] * [-1, 1, 1]
    count = random.choice([1, 2, 3, 4], p=[0.22, 0.62, 0.1, 0.06])
    gaps = random.choice([-1, 1]) * np.clip(random.normal(1.5, 0.5, count), 0.3, 2.7)
    bearings = np.cumsum(gaps) - np.cumsum(gaps).mean() + random.normal(0, 0.4 if random.random() < 0.55 else 2)
    cameras, tracks, target = [], [], points.mean((0, 1))
    reach = np.linalg.norm(points - target, axis=2).max()
    for bearing in bearings:
        place = np.array([np.sin(bearing), -np.cos(bearing), np.tan(random.normal(0.17, 0.15))])
        position, aim = target + (reach + between(random, 1500, 6000)) * place, target + random.normal(0, 250, 3)
        cameras.append(looking_at(position, aim, 350, (0, 0), random.normal(0, 0.03)))
        true = project(cameras[-1], points)
        side = facing(true)
        mistakes = min((bank[i] for i in random.integers(len(bank), size=6)), key=lambda each: abs(each.facing - side))
        tracks.append(mistakes.on(true, between(random, 0.7, 1.3), random.random() < 0.5))
    views = np.array(tracks)
    if random.random() < 0.1:  # the start or end of a recording
        views[:, slice(None, REACH) if random.random() < 0.5 else slice(-REACH, None)] = nobody()
    lifting = prepare(views, np.array(cameras) if count > 1 else None)
    forward = axes(cameras[0])[1]
    truth = lifting.local(points) if count > 1 else turned(points, np.arctan2(forward[0], forward[1])) / 1000
    return lifting.input, truth[REACH:-REACH].astype(np.float32)


def _loss(network: Lifter, features: Tensor, truth: Tensor) -> Tensor:
    """Mean distance, with the sides named whichever way fits better, and whether that way was foreseen."""
    points, swap = network.parts(features)
    single = features[:, -1, 0, None, None, None]
    points, truth = (each - single * each[:, :, HIPS].mean(2, keepdim=True) for each in (points, truth))
    straight, crossed = (
        ((points - each).square().sum(3) + 1e-6).sqrt().mean(2) for each in (truth, truth[:, :, MIRRORED])
    )
    sides = torch.nn.functional.binary_cross_entropy_with_logits(swap, (crossed < straight).float())
    return 10 * (torch.minimum(straight, crossed) * (1 - 0.5 * single[..., 0, 0])).mean() + 0.3 * sides


def save(
    network: Lifter, path: Path, force: bool, score: Callable[[Path], dict[str, Any]] | None = None, **text: Any
) -> None:
    card = Card(
        task="lift",
        name=path.stem,
        representation="joints",
        parameters={"step": GRID},
        input_shape=(None, CHANNELS, 2 * REACH + 1),
        output_shape=(None, 1, len(JOINTS), 3),
        output="The middle frame's joints, in the space of the input's rough places.",
        labels=JOINTS,
        **text,
    )
    export_model(network, torch.rand(1, CHANNELS, 2 * REACH + 1), card, path, force, score=score)
