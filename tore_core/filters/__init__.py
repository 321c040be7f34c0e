"""Recordings made from other recordings: one module each, listed in `table`."""
