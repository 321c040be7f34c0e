"""The Qt side of the window."""
