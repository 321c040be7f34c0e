"""From gradients to brightness: screened Poisson equations, which the cosine transform makes diagonal."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

REACHES = (48.0, 16.0, 6.0, 2.5)  # how far each integrated field carries a step, in cells of 4 pixels
_ITERATIONS = 4


def integrate(gradients: Tensor, reaches: Sequence[float]) -> Tensor:
    """The standardised fields whose forward differences best fit `gradients` (all across, then all down)."""
    (rows, row_weights), (columns, column_weights) = (_cosines(gradients, axis) for axis in (2, 3))
    screening = torch.tensor(reaches, device=gradients.device).view(-1, 1, 1) ** -2
    across, down = gradients.chunk(2, 1)
    spectrum = rows @ _inflow(across[..., :-1], down[:, :, :-1]) @ columns.T
    return _standardised(rows.T @ (spectrum / (row_weights + column_weights.T + screening)) @ columns)


def integrate_weighted(across: Tensor, down: Tensor, trust: Tensor, reach: float) -> Tensor:
    """As `integrate`, with each gradient's error weighted by `trust` (across, then down).

    These are a few steps of conjugate gradients, preconditioned by the exact solution for the mean weights.
    """
    (rows, row_weights), (columns, column_weights) = (_cosines(trust, axis) for axis in (2, 3))
    trust_across, trust_down = trust[:, :1, :, :-1], trust[:, 1:, :-1]
    mean_across, mean_down = trust.mean((2, 3), keepdim=True).chunk(2, 1)
    screening = (mean_across + mean_down) / (2 * reach**2)
    inverse = 1 / (mean_down * row_weights + mean_across * column_weights.T + screening)
    residual = _inflow(trust_across * across[..., :-1], trust_down * down[:, :, :-1])
    fit: Tensor | None = None
    field = direction = None
    for iteration in range(_ITERATIONS):
        guess = rows.T @ (inverse * (rows @ residual @ columns.T)) @ columns
        last_fit, fit = fit, _dot(residual, guess)
        direction = guess if direction is None or last_fit is None else guess + fit / last_fit * direction
        steps = direction[..., 1:] - direction[..., :-1], direction[:, :, 1:] - direction[:, :, :-1]
        effect = _inflow(trust_across * steps[0], trust_down * steps[1]) + screening * direction
        length = fit / _dot(direction, effect)
        field = length * direction if field is None else field + length * direction
        if iteration + 1 < _ITERATIONS:
            residual = residual - length * effect
    assert field is not None
    return _standardised(field)


def _inflow(across: Tensor, down: Tensor) -> Tensor:
    """The transpose of forward differences."""
    across, down = pad(across, (1, 1)), pad(down, (0, 0, 1, 1))
    return across[..., :-1] - across[..., 1:] + down[:, :, :-1] - down[:, :, 1:]


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((2, 3), keepdim=True) + 1e-8


def _standardised(fields: Tensor) -> Tensor:
    return fields / (fields.square().mean((2, 3), keepdim=True) + 0.05).sqrt()


def _cosines(image: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The orthonormal cosine basis of an axis by rows, and the squared norms of their forward differences."""
    index = torch.arange(image.shape[axis], device=image.device).float()
    frequency = (index * math.pi / (index[-1] + 1))[:, None]
    norm = ((1 + frequency.sign()) / (index[-1] + 1)).sqrt()
    return norm * torch.cos(frequency * (index + 0.5)), 2 - 2 * torch.cos(frequency)
