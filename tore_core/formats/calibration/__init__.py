"""Calibration files, and which of their cameras took a recording."""
