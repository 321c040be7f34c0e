"""Dilated temporal convolutions with attention."""

import torch
from torch import Tensor, nn

from tore_core.inference.skeleton import HIPS, JOINTS, MIRRORED, SHOULDERS
from tore_core.tasks.pose.lifter import CHANNELS, REACH
from tore_training.descent import fast_precision

_WIDTH = 192
_PLACES = 3 * len(JOINTS)
_NEAR = 4  # frames on either side whose rough places a joint may attend to


def _layer(inputs: int, outputs: int, taps: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, (1, taps), dilation=(1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Block(nn.Module):
    """Each frame says how far each of its features should be trusted, before its neighbours read them."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.attention = nn.Sequential(nn.Conv2d(_WIDTH, 32, 1), nn.ReLU(), nn.Conv2d(32, _WIDTH, 1), nn.Sigmoid())
        self.layers = nn.Sequential(_layer(_WIDTH, _WIDTH, 3, dilation), _layer(_WIDTH, _WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        return x[..., self.dilation : -self.dilation] + self.layers(x * self.attention(x))


class Lifter(nn.Module):
    """N×131×T to N×(T − 26)×13×3. Each joint is a weighted mean of its rough places nearby, plus a correction."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(_layer(CHANNELS + _PLACES, _WIDTH, 2), _Block(1), _Block(3), _Block(8))
        self.head = nn.Conv2d(_WIDTH, _PLACES + len(JOINTS) * (2 * _NEAR + 1) + 1, 1)
        nn.init.zeros_(self.head.weight)
        self.register_buffer("nearness", -torch.arange(-_NEAR, _NEAR + 1).abs().float()[:, None])

    def parts(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The points with their sides named as in the input, and the logit that those names are the wrong way round."""
        places = features[:, :_PLACES].unflatten(1, (len(JOINTS), 3))
        around = places - places[:, SHOULDERS + HIPS].mean(1, keepdim=True)
        moves = (places[..., 1:] - places[..., :-1]).flatten(1, 2)
        x = torch.cat([3 * around.flatten(1, 2)[..., 1:], torch.tanh(6 * moves) * 2, 2 * features[:, _PLACES:, 1:]], 1)[
            :, :, None
        ]
        with fast_precision(self.training):
            out = self.head(self.body(x))
        out = out.float()[:, :, 0]
        corrections = 0.2 * out[:, :_PLACES].unflatten(1, (len(JOINTS), 3))
        weights = (out[:, _PLACES:-1].unflatten(1, (len(JOINTS), 1, 2 * _NEAR + 1)) + self.nearness).softmax(3)
        nearby = torch.stack([places[..., REACH + shift : shift - REACH] for shift in range(-_NEAR, _NEAR + 1)], 3)
        return ((weights * nearby).sum(3) + corrections).permute(0, 3, 1, 2), out[:, -1]

    def forward(self, features: Tensor) -> Tensor:
        points, swap = self.parts(features)
        return torch.where(swap[..., None, None] > 0, points[:, :, MIRRORED], points)
