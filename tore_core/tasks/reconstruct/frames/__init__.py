"""The `frames` source: pictures anchored on the camera's own frames."""
