"""Layouts as tabs, and their fit to the sensor."""
