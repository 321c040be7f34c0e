"""Gives a recording the pictures of a separate camera as its frames."""
