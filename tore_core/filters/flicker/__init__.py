"""Finding the period of a flickering light, and removing its events."""
