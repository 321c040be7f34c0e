"""Training as the papers' authors do it: whole passes over stored examples, with a rate that drops in steps."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lz4.frame
import numpy as np
import torch
from torch import Tensor, nn

from tore_training.descent import DEVICE, Budget, Report, fast_precision


@dataclass(frozen=True)
class Epochs:
    epochs: int
    batch: int
    rate: float
    drop_every: int  # epochs
    drop: float
    rms_prop: bool = False  # instead of Adam
    # With either of these, the same schedule runs faster or slower.
    steps: int | None = None
    minutes: float = float("inf")
    seed: int = 0


class ExampleFile:
    """Images of any sizes from 0 to 1, as compressed bytes in a temporary file: a data set's exceed the memory."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._ends, self._shapes = [0], list[tuple[int, ...]]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._shapes)

    def append(self, layers: np.ndarray) -> None:
        self._file.seek(self._ends[-1])
        self._file.write(lz4.frame.compress((layers.clip(0, 1) * 255 + 0.5).astype(np.uint8).tobytes()))
        self._ends.append(self._file.tell())
        self._shapes.append(layers.shape)

    def __getitem__(self, index: int) -> np.ndarray:
        self._file.seek(self._ends[index])
        data = lz4.frame.decompress(self._file.read(self._ends[index + 1] - self._ends[index]))
        return np.frombuffer(data, np.uint8).reshape(self._shapes[index]) / np.float32(255)


class Standardise(nn.Module):
    """Each of the first `channels` to mean 0 and deviation 1, as measured on some of the examples."""

    def __init__(self, examples: ExampleFile, channels: int) -> None:
        super().__init__()
        some = (examples[index][:channels] for index in range(0, len(examples), 1 + len(examples) // 200))
        mean, square = np.mean([(each.mean((1, 2)), (each * each).mean((1, 2))) for each in some], 0)
        self.register_buffer("mean", torch.tensor(mean)[:, None, None])
        self.register_buffer("scale", torch.tensor(1 / np.sqrt(np.maximum(square - mean**2, 1e-3)))[:, None, None])

    def forward(self, layers: Tensor) -> Tensor:
        return (layers - self.mean) * self.scale


def fit(
    network: nn.Module,
    examples: int,
    example: Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray]],
    loss: Callable[[Tensor, Tensor], Tensor],
    plan: Epochs,
    report: Report,
) -> int:
    """`example` gives an input and its target. Returns how many steps were taken."""
    random, size = np.random.default_rng(plan.seed), min(plan.batch, examples)

    def batches() -> Iterator[np.ndarray]:
        while True:
            yield from random.permutation(examples)[: examples - examples % size].reshape(-1, size)

    weights = network.to(DEVICE, memory_format=torch.channels_last).train().parameters()
    optimiser = torch.optim.RMSprop(weights, alpha=0.9) if plan.rms_prop else torch.optim.Adam(weights)
    steps, budget = 0, Budget(plan.steps or plan.epochs * (examples // size), plan.minutes)
    for done, batch in zip(budget.shares(), batches(), strict=False):
        pairs = (example(index, random) for index in batch.tolist())
        inputs, targets = (torch.from_numpy(np.stack(part)).to(DEVICE) for part in zip(*pairs, strict=True))
        with fast_precision():
            outputs = network(inputs.contiguous(memory_format=torch.channels_last))
        cost = loss(outputs.float(), targets)
        optimiser.zero_grad()
        cost.backward()
        optimiser.param_groups[0]["lr"] = plan.rate * plan.drop ** int(done * plan.epochs / plan.drop_every)
        optimiser.step()
        report(done, {"loss": cost.item()})
        steps += 1
    network.to("cpu", memory_format=torch.contiguous_format).eval()
    return steps


def random_crop(height: int, width: int, size: tuple[int, int], random: np.random.Generator) -> tuple[slice, slice]:
    """Rows and columns of `size`."""
    top, left = random.integers(0, (height - size[0] + 1, width - size[1] + 1)).tolist()
    return slice(top, top + size[0]), slice(left, left + size[1])
