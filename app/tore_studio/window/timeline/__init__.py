"""Time, under the panels."""
