"""Replays recordings as streams."""
