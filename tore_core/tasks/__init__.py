"""What models do with recordings: one package each, listed in `table`."""
