"""The tabs beside the panels."""
