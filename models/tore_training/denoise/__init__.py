"""The recipe of the denoising networks."""
