"""What the finder and the placer are asked to get right."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus

from tore_core.inference.skeleton import MIRRORED
from tore_core.tasks.pose.locator import FINDER_SIDE, FINDER_STRIDE
from tore_training.pose.networks import HEAT, votes

_SIGMA = 0.75  # of the target heat maps, in cells: 2 pixels for a person 90 pixels tall


def finder_loss(cells: Tensor, people: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and each view's best box away from anybody and on its first person (N×2×4): x, y, side and logit."""
    places = (torch.arange(cells.shape[2], device=cells.device) + 0.5) * FINDER_STRIDE
    grid = torch.stack(torch.meshgrid(places, places, indexing="xy"))
    logits, centres = cells[:, 0], grid + cells[:, 1:3] * FINDER_STRIDE
    people = people[..., None, None]
    side, wanted = people[:, :, 2], people[:, :, 5] > 0
    distance = (grid - people[:, :, 3:5]).norm(dim=2)
    near = wanted & (distance < (0.16 * side).clamp(min=0.8 * FINDER_STRIDE)) & (distance == distance.amin(1, True))
    stray = logits.masked_fill((distance < 0.3 * side + FINDER_STRIDE / 2).any(1), -30).flatten(1)
    misses = (centres[:, None] - people[:, :, :2]).abs().sum(2) / side
    misses = misses + (cells[:, None, 3] - (side / FINDER_SIDE).log()).abs()
    hits = (softplus(-logits)[:, None] + 4 * misses).where(near, 0) / near.sum((2, 3), keepdim=True).clamp(min=1)
    found = torch.cat([centres, FINDER_SIDE * cells[:, 3:].clamp(-2, 2).exp()], 1).detach().flatten(2)
    logit, cell = torch.stack([stray, logits.masked_fill(~near[:, 0], -30).flatten(1)], 1).detach().max(2)
    loss = softplus(stray.logsumexp(1)).mean() + hits.sum((1, 2, 3)).mean()
    return loss, torch.cat([found.mT.take_along_dim(cell[..., None], 1), logit[..., None]], 2)


def placer_loss(maps: Tensor, sides: Tensor, presence: Tensor, joints: Tensor, either_way: bool) -> Tensor:
    """Cross-entropy against Gaussians, with the sides named whichever way round fits better.

    A joint outside the crop belongs at its edge, from where a second look can reach it.
    """
    seen = joints.isfinite().all(2)
    cells = torch.arange(HEAT, device=maps.device) + 0.5
    bells = (-0.5 * ((cells - joints.nan_to_num()[..., None] * HEAT) / _SIGMA) ** 2).softmax(-1)
    orders = torch.tensor([list(range(len(MIRRORED))), MIRRORED], device=maps.device).T
    across, down, counted = bells[:, orders, 0], bells[:, orders, 1], seen[:, orders]
    errors = maps.flatten(2).logsumexp(2, keepdim=True) - ((down @ maps) * across).sum(-1)
    errors = (errors * counted).sum(1) / counted.sum(1).clamp(min=1)
    advantage = (errors[:, 0] - errors[:, 1]).detach()
    swapped = torch.sigmoid(10 * (advantage - 0.15)) * either_way
    heat = torch.lerp(errors[:, 0], errors[:, 1], swapped).mean()
    paired = seen[:, 1::2] & seen[:, 2::2]
    odds = votes(bells[:, :, 1, :, None] * bells[:, :, 0, None], sides) * paired
    naming = softplus(-odds.sum(1)).mean() + softplus(-4 * odds).mean()  # together, and each pair by itself
    return heat + 0.2 * naming + 0.7 * cross_entropy(presence, seen.any(1).float())
