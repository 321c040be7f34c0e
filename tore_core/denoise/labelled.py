"""Finds the labelled recordings that a denoiser is trained or scored on."""

from collections.abc import Iterator
from pathlib import Path

from tore_core.errors import ReadError
from tore_core.formats.opening import open as open_recording
from tore_core.recording.recording import Recording


def labelled_recordings(data: Path, notes: list[str]) -> Iterator[Recording]:
    """The recording `data`, or each one in that folder, if it has labels. What is passed over gets a note."""
    paths = sorted(path for path in data.iterdir() if not path.name.startswith(".")) if data.is_dir() else [data]
    found = False
    for path in paths:
        try:
            recording = open_recording(path)
            if recording.labels is None:
                raise ReadError(f"{path.name} has no labels: add a `label` column, 1 for signal and 0 for noise.")
        except ReadError as error:
            if path == data:
                raise
            notes.append(f"Left out: {error}")
            continue
        found = True
        notes += [f"{path.name}: {note}" for note in recording.notes]
        yield recording
    if not found:
        raise ReadError(f"{data} holds no recording with a `label` column: choose another folder.")
