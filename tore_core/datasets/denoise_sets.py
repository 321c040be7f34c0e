"""Finds the labelled recordings that a denoiser is trained or scored on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tore_core.datasets.folders import suitable_recordings
from tore_core.recording.recording import Recording


def labelled_recordings(data: Path, notes: list[str], **options: Any) -> Iterator[Recording]:
    """The recording `data`, or each one in that folder, if it has labels. What is passed over gets a note."""
    return suitable_recordings(data, notes, "a `label` column", _lack, **options)


def _lack(recording: Recording) -> str | None:
    return "has no labels: add a `label` column, 1 for signal and 0 for noise" if recording.labels is None else None
