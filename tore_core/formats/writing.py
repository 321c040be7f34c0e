"""Writing a recording in the format that the file's extension names."""

import os
from collections.abc import Callable
from pathlib import Path

from tore_core.atomic import atomic_output
from tore_core.errors import ParameterError, WriteError
from tore_core.formats.registry import FORMATS, Format
from tore_core.formats.selection import Export, Rectangle
from tore_core.recording.recording import Recording

WRITABLE = {extension: format for format in FORMATS for extension in format.writes}
_LEAST_EVENT_BYTES = {".csv": len("0,0,0,0\n"), ".raw": 2}


def format_for(path: Path) -> Format:
    if path.suffix.lower() not in WRITABLE:
        raise WriteError(f"A recording cannot be written as {path.name}: end the name in {', '.join(WRITABLE)}.")
    return WRITABLE[path.suffix.lower()]


def write(
    recording: Recording,
    path: str | os.PathLike,
    *,
    start: int | None = None,
    end: int | None = None,
    crop: Rectangle | None = None,
    history: int = 0,
    force: bool = False,
    progress: Callable[[float], object] | None = None,
) -> list[str]:
    """Write `[start - history, end)`, whole or not at all. Returns notes on what the format cannot hold.

    `crop` is (left, top, width, height). `progress` is given the fraction done, and may raise to cancel.
    """
    path = Path(path)
    format = format_for(path)
    if history < 0:
        raise ParameterError("The history to keep cannot be negative.")
    export = Export(recording, None if start is None else start - history, end, crop, progress)
    with atomic_output(path, force, [recording.source.path]) as partial:
        if path.suffix.lower() != ".aedat4":  # which is compressed
            export.check_room(partial, _LEAST_EVENT_BYTES.get(path.suffix.lower()))
        format.writing_module.write(export, partial)
    return export.notes + ["No event is left to write, so the file holds none."] * (not export.written)
