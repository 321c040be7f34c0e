"""Dialogs. None blocks."""
