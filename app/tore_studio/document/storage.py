"""Workspace files: small, readable JSON with a version."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from tore_core.atomic import atomic_output
from tore_core.errors import ReadError, WriteError
from tore_studio.document.migrations import VERSION, migrated
from tore_studio.document.workspace import ARRAYS, Input, Workspace, is_file

SUFFIX = ".tore"
_FORMAT = "tore-workspace"
_MOST_BYTES = 1 << 22


def save(workspace: Workspace, path: Path) -> None:
    """Paths are stored relative to the file, so that it can move with them, and whole, so that it can move alone."""
    if any(input.location.startswith(ARRAYS) for input in workspace.inputs):
        raise WriteError("A workspace names its recordings' files, and one here has none: export it, and open that.")
    whole: dict[str, str] = {}

    def relative(location: str) -> str:
        stored = location
        with suppress(ValueError):  # on another drive
            stored = Path(os.path.relpath(location, path.absolute().parent)).as_posix()
        whole[stored] = location
        return stored

    fields = msgspec.to_builtins(_with_paths(workspace, relative))
    stored = {"format": _FORMAT, "version": VERSION, **fields, "paths": whole}
    with atomic_output(path, force=True, inputs=map(Path, whole.values())) as partial:
        partial.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


def load(path: Path) -> Workspace:
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(_MOST_BYTES))
        if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
            raise ValueError("it does not say that it is one")
        if type(version := stored.get("version")) is not int or version < 1:
            raise ValueError(f"its version must be a whole number from 1, not {json.dumps(version)[:40]}")
        if version > VERSION:
            raise ReadError(f"{path.name} was saved by a later TORE Studio: update this one to open it.")
        workspace = msgspec.convert(migrated(stored), Workspace)
        whole = msgspec.convert(stored.get("paths", {}), dict[str, str])
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ReadError(f"{path.name} is not a workspace that can be read ({error}): choose another.") from error

    def found(location: str) -> str:
        beside = os.path.normpath(path.absolute().parent / location)
        return beside if os.path.exists(beside) else whole.get(location, beside)  # noqa: PTH110 - never raises

    return _with_paths(workspace, found)


def _with_paths(workspace: Workspace, change: Callable[[str], str]) -> Workspace:
    def each_of(files: dict[str, str]) -> dict[str, str]:
        return {name: change(path) for name, path in files.items()}

    def changed(input: Input) -> Input:
        filters = tuple(msgspec.structs.replace(each, files=each_of(each.files)) for each in input.filters)
        return replace(input, location=change(input.location) if is_file(input) else input.location, filters=filters)

    return replace(
        workspace,
        inputs=tuple(map(changed, workspace.inputs)),
        models=each_of(workspace.models),
        cameras=workspace.cameras and change(workspace.cameras),
    )
