"""Labelling, with no widgets: what is selected, each edit with its undo, and the export."""
