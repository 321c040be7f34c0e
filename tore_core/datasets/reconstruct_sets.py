"""Finds the recordings with camera frames that reconstruction is trained or scored on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tore_core.datasets.folders import suitable_recordings
from tore_core.recording.recording import Recording


def framed_recordings(data: Path, notes: list[str], least: int = 1, **options: Any) -> Iterator[Recording]:
    """The recording `data`, or each one in that folder, if it has `least` frames. What is passed over gets a note."""

    def lack(recording: Recording) -> str | None:
        t = recording.frames.t
        count = int(((t > recording.start) & (t <= recording.end)).sum())
        if count == 0 or len(t) < least:
            return f"has {count} camera frames among its events, and {least} are needed"
        return None

    return suitable_recordings(data, notes, f"camera frames (at least {least})", lack, **options)
