"""Gradient descent as the pose, lifting and classification recipes share it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tore_training.reconstruct.muon import Muon

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BFLOAT16 = DEVICE.type == "cpu" and torch.cpu._is_avx512_bf16_supported()  # emulated, it is slower than float32
Report = Callable[[float, dict[str, float]], object]  # the share that is done, and the latest losses


@dataclass(frozen=True)
class Budget:
    steps: int
    minutes: float = float("inf")  # the schedule speeds up if it would take longer
    core_minutes: float = float("inf")  # of processor time, over a run and its resumptions

    def shares(self, done: float = 0.0) -> Iterator[float]:
        """The share that is done, once for each step."""
        began, worked, first, step = time.monotonic(), time.process_time(), done, 0
        while done < 1:
            yield done
            step += 1
            done = first + max(
                step / self.steps,
                (1 - first) * (time.monotonic() - began) / 60 / self.minutes,
                (time.process_time() - worked) / 60 / self.core_minutes,
            )


def fast_precision(enabled: bool = True) -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, BFLOAT16 and enabled)


class Descent:
    """Muon for a network's inner convolutions and Adam for the rest, with a short warm-up and a long linear decay."""

    def __init__(self, network: nn.Module, rate: float, decay: float = 0.03, muon: bool = True) -> None:
        self.network, self.rate = network.to(DEVICE, memory_format=torch.channels_last).train(), rate
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        inner = [weight for weight in weights if muon and weight.ndim == 4 and min(weight.shape[:2]) >= 16]
        rest = [weight for weight in weights if not any(weight is other for other in inner)]
        self.optimisers = [torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0.01, fused=True)]
        if inner:
            self.optimisers.append(Muon(inner, rate, decay, BFLOAT16))

    def step(self, loss: Tensor, done: float) -> float:
        self.network.zero_grad()
        loss.backward()
        if nn.utils.clip_grad_norm_(self.network.parameters(), 5.0).isfinite():
            pace = min(0.05 + done / 0.01, 1, (1 - done) / 0.8 + 0.003)
            for optimiser, share in zip(self.optimisers, (1 / 8, 1), strict=False):
                optimiser.param_groups[0]["lr"] = self.rate * pace * share
                optimiser.step()
        return loss.item()

    def finish(self) -> None:
        self.network.to("cpu", memory_format=torch.contiguous_format).eval()
