"""Follows the files of users' models, and edits their cards."""
