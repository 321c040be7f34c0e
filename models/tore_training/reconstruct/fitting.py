"""The training loop."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from tore_core.errors import ModelError
from tore_training.checkpoints import load_checkpoint, save_checkpoint
from tore_training.reconstruct.examples import Examples, batches
from tore_training.reconstruct.loss import loss
from tore_training.reconstruct.muon import Muon
from tore_training.reconstruct.network import SIZE_MULTIPLE, Network

# Until which share of the run, the side of the crops, and how many make a batch. Small crops teach edges cheaply;
# only large ones teach the brightness of large areas.
_STAGES = ((0.15, 80, 8), (0.35, 128, 6), (0.7, 176, 4), (1.0, 192, 4))
_AVERAGED_FROM = 0.98  # the result is the mean of the weights here and at the end, as the last scenes sway them
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Schedule:
    steps: int
    minutes: float = float("inf")  # the schedule speeds up if it would take longer
    rate: float = 0.008
    seed: int = 0
    largest_side: int = 1 << 16


def fit(
    network: Network,
    examples: Examples,
    schedule: Schedule,
    checkpoint: Path,
    resume: bool = False,
    report: Callable[[float, float], object] = lambda done, loss: None,
) -> int:
    """Train `network` in place, and return how many steps that took."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()  # emulated, it is slower than float32
    network.to(device, memory_format=torch.channels_last).train()
    hidden = [weight for weight in network.parameters() if weight.ndim == 4 and min(weight.shape[:2]) >= 16]
    rest = [weight for weight in network.parameters() if not any(weight is other for other in hidden)]
    optimisers = [Muon(hidden, schedule.rate, 0.03, bfloat16), torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]
    step, seconds = 0, 0.0
    if resume:
        state = load_checkpoint(checkpoint)
        try:
            step, seconds = state["step"], state["seconds"]
            for part, saved in zip([network, *optimisers], state["parts"], strict=True):
                part.load_state_dict(saved)
        except (KeyError, ValueError, RuntimeError) as error:
            raise ModelError(f"{checkpoint} belongs to another network: start the training afresh.") from error
    random = np.random.default_rng([schedule.seed, step])
    began, saved_at = time.monotonic() - seconds, seconds
    earlier = None
    for until, side, size in _STAGES:
        side = min(side, schedule.largest_side // SIZE_MULTIPLE * SIZE_MULTIPLE)
        stream = batches(examples, random, side, size, schedule.steps // len(_STAGES))
        while (done := max(step / schedule.steps, seconds / 60 / schedule.minutes)) < until:
            if earlier is None and done >= _AVERAGED_FROM:
                earlier = [weight.detach().clone() for weight in network.parameters()]
            pace = min((step + 1) / min(100, schedule.steps / 10), 1, (1 - done) / 0.8 + 0.005)
            optimisers[0].param_groups[0]["lr"] = schedule.rate * pace
            optimisers[1].param_groups[0]["lr"] = schedule.rate * pace / 8
            volumes, *targets = (tensor.to(device) for tensor in next(stream))
            cost = loss(*network.parts(volumes, bfloat16)[:3], *targets)
            network.zero_grad()
            cost.backward()
            if torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0).isfinite():
                for optimiser in optimisers:
                    optimiser.step()
            step, seconds = step + 1, time.monotonic() - began
            if seconds - saved_at > _CHECKPOINT_SECONDS:
                parts = [part.state_dict() for part in (network, *optimisers)]
                save_checkpoint(checkpoint, step=step, seconds=seconds, parts=parts)
                saved_at = seconds
            report(done, cost.item())
    if earlier is not None:
        for weight, before in zip(network.parameters(), earlier, strict=True):
            weight.data.lerp_(before, 0.5)
    network.to("cpu", memory_format=torch.contiguous_format).eval()
    return step
