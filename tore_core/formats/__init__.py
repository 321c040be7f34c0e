"""Reading and writing recordings: one module per format, listed in `registry`."""
