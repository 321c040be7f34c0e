"""What training minimises: the two scores, and a direct lesson for the gradients."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from tore_core.tasks.reconstruct.scores import SSIM_C1, SSIM_C2, ssim_window


def loss(image: Tensor, gradients: Tensor, fields: Tensor, target: Tensor, log_target: Tensor) -> Tensor:
    equalised = equalise(image)  # as scoring does; the plain MSE keeps the image itself honest about what is unknown
    upright, upside_down = functional.avg_pool2d(image, 8).chunk(2)
    return (
        6 * functional.mse_loss(image, target)
        + 6 * functional.mse_loss(equalised, target)
        + 6 * functional.mse_loss(upright, upside_down.flip(2, 3))
        + 2 * (1 - ssim(equalised, target))
        + gradient_loss(gradients, fields, log_target)
    )


def gradient_loss(gradients: Tensor, fields: Tensor, log_target: Tensor) -> Tensor:
    """How far the first pair of gradients, and the field that they integrate to, are from the target's."""
    small = functional.avg_pool2d(log_target, 4)
    across, down = gradients.chunk(2, 1)
    found = torch.cat([across[:, 0, :, :-1].flatten(1), down[:, 0, :-1].flatten(1)], 1)
    wanted = torch.cat([small.diff(dim=3).flatten(1), small.diff(dim=2).flatten(1)], 1)
    centred = small - small.mean((2, 3), keepdim=True)
    return 0.4 * (1 - _cosine(found, wanted)) + 0.2 * (1 - _cosine(fields[:, 0].flatten(1), centred.flatten(1)))


def equalise(image: Tensor, bins: int = 48) -> Tensor:
    """Histogram equalisation with soft bins, so that it has a gradient."""
    knots = torch.linspace(0, 1, bins + 1, device=image.device)[:, None]
    shares = torch.sigmoid((knots - image[:, :, 2::5, 2::5].flatten(2)) * (1.5 * bins)).mean(2)
    place = image.flatten(1) * bins
    below = place.detach().long().clamp(max=bins - 1)
    return (shares.gather(1, below) + (place - below) * shares.diff().gather(1, below)).view_as(image)


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    """Blind to scale, which events leave open as long as the contrast threshold is unknown."""
    return ((a * b).mean(1) / ((a.square().mean(1) + 1e-4) * (b.square().mean(1) + 1e-4)).sqrt()).mean()


def ssim(a: Tensor, b: Tensor) -> Tensor:
    blur = _blur_matrix(a.shape[-1], a.device)
    mean_a, mean_b, squares, product = (blur @ (x @ blur.T) for x in (a, b, a * a + b * b, a * b))
    both, means = 2 * mean_a * mean_b, mean_a.square() + mean_b.square()
    return (
        (both + SSIM_C1) * (2 * product - both + SSIM_C2) / ((means + SSIM_C1) * (squares - means + SSIM_C2))
    ).mean()


@cache
def _blur_matrix(side: int, device: torch.device) -> Tensor:
    """SSIM's window at every third place."""
    window = torch.from_numpy(ssim_window())
    spare = side - len(window)
    return torch.stack([functional.pad(window, (left, spare - left)) for left in range(0, spare + 1, 3)]).to(device)
