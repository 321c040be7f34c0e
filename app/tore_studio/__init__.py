"""TORE Studio: the window and the command."""
