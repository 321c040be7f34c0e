"""Work done away from the UI thread."""
