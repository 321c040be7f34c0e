"""The recipe of the reconstruction model."""
