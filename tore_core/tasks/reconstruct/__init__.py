"""Intensity images from events."""
