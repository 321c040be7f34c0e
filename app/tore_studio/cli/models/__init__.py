"""The commands that take any model."""
