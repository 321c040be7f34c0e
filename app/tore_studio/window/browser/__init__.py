"""The widgets that show a data set beside the panels."""
