"""Where streams come from: one module each, listed in `table`."""
