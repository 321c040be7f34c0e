"""A 5-level U-Net that reads gradients off a TORE volume, integrates them, and paints in the detail.

Events tell of edges, not of brightness. A convolution carries an edge's step only as far as it sees, whereas a
Poisson solver carries it across a whole surface of any size, at no cost in weights or training.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tore_core.representations.tore_sums import LAYERS
from tore_training.reconstruct.poisson import REACHES, integrate, integrate_weighted

PARAMETERS: dict[str, Any] = {"k": 8, "tau": 5_000_000, "tau_prime": 150, "scale": "paper"}
SIZE_MULTIPLE = 16
KNOWN_GAIN = 3  # on the logit of how much is known of a place, which must reach its ends quickly
_EMPTY = math.log(PARAMETERS["tau"])


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, gain: float = 1.0) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2)
    nn.init.normal_(layer.weight, std=gain * math.sqrt(2 / inputs) / size)
    nn.init.normal_(layer.bias, std=0.01)
    return layer


class _Down(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int, depth: int = 1) -> None:
        super().__init__()
        self.shrink = _conv(inputs, outputs, size, 2)
        self.layers = nn.ModuleList(_conv(outputs, outputs, gain=0.4) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        x = self.shrink(x).relu_()
        for layer in self.layers:
            x = layer(x).add_(x).relu_()
        return x


class _Up(nn.Module):
    def __init__(self, inputs: int, skipped: int, outputs: int) -> None:
        super().__init__()
        self.narrow, self.mix = _conv(inputs, skipped, 1, gain=0.5), _conv(skipped, outputs, gain=0.8)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.mix(functional.interpolate(self.narrow(x), scale_factor=2.0).add_(skip).relu_()).relu_()


class _Painter(nn.Module):
    """N×C×H×W inputs to N×1×H×W images from 0 to 1. H and W are multiples of 16."""

    def _build(self, inputs: int, weights: int, coarse: int, last: int) -> None:
        self.down = nn.ModuleList([_Down(inputs, 32, 2), _Down(32, 48, 3), _Down(48, 64, 3), _Down(64, 96, 2, depth=2)])
        self.up = nn.ModuleList([_Up(96, 64, 64), _Up(64, 48, 48)])
        self.gradients = _conv(48, 2 * len(REACHES) + weights, gain=0.3)
        self.from_fields, self.from_edges = _conv(len(REACHES), 32, gain=0.5), _conv(48, 32, 1)
        self.refine_down = nn.ModuleList([_Down(32, 48, 2), _Down(48, 64, 2)])
        self.refine_up = nn.ModuleList([_Up(64, 48, 48), _Up(48, 32, 32)])
        self.coarse = _conv(32, coarse, 1, gain=0.1)
        self.finish, self.detail = _Up(32, 32, last), _conv(last, 4, gain=0.05)

    def forward(self, volume: Tensor) -> Tensor:
        return self.parts(volume)[0]

    def parts(self, volume: Tensor, bfloat16: bool = False) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The image and, at a quarter of its size, the gradients, their integrals, and what `_shades` gets."""
        with torch.autocast(volume.device.type, torch.bfloat16, bfloat16):
            levels = [self._first_level(volume)]
            for down in self.down:
                levels.append(down(levels[-1]))
            edges = self.up[1](self.up[0](self._informed(0, levels[4], levels[3]), levels[3]), levels[2])
            gradients = self.gradients(edges)
        gradients, fields = self._integrate(gradients.float().contiguous())
        with torch.autocast(volume.device.type, torch.bfloat16, bfloat16):
            fed = fields.contiguous(memory_format=torch.channels_last) if self.training else fields
            quarter = self.from_fields(fed).add_(self.from_edges(edges)).relu_()
            eighth = self.refine_down[0](quarter)
            eighth = self._informed(1, eighth, eighth)
            quarter = self.refine_up[1](self.refine_up[0](self.refine_down[1](eighth), eighth), quarter)
            coarse, detail = self.coarse(quarter), self.detail(self.finish(quarter, levels[1]))
        shades = self._shades(coarse.float(), fields[:, :1]).contiguous()
        smooth = functional.interpolate(shades, scale_factor=4.0, mode="bilinear")
        return torch.sigmoid(smooth + functional.pixel_shuffle(detail.float(), 2)), gradients, fields, coarse

    def _informed(self, place: int, features: Tensor, whole: Tensor) -> Tensor:
        return features

    def _integrate(self, gradients: Tensor) -> tuple[Tensor, Tensor]:
        return gradients, integrate(gradients, REACHES)

    def _first_level(self, volume: Tensor) -> Tensor:
        raise NotImplementedError

    def _shades(self, coarse: Tensor, field: Tensor) -> Tensor:
        raise NotImplementedError


class Network(_Painter):
    """The `past` network, which takes a TORE volume."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(16, 16, 1, gain=2.0)
        self._build(inputs=16, weights=0, coarse=1, last=32)

    def _first_level(self, volume: Tensor) -> Tensor:
        return self.stem(_recency(volume)).relu_()

    def _shades(self, coarse: Tensor, field: Tensor) -> Tensor:
        return coarse + field


class EventsNetwork(_Painter):
    """The `events` network, which takes `ToreSums`."""

    def __init__(self) -> None:
        super().__init__()
        self._build(inputs=LAYERS, weights=2, coarse=3, last=16)  # a narrower end pays for reading two volumes
        self.context = nn.ModuleList([_conv(64, 96, 1, gain=0.5), _conv(48, 48, 1, gain=0.5)])

    def _informed(self, place: int, features: Tensor, whole: Tensor) -> Tensor:
        """Adds what only the whole picture tells: whether the camera moves, and what its noise and thresholds are."""
        return (features + self.context[place](whole.mean((2, 3), keepdim=True))).relu_()

    def _integrate(self, gradients: Tensor) -> tuple[Tensor, Tensor]:
        """An edge that moves along itself makes no events, so the widest field is told which gradients to trust."""
        count = len(REACHES)
        across, down, trust = gradients.split([count, count, 2], 1)
        widest = integrate_weighted(across[:, :1], down[:, :1], (2 * trust).sigmoid() + 0.02, REACHES[0])
        others = integrate(torch.cat([across[:, 1:], down[:, 1:]], 1), REACHES[1:])
        return gradients[:, : 2 * count], torch.cat([widest, others], 1)

    def _first_level(self, volume: Tensor) -> Tensor:
        return volume

    def _shades(self, coarse: Tensor, field: Tensor) -> Tensor:
        # The field has unit contrast however little is known, so the network may turn it down.
        level, gain, known = coarse.chunk(3, 1)
        return (level + 2 * gain.sigmoid() * field) * (KNOWN_GAIN * known).sigmoid()


def _recency(volume: Tensor) -> Tensor:
    """Ages against the scene's own pace, from 1 for new to 0 for empty, so that fast and slow scenes look alike."""
    sample = volume[:, :, 1::3, 1::3].clamp(min=math.log(1_000))  # or a burst of noise would set the pace
    weights = (torch.exp(0.35 * (_EMPTY - sample)) - 1).relu()
    first, second = (moment.mean((1, 2, 3), keepdim=True) + 1e-4 for moment in (weights, weights.square()))
    pace = _EMPTY + 0.8 - torch.log(second / first + 1) / 0.35  # a typical log age, however much of the scene moves
    return torch.add(0.75 * pace, volume, alpha=-0.75).sigmoid_().sub_(torch.sigmoid(0.75 * (pace - _EMPTY)))
