"""What other packages add to a table through an entry point."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

from tore_core.errors import ParameterError
from tore_core.parameters import Parameter

Entry = TypeVar("Entry")


class LazyTable(Mapping[str, Entry]):
    """Makes each entry when it is first asked for, so that a command imports only those that it uses."""

    def __init__(self, makers: Mapping[str, Callable[[], Entry]]) -> None:
        self._makers = makers
        self._made: dict[str, Entry] = {}

    def __getitem__(self, name: str) -> Entry:
        return self._made[name] if name in self._made else self._made.setdefault(name, self._makers[name]())

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def imported(package: str, where: str) -> Any:
    """What `module.Name` stands for in a package."""
    module, _, name = where.rpartition(".")
    return getattr(import_module(f"{package}.{module}"), name)


class PluginTable(Mapping[str, Entry]):
    """The built-in entries, then those of other packages, which are imported only once they are listed or asked for.

    `accept` turns what an entry point names into an entry, or raises with the reason why it cannot.
    """

    def __init__(self, noun: str, built_in: Mapping[str, Entry], accept: Callable[[Any], Entry]) -> None:
        self.noun, self.built_in, self._accept = noun, built_in, accept

    @property
    def notes(self) -> list[str]:
        """Why any plugin was left out."""
        return self._loaded[1]

    def find(self, name: str) -> Entry:
        if isinstance(name, str) and name in self.built_in:
            return self.built_in[name]
        key = str(name).strip().lower().replace("-", "_")
        if key not in self:
            refusal = f"There is no {self.noun} {name!r}: choose from {', '.join(self)}."
            raise ParameterError(" ".join([refusal, *self.notes]))
        return self[key]

    def __getitem__(self, name: str) -> Entry:
        return self.built_in[name] if name in self.built_in else self._loaded[0][name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self._loaded[0]])

    def __len__(self) -> int:
        return len(self.built_in) + len(self._loaded[0])

    @cached_property
    def _loaded(self) -> tuple[dict[str, Entry], list[str]]:
        from importlib.metadata import entry_points

        plugins: dict[str, Entry] = {}
        notes = []
        for point in sorted(entry_points(group=f"tore_studio.{self.noun}s"), key=lambda point: point.name):
            try:
                entry: Any = self._accept(point.load())
                if entry.name in self.built_in or entry.name in plugins:
                    raise ValueError(f"the name {entry.name} is taken")
                plugins[entry.name] = entry
            except (Exception, SystemExit) as error:  # another package's code can fail in any way
                notes.append(f"The plugin {point.name} ({point.value}) was left out: {reason(error)}.")
        return plugins, notes


def check_declared(kind: Any, base: type) -> None:
    """What every kind of plugin must have."""
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise TypeError(f"it is not a subclass of tore_core.{base.__name__}")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", getattr(kind, "name", "")):
        raise ValueError("it needs a name of lower-case letters, digits and underscores")
    if not all(isinstance(parameter, Parameter) for parameter in getattr(kind, "parameters")):  # noqa: B009
        raise TypeError("its parameters must come from tore_core.parameters")


def describe(kind: Any) -> None:
    """Give a class that declares a name the `title` and `help` that it lacks: the name in words, and its docstring."""
    declared = vars(kind)
    if "name" in declared and "title" not in declared:
        kind.title = str(kind.name).replace("_", " ").capitalize()
    if "name" in declared and "help" not in declared:
        kind.help = (kind.__doc__ or "").strip().partition("\n")[0]


def reason(error: BaseException) -> str:
    """On one line, to end a sentence."""
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__
