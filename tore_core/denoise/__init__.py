"""Scores that tell signal from noise, and recordings without the noise."""
