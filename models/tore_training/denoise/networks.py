"""Both networks give a logit while they learn; `deployed` is what is exported."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_linear_bn_eval


class Fast(nn.Module):
    """A perceptron. It sees each value twice, whole and rectified, so it can weigh young and old ages apart."""

    def __init__(self, inputs: int = 2 * 9 * 9, widths: tuple[int, ...] = (48, 32, 16)) -> None:
        super().__init__()
        sizes = zip((2 * inputs, *widths), widths, strict=False)
        self.hidden = nn.ModuleList(nn.Sequential(nn.Linear(a, b), nn.BatchNorm1d(b)) for a, b in sizes)
        self.last = nn.Linear(widths[-1], 1)

    def forward(self, patches: Tensor) -> Tensor:
        values = patches.flatten(1)
        values = torch.cat([values, 2 * values.relu()], 1)
        for layer in self.hidden:
            values = layer(values).relu()
        return self.last(values)[:, 0]

    def deployed(self, lean: float) -> nn.Module:
        return _DeployedFast(self, lean)


class _DeployedFast(nn.Module):
    """The same function with the batch norms folded in and nothing concatenated."""

    def __init__(self, trained: Fast, lean: float) -> None:
        super().__init__()
        first, *rest = (fuse_linear_bn_eval(*layer) for layer in trained.hidden)
        whole, rectified = first.weight.detach().chunk(2, 1)
        self.bias, self.whole, self.rectified = first.bias, nn.Parameter(whole.T), nn.Parameter(2 * rectified.T)
        self.rest = nn.ModuleList([*rest, trained.last])
        self.lean = lean

    def forward(self, patches: Tensor) -> Tensor:
        values = patches.flatten(1)
        values = torch.addmm(torch.addmm(self.bias, values, self.whole), values.relu(), self.rectified)
        for layer in self.rest:
            values = layer(values.relu())
        return (values + self.lean).sigmoid()


class Cnn(nn.Module):
    """The network that the TORE paper's authors released: three unpadded convolutions and two dense layers."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for a, b in ((14, 16), (16, 32), (32, 64)):
            layers += [nn.Conv2d(a, b, 3), nn.BatchNorm2d(b), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(64 * 3 * 3, 256), nn.ReLU(), nn.Linear(256, 2))

    def forward(self, patches: Tensor) -> Tensor:
        noise, signal = self.layers(patches).float().unbind(1)
        return signal - noise

    def deployed(self, lean: float) -> nn.Module:
        self.layers[-1].bias.data[1] += lean
        return nn.Sequential(self.layers, nn.Softmax(1))
