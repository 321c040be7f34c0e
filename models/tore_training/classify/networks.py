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
        library, load = ("torchvision", _googlenet) if name.lower() == "googlenet" else ("timm", _from_timm)
        if not find_spec(library):
            raise ModelError(f'Transfer learning needs {library}: add it with pip install "tore-studio[transfer]".')
        try:
            self.backbone, width = load(name, channels // groups)
        except Exception as error:  # timm, torchvision and the model hub each raise their own
            reason = " ".join(str(error).split())[:200].rstrip(".")
            raise ModelError(f"{library} could not load {name} ({reason}): choose another --network.") from error
        self.groups = groups
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(groups * width, classes))
        nn.init.zeros_(self.head[1].weight)

    def forward(self, layers: Tensor) -> Tensor:
        images = (layers - 0.25) / 0.25  # about the spread of a normalised photograph
        features = torch.cat([self.backbone(image) for image in images.chunk(self.groups, 1)], 1)
        return 10 * self.head(features)  # so that the new layer learns ten times as fast as the trained ones


def _from_timm(name: str, channels: int) -> tuple[nn.Module, int]:
    """With the number of its features."""
    import timm

    backbone = timm.create_model(name, pretrained=True, num_classes=0, in_chans=channels)
    return backbone, getattr(backbone, "head_hidden_size", None) or backbone.num_features


def _googlenet(name: str, channels: int) -> tuple[nn.Module, int]:
    from torchvision.models import googlenet

    backbone = googlenet(weights="IMAGENET1K_V1", progress=False)
    width, backbone.fc, first = backbone.fc.in_features, nn.Identity(), backbone.conv1.conv
    if channels != 3:  # the colours' filters take turns. Its own transform, which needs three, about halves an image
        backbone.transform_input, first.in_channels = False, channels
        first.weight = nn.Parameter(first.weight.detach()[:, torch.arange(channels) % 3] * (3 / channels / 2))
    return backbone, width
