"""The widgets, which show a viewer."""
