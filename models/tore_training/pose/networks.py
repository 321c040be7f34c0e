"""The finder looks over a whole shrunken volume for a person. The placer puts the joints in a crop around them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tore_core.inference.skeleton import JOINTS, MIRRORED
from tore_training.layers import Residual, convolution
from tore_training.pose.examples import K

CROP, HEAT = 80, 40  # sides of the placer's input and of its heat maps
PAIRS = len(JOINTS) // 2  # after the head, each right joint is followed by its left twin
_FACING = 4.0  # added to the log odds of the naming in which somebody faces the camera, as most people do


class _Context(nn.Module):
    """Adds what a coarser look shows, which takes in a whole person with their trail."""

    def __init__(self, width: int, wider: int) -> None:
        super().__init__()
        self.coarse = nn.Sequential(
            convolution(width, wider, 3, 2), Residual(wider), Residual(wider), convolution(wider, width, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + functional.interpolate(self.coarse(x), scale_factor=2.0)[:, :, : x.shape[2], : x.shape[3]]


class Finder(nn.Sequential):
    """N×2K×H×W to N×4×H/8×W/8: a logit, the way to the box's centre in cells, and the box's log size."""

    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(2 * K, 16, 4, 2, 1),
            nn.ReLU(inplace=True),
            convolution(16, 32, 4, 2),
            Residual(32),
            convolution(32, 48, 4, 2),
            Residual(48),
            _Context(48, 64),
            Residual(48),
            nn.Conv2d(48, 4, 1),
        )
        nn.init.normal_(self[0].weight, std=0.2)
        self[-1].bias.data = torch.tensor([-3.0, 0, 0, 0])


class Placer(nn.Module):
    """N×2K×80×80 to N×13×40×40 heat maps that each sum to 1, and the logit that a person is there.

    Events seldom show which way someone faces. Were each joint to hedge on its own, both hands would land on one
    side, so the maps may name the sides either way round. A further map for each pair says where a limb looks like a
    left one, and the pairs vote on whether to swap them all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(4 * K, 32, 4, 2, 1)
        nn.init.normal_(self.stem.weight, std=0.2)
        self.fine = nn.Sequential(convolution(32, 48, 3, 2), Residual(48))
        self.middle = nn.Sequential(convolution(48, 96, 3, 2), Residual(96))
        self.coarse = nn.Sequential(convolution(96, 128, 3, 2), Residual(128), Residual(128))
        self.gather = nn.Sequential(convolution(128, 32, 1), nn.Flatten(), nn.Linear(800, 256), nn.ReLU())
        self.scatter = nn.Sequential(nn.Linear(256, 800), nn.Unflatten(1, (32, 5, 5)))
        self.widen, self.mix = convolution(32, 128, 1), Residual(128)
        self.to_middle, self.middle_up = convolution(128, 96, 1), Residual(96)
        self.to_fine, self.fine_up = convolution(96, 48, 1), nn.Sequential(Residual(48), convolution(48, 64, 3))
        self.maps, self.sides = nn.Conv2d(64, 4 * len(JOINTS), 1), nn.Conv2d(64, PAIRS, 1)
        self.presence = nn.Linear(256, 1)

    def logits(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The heat maps before the softmax, the maps of sides (N×6×20×20), and the logit that a person is there."""
        squares = crops * crops
        fine = self.fine(self.stem(torch.cat([crops, squares * squares], 1)).relu_())  # a power fades the trail
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        whole = self.gather(coarse)
        coarse = self.mix(coarse + self.widen(self.scatter(whole)))
        middle = self.middle_up(middle + functional.interpolate(self.to_middle(coarse), scale_factor=2.0))
        fine = self.fine_up(fine + functional.interpolate(self.to_fine(middle), scale_factor=2.0))
        return functional.pixel_shuffle(self.maps(fine).contiguous(), 2), self.sides(fine), self.presence(whole)[:, 0]

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        maps, sides, presence = self.logits(crops)
        maps = maps.flatten(2).softmax(2).view(-1, len(JOINTS), HEAT, HEAT)
        across = (maps.sum(2) * torch.arange(HEAT, device=maps.device)).sum(2)
        facing = torch.tanh(_left_less_right(across)[:, [0, 2]].sum(1) / 6)  # by the shoulders and hips
        kept = votes(maps, sides).sum(1) + _FACING * facing >= 0
        order = torch.where(kept[:, None, None], *torch.eye(len(JOINTS))[torch.tensor([range(len(JOINTS)), MIRRORED])])
        return (order @ maps.flatten(2)).view_as(maps), presence


def votes(maps: Tensor, sides: Tensor) -> Tensor:
    """Each pair's log odds (N×6) that heat maps name it the right way round."""
    return (4 * _left_less_right(functional.avg_pool2d(maps, 2)) * sides).sum((2, 3))


def _left_less_right(joints: Tensor) -> Tensor:
    return joints[:, 2::2] - joints[:, 1::2]
