"""What training minimises: the two scores, steadiness over time, and a direct lesson for the gradients."""

import torch
from torch import Tensor
from torch.nn import functional

from tore_training.reconstruct.events.pairs import Batch
from tore_training.reconstruct.loss import equalise, gradient_loss, ssim


def losses(image: Tensor, gradients: Tensor, fields: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The `loss`, and the measures that it is made of."""
    # Equalising would reward guesses at a still camera's background, of which nothing is known.
    scored = torch.lerp(image, equalise(image), batch.moving)
    error = image - batch.target
    earlier, later = error.chunk(2)
    wavering = earlier - later.flip(2, 3)  # the change between two frames that the scene does not have
    mse, similarity = functional.mse_loss(scored, batch.target), ssim(scored, batch.target)
    flicker = wavering.abs().mean()
    loss = (
        6 * error.square().mean()
        + 6 * mse
        + 2 * (1 - similarity)
        + 10 * functional.avg_pool2d(wavering, 8).square().mean()
        + 1.0 * flicker
        + gradient_loss(gradients, fields, batch.log_target * batch.moving)
    )
    return {"loss": loss, "mse": mse, "ssim": similarity, "flicker": flicker}
