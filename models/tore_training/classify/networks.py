"""Networks from N×C×S×S, scaled from 0 to 1, to a logit for each class."""

from importlib.util import find_spec

import torch
from torch import Tensor, nn

from tore_core.errors import ModelError
from tore_training.layers import Residual, convolution


def small(channels: int, classes: int) -> nn.Module:
    return nn.Sequential(
        convolution(channels, 32),
        convolution(32, 48, 3, 2),
        Residual(48),
        convolution(48, 96, 3, 2),
        Residual(96),
        convolution(96, 128, 3, 2),
        Residual(128),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Linear(128, classes),
    )


class Transfer(nn.Module):
    """The paper's: one ImageNet network sees each of `groups` images (the polarities), and the features are joined."""

    def __init__(self, name: str, channels: int, groups: int, classes: int) -> None:
        super().__init__()
        if not find_spec("timm"):
            raise ModelError('Transfer learning needs timm: add it with pip install "tore-studio[transfer]".')
        try:
            import timm

            self.backbone = timm.create_model(name, pretrained=True, num_classes=0, in_chans=channels // groups)
        except Exception as error:  # timm, torchvision and the model hub each raise their own
            reason = " ".join(str(error).split())[:200].rstrip(".")
            raise ModelError(f"timm could not load {name} ({reason}): choose another --network.") from error
        self.groups = groups
        width = getattr(self.backbone, "head_hidden_size", None) or self.backbone.num_features
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(groups * width, classes))
        nn.init.zeros_(self.head[1].weight)

    def forward(self, layers: Tensor) -> Tensor:
        images = (layers - 0.25) / 0.25  # about the spread of a normalised photograph
        features = torch.cat([self.backbone(image) for image in images.chunk(self.groups, 1)], 1)
        return 10 * self.head(features)  # so that the new layer learns faster than the trained ones
