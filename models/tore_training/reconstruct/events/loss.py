"""What training minimises: the two scores, steadiness, and direct lessons for the gradients and what is known."""

from torch import Tensor
from torch.nn import functional

from tore_training.reconstruct.events.pairs import Batch
from tore_training.reconstruct.loss import equalise, gradient_loss, ssim
from tore_training.reconstruct.network import KNOWN_GAIN


def losses(image: Tensor, gradients: Tensor, fields: Tensor, coarse: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The `loss`, and the measures that it is made of."""
    # Equalising would reward guesses at a still camera's background, of which nothing is known.
    scored, wanted = image.lerp(equalise(image), batch.moving), batch.target.lerp(batch.equalised, batch.moving)
    error = image - batch.target
    earlier, later = error.chunk(2)
    wavering = earlier - later.flip(2, 3)  # the change between two frames that the scene does not have
    mse, similarity = functional.mse_loss(scored, wanted), ssim(scored, wanted)
    flicker = wavering.abs().mean()
    known = KNOWN_GAIN * coarse[:, 2:].float()
    loss = (
        6 * error.square().mean()
        + 6 * mse
        + 2 * (1 - similarity)
        + 6 * functional.avg_pool2d(wavering, 8).square().mean()
        + 0.7 * flicker
        + 0.5 * functional.binary_cross_entropy_with_logits(known, functional.avg_pool2d(batch.known, 4))
        + gradient_loss(gradients, fields, batch.log_target * (batch.moving > 0))
    )
    return {"loss": loss, "mse": mse, "ssim": similarity, "flicker": flicker}
