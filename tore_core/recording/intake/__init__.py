"""The checks and repairs that events pass on their way into a recording."""
