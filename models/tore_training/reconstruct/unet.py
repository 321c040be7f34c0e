"""The TORE paper's own network, a plain U-Net at K = 4, and its recipe."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tore_core.errors import ParameterError
from tore_core.inference.card import Card
from tore_core.recording.recording import Recording
from tore_core.representations.tore import Tore, log_scale
from tore_core.tasks.reconstruct.scores import equalise
from tore_training.descent import Report
from tore_training.epochs import Epochs, ExampleFile, Standardise, fit, random_crop
from tore_training.exporting import check_model_output, export_model

PLAN = Epochs(epochs=23, batch=16, rate=1e-4, drop_every=20, drop=0.1)
_WIDTHS = 1, 2, 4, 8, 8, 16  # of the five levels and the bridge, in multiples of the first
_MULTIPLE, _CROP = 32, (180, 240)
_SCALE = log_scale(5_000_000, 150, "reference")
CARD = Card(
    task="reconstruct",
    representation="tore",
    parameters={"k": 4, "tau": 5_000_000, "tau_prime": 150, "scale": "reference"},
    gain=1 / _SCALE.high,
    input_shape=(1, 8, None, None),
    size_multiple=_MULTIPLE,
    output_shape=(1, 1, None, None),
    output="Brightness from 0 to 1, histogram-equalised.",
)


def _twice(inputs: int, outputs: int, dropout: float = 0) -> nn.Sequential:
    first, second = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Dropout(dropout))


class UNet(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        *levels, bridge = (width * each for each in _WIDTHS)
        self.down = nn.ModuleList(map(_twice, (channels, *levels), levels))
        self.bridge = nn.Sequential(nn.Dropout(0.5), nn.MaxPool2d(2), _twice(levels[-1], bridge, 0.5))
        below, risen = [*levels[1:], bridge], [*levels[:-1], bridge]
        self.rise = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in zip(below, risen, strict=True))
        self.up = nn.ModuleList(_twice(a + b, b) for a, b in zip(risen, levels, strict=True))
        self.last = nn.Conv2d(width, 1, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_in" if isinstance(layer, nn.Conv2d) else "fan_out")
                nn.init.zeros_(layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for level in self.down:
            skips.append(x := level(nn.functional.max_pool2d(x, 2) if skips else x))
        x = self.bridge(x)
        for rise, level, skip in reversed(list(zip(self.rise, self.up, skips, strict=True))):
            x = level(torch.cat([rise(x).relu(), skip], 1))
        return self.last(x)


def train(recordings: Iterable[Recording], output: Path, plan: Epochs, width: int, force: bool, report: Report) -> None:
    """On every camera frame that has events before it. `width` is the first level's."""
    check_model_output(output, force)
    torch.manual_seed(plan.seed)
    crop, count = np.array(_CROP), 0
    with ExampleFile(output.parent) as examples:
        for recording in recordings:
            tore, frames = Tore(recording, **CARD.parameters), recording.frames
            crop, count = np.minimum(crop, (recording.height, recording.width)), count + 1
            for index in np.flatnonzero((frames.t > recording.start) & (frames.t <= recording.end)).tolist():
                target = equalise(frames.grey(index))
                examples.append(np.vstack([tore.at(frames.t[index]).reshape(-1, *target.shape) * CARD.gain, [target]]))
        if crop.min() < _MULTIPLE // 2:
            raise ParameterError(f"Training needs a sensor of at least {_MULTIPLE // 2} pixels a side.")
        padding = [(0, 0), *((extra // 2, extra - extra // 2) for extra in -crop % _MULTIPLE)]

        def example(index: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            layers = examples[index]
            layers = layers[:, *random_crop(layers.shape[1], layers.shape[2], tuple(crop), random)]
            layers = np.flip(layers, tuple(axis for axis in (1, 2) if random.random() < 0.5))
            layers = np.pad(layers, padding, "symmetric")  # as it is when the model runs
            return layers[:-1], layers[-1:]

        network = nn.Sequential(Standardise(examples, 8), UNet(8, width))
        steps = fit(network, len(examples), example, nn.functional.mse_loss, plan, report)
        source = f"{steps:,} steps on {len(examples):,} frames of {count:,} recordings."
    card = replace(CARD, name=output.stem, training_data=source, notes=f"The paper's U-Net, {width} channels wide.")
    export_model(network, torch.rand(1, 8, _MULTIPLE, 2 * _MULTIPLE), card, output, force)
