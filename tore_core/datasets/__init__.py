"""Folders of recordings: labelled sets and batches."""
