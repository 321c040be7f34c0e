"""Scores each event as signal or noise."""
