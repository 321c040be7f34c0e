"""Imports Qt for a command that draws."""

import builtins
from importlib import import_module


def import_qt() -> None:
    """Without PySide's import hook, which reads the source of every later module and so slows the start by a fifth.

    The hook serves only `from __feature__ import`, which nothing here uses.
    """
    usual = builtins.__import__
    import_module("PySide6.QtCore")
    builtins.__import__ = usual
