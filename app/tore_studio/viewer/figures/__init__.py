"""Panels as figures for print, and as clips."""
