"""Each network takes the bytes of `Samples` and gives a logit, and writes itself as a model that gives a score."""

from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from tore_core.filters.denoise.surroundings import mirror_order
from tore_core.inference.card import Card
from tore_training.denoise.eight_bit import export_layers
from tore_training.denoise.samples import highest_value
from tore_training.descent import BFLOAT16, fast_precision
from tore_training.exporting import export_model

_CENTRE, _SPREAD = 96, 32  # of the bytes, roughly


class Perceptron(nn.Module):
    """Dense layers on an event's surroundings. They are kept as 1×1 convolutions, which `Descent` gives to Muon."""

    def __init__(self, card: Card, widths: tuple[int, ...]) -> None:
        super().__init__()
        sizes = int(card.input_shape[1] or 0), *widths
        self.hidden = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(sizes))
        self.last = nn.Linear(widths[-1], 1)
        self.mirrors = [
            torch.from_numpy(mirror_order(card.parameters, x, y)) for x in (False, True) for y in (False, True)
        ]

    def forward(self, rows: Tensor) -> Tensor:
        """While it learns, each batch is seen in a random mirror, which costs less to apply to the weights."""
        values = (rows.view(torch.int8) - _CENTRE).to(torch.bfloat16 if BFLOAT16 and self.training else torch.float32)
        weights = [layer.weight.flatten(1) for layer in self.hidden]
        weights[0] = weights[0][:, self.mirrors[int(torch.randint(4, ())) if self.training else 0]] / _SPREAD
        for weight, layer in zip(weights, self.hidden, strict=True):
            values = linear(values, weight.to(values.dtype), layer.bias.to(values.dtype)).relu_()
        return self.last(values.float())[:, 0]

    def export(self, examples: Tensor, card: Card, path: Path, force: bool) -> None:
        layers = [
            (each.weight.detach().flatten(1).numpy(), each.bias.detach().numpy()) for each in (*self.hidden, self.last)
        ]
        weight, bias = layers[0]
        layers[0] = weight / _SPREAD, bias - weight.sum(1) * np.float32(_CENTRE / _SPREAD)
        export_layers(layers, examples.numpy(), card, path, force)


class Cnn(nn.Module):
    """The network that the TORE paper's authors released: three unpadded convolutions and two dense layers.

    While it learns, its input has two more channels of zeros, so that `Descent` gives the first layer to Muon too.
    """

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card, self.top = card, highest_value(card)
        layers: list[nn.Module] = []
        for a, b in ((16, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(a, b, 3), nn.BatchNorm2d(b), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 3 * 3, 256), nn.ReLU(), nn.Linear(256, 2))

    @property
    def last(self) -> nn.Module:
        return self.layers[-1]

    def forward(self, patches: Tensor) -> Tensor:
        with fast_precision():
            values = pad(self._normalised(patches.permute(0, 2, 3, 1).contiguous()), (0, 2))
            logits = self.layers(values.permute(0, 3, 1, 2))
        noise, signal = logits.float().unbind(1)
        return signal - noise

    def export(self, examples: Tensor, card: Card, path: Path, force: bool) -> None:
        deployed = nn.Sequential(layers := deepcopy(self.layers), nn.Softmax(1))
        first = layers.get_submodule("0")
        first.weight = nn.Parameter(first.get_parameter("weight")[:, :-2].contiguous())
        export_model(deployed, self._normalised(examples[:64]), card, path, force)

    def _normalised(self, patches: Tensor) -> Tensor:
        return patches.float().mul_(self.top / 255 * self.card.gain).sub_(self.card.offset * self.card.gain)
