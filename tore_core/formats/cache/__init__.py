"""Large recordings, decoded once and then mapped from disk."""
