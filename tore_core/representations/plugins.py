"""Representations that other packages add through an entry point."""

import re
from collections.abc import Container
from typing import Any

from tore_core.parameters import Parameter
from tore_core.representations.base import Representation

GROUP = "tore_studio.representations"


def load_plugins(taken: Container[str]) -> tuple[dict[str, type[Representation]], list[str]]:
    """The usable plugins by name, and a note for each of the others."""
    from importlib.metadata import entry_points

    plugins: dict[str, type[Representation]] = {}
    notes = []
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            kind = _checked(entry.load())
            if kind.name in taken or kind.name in plugins:
                raise ValueError(f"the name {kind.name} is taken")
            plugins[kind.name] = kind
        except (Exception, SystemExit) as error:  # another package's code can fail in any way
            reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            notes.append(f"The plugin {entry.name} ({entry.value}) was left out: {reason}.")
    return plugins, notes


def _checked(kind: Any) -> type[Representation]:
    if not (isinstance(kind, type) and issubclass(kind, Representation)):
        raise TypeError("it is not a subclass of tore_core.Representation")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", getattr(kind, "name", "")):
        raise ValueError("it needs a name of lower-case letters, digits and underscores")
    if not all(isinstance(parameter, Parameter) for parameter in kind.parameters):
        raise TypeError("its parameters must come from tore_core.parameters")
    if kind.shape is Representation.shape:
        raise TypeError("it declares no shape")
    kind.check({parameter.name: parameter.default for parameter in kind.parameters})
    return kind
