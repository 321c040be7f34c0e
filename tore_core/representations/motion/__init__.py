"""Optical flow, and events moved along it."""
