"""Icons, the style sheet and shaders."""
