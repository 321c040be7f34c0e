"""Finds the recordings with camera frames that reconstruction is trained or scored on."""

from collections.abc import Iterator
from pathlib import Path

from tore_core.errors import ReadError
from tore_core.recording.recording import Recording

SKIPPED_FRAMES = 3  # left out of a score, as the history is still filling


def framed_recordings(data: Path, notes: list[str], least: int = 1) -> Iterator[Recording]:
    """The recording `data`, or each one in that folder, if it has `least` frames. What is passed over gets a note."""
    from tore_core.formats.opening import open as open_recording
    from tore_core.formats.registry import locate

    try:
        paths, single = [locate(data)], True
    except ReadError:
        if not data.is_dir():
            raise
        paths, single = sorted(path for path in data.iterdir() if not path.name.startswith(".")), False
    found = False
    for path in paths:
        try:
            recording = open_recording(path)
            t = recording.frames.t
            if (count := int(((t > recording.start) & (t <= recording.end)).sum())) == 0 or len(t) < least:
                raise ReadError(f"{path.name} has {count} camera frames among its events, and {least} are needed.")
        except ReadError as error:
            if single:
                raise
            notes.append(f"Left out: {error}")
            continue
        found = True
        notes += [f"{path.name}: {note}" for note in recording.notes]
        yield recording
    if not found:
        raise ReadError(f"{data} holds no recording with camera frames (at least {least}): choose another folder.")
