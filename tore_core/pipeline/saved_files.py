"""Small, readable JSON files that have a version and name other files: workspaces, and chains of filters."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tore_core.atomic import atomic_output
from tore_core.errors import ReadError, WriteError

Value = TypeVar("Value")
ChangePath = Callable[[str], str]

_MOST_BYTES = 1 << 22


@dataclass(frozen=True)
class SavedFile:
    """Paths are stored relative to the file, so that it can move with them, and whole, so that it can move alone."""

    format: str
    version: int
    noun: str

    def save(self, path: Path, fields: Callable[[ChangePath], Any], force: bool) -> None:
        """`fields` gives what to store, with each of its paths changed by the function that it gets."""
        whole: dict[str, str] = {}

        def relative(location: str) -> str:
            stored = location
            with suppress(ValueError):  # on another drive
                stored = Path(os.path.relpath(location, path.absolute().parent)).as_posix()
            whole[stored] = location
            return stored

        stored = {"format": self.format, "version": self.version, **msgspec.to_builtins(fields(relative))}
        if len(text := json.dumps(stored | {"paths": whole}, indent=1) + "\n") > _MOST_BYTES:
            raise WriteError(f"This {self.noun} is too large to save: put its long lists of pixels in files.")
        with atomic_output(path, force, map(Path, whole.values())) as partial:
            partial.write_text(text, encoding="utf-8")

    def load(self, path: Path, convert: Callable[[dict[str, Any], ChangePath], Value]) -> Value:
        """`convert` gets the stored fields, and a function that finds each of their paths."""

        def found(location: str) -> str:
            beside = os.path.normpath(path.absolute().parent / location)
            return beside if os.path.exists(beside) else whole.get(location, beside)  # noqa: PTH110 - never raises

        try:
            with path.open("rb") as file:
                stored = json.loads(file.read(_MOST_BYTES))
            if not isinstance(stored, dict) or stored.get("format") != self.format:
                raise ValueError("it does not say that it is one")
            if type(version := stored.get("version")) is not int or version < 1:
                raise ValueError(f"its version must be a whole number from 1, not {json.dumps(version)[:40]}")
            if version > self.version:
                raise ReadError(f"{path.name} was saved by a later TORE Studio: update this one to open it.")
            whole = msgspec.convert(stored.get("paths", {}), dict[str, str])
            return convert(stored, found)
        except OSError as error:
            raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise ReadError(f"{path.name} is not a {self.noun} that can be read ({error}): choose another.") from error
