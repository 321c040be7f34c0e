"""What scripts and notebooks call: `view` and `figure`."""

from tore_studio.scripting.environment import environment_kept

with environment_kept():
    import PySide6.QtCore  # noqa: F401
