"""Optical flow, motion compensation and the ruler."""
