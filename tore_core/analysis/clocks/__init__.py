"""Measures the offset between two recordings' clocks."""
