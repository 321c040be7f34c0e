"""Facts about a recording: one pixel, one region, or its health as a whole."""
