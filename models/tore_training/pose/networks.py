"""The finder looks over a whole shrunken volume for a person. The placer puts the joints in a crop around them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tore_core.inference.skeleton import JOINTS, MIRRORED
from tore_training.layers import Residual, convolution
from tore_training.pose.examples import K

CROP, HEAT = 80, 40  # sides of the placer's input and of its heat maps
SWAP = 1.5  # the logit from which sides are swapped: above 0, as most people face the camera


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
            Residual(48),
            Residual(48),
            nn.Conv2d(48, 4, 1),
        )
        nn.init.normal_(self[0].weight, std=0.2)
        self[-1].bias.data = torch.tensor([-3.0, 0, 0, 0])


class Placer(nn.Module):
    """N×2K×80×80 to N×13×40×40 heat maps that each sum to 1, and the logit that a person is there.

    Events seldom show which way someone faces. Were each joint to hedge on its own, both hands would land on one
    side, so the maps may name the sides either way round, and one more output decides whether to swap them all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(2 * K, 32, 4, 2, 1)
        nn.init.normal_(self.stem.weight, std=0.2)
        self.fine = nn.Sequential(convolution(32, 48, 3, 2), Residual(48))
        self.middle = nn.Sequential(convolution(48, 96, 3, 2), Residual(96))
        self.coarse = nn.Sequential(convolution(96, 128, 3, 2), Residual(128), Residual(128))
        self.gather = nn.Sequential(convolution(128, 32, 1), nn.Flatten(), nn.Linear(800, 256), nn.ReLU())
        self.scatter = nn.Sequential(nn.Linear(256, 800), nn.Unflatten(1, (32, 5, 5)))
        self.widen, self.mix = convolution(32, 128, 1), Residual(128)
        self.to_middle, self.middle_up = convolution(128, 96, 1), Residual(96)
        self.to_fine, self.fine_up = convolution(96, 48, 1), nn.Sequential(Residual(48), convolution(48, 64, 3))
        self.maps, self.verdicts = nn.Conv2d(64, 4 * len(JOINTS), 1), nn.Linear(256, 2)

    def logits(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The heat maps before the softmax, and the logits of (present, swap)."""
        fine = self.fine(self.stem(crops).relu_())
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        whole = self.gather(coarse)
        coarse = self.mix(coarse + self.widen(self.scatter(whole)))
        middle = self.middle_up(middle + functional.interpolate(self.to_middle(coarse), scale_factor=2.0))
        fine = self.fine_up(fine + functional.interpolate(self.to_fine(middle), scale_factor=2.0))
        return functional.pixel_shuffle(self.maps(fine).contiguous(), 2), self.verdicts(whole)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        maps, verdicts = self.logits(crops)
        maps = maps.flatten(2).softmax(2).view(-1, len(JOINTS), HEAT, HEAT)
        return torch.where(verdicts[:, 1, None, None, None] > SWAP, maps[:, MIRRORED], maps), verdicts[:, 0]
