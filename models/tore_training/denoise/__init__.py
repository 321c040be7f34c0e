"""The recipe of the two denoising networks."""
