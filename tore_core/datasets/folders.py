"""Goes through the recordings of a folder that a model is trained or scored on."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tore_core.errors import ReadError
from tore_core.formats.registry import locate
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, FilterSpec, SourceSpec
from tore_core.recording.recording import Recording


def open_recording(path: Path, filters: tuple[FilterSpec, ...] = (), **options: Any) -> Recording:
    """With what `shared_options` gives for it."""
    return Evaluator().node(EventsSpec(SourceSpec(str(path), options), filters))


def suitable_recordings(
    data: Path, notes: list[str], wanted: str, lack: Callable[[Recording], str | None], **options: Any
) -> Iterator[Recording]:
    """The recording `data`, or each one in that folder. Those that `lack` something, or cannot be read, get a note.

    `lack` ends a sentence that begins with the file's name, and `wanted` one that begins "a recording with".
    """
    from tore_core.datasets.settling import shared_options

    try:
        paths, single = [locate(data)], True
    except ReadError:
        if not data.is_dir():
            raise
        paths, single = sorted(path for path in data.iterdir() if not path.name.startswith(".")), False
    found, reading = False, shared_options(paths, notes, **options)
    for path in paths:
        try:
            recording = open_recording(path, **reading[path])
            if reason := lack(recording):
                raise ReadError(f"{path.name} {reason}.")
        except ReadError as error:
            if single:
                raise
            notes.append(f"Left out: {error}")
            continue
        found = True
        notes += [f"{path.name}: {note}" for note in recording.notes]
        yield recording
    if not found:
        nested = any(path.is_dir() for path in paths)
        remedy = "the folders inside it are not searched, so name one of those" if nested else "choose another folder"
        raise ReadError(f"{data} holds no recording with {wanted}: {remedy}.")
