"""Workspace files: small, readable JSON with a version."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from tore_core.errors import ReadError, WriteError
from tore_core.pipeline.saved_files import SavedFile
from tore_studio.document import arrange
from tore_studio.document.migrations import VERSION, migrated
from tore_studio.document.workspace import ARRAYS, SHIPPED, Chain, Input, Panel, Workspace, is_file

SUFFIX = ".tore"
_FILE = SavedFile("tore-workspace", VERSION, "workspace")


def save(workspace: Workspace, path: Path) -> None:
    if any(input.location.startswith(ARRAYS) for input in workspace.inputs):
        raise WriteError("A workspace names its recordings' files, and one here has none: export it, and open that.")
    _FILE.save(path, lambda relative: _with_paths(workspace, relative), force=True)


def load(path: Path) -> Workspace:
    return _FILE.load(path, lambda stored, found: _with_paths(msgspec.convert(migrated(stored), Workspace), found))


def as_text(workspace: Workspace) -> str:
    """For a command line: its paths stay whole."""
    return msgspec.json.encode(workspace).decode()


def from_text(text: str) -> Workspace:
    try:
        return msgspec.json.decode(text, type=Workspace)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise ReadError(f"That is not a workspace that can be read ({error}): copy the command again.") from error


def _with_paths(workspace: Workspace, change: Callable[[str], str]) -> Workspace:
    def each_of(files: dict[str, str]) -> dict[str, str]:
        return {name: change(path) for name, path in files.items()}

    def chain(filters: Chain) -> Chain:
        return tuple(each.with_paths(change) for each in filters)

    def changed(input: Input) -> Input:
        location = change(input.location) if is_file(input) else input.location
        return replace(input, location=location, filters=chain(input.filters))

    def panel(each: Panel) -> Panel:
        model = each.values.get("model")
        own = {"model": change(model)} if model and isinstance(model, str) and not model.startswith(SHIPPED) else {}
        return replace(each, filters=each.filters and chain(each.filters), values=each.values | own)

    return replace(
        arrange.change_all(workspace, panel),
        inputs=tuple(map(changed, workspace.inputs)),
        models=each_of(workspace.models),
        cameras=workspace.cameras and change(workspace.cameras),
    )
