"""Finds the recordings that a denoiser is trained or scored on: labelled ones, and those that a mask can label."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tore_core.analysis.probability.mask import EventProbability
from tore_core.datasets.batch_plan import is_collection
from tore_core.datasets.class_sets import recordings_in
from tore_core.datasets.folders import open_recording, suitable_recordings
from tore_core.errors import ParameterError, ReadError
from tore_core.formats.calibration.matlab import DVSNOISE20_FILES
from tore_core.recording.recording import Recording

TEST_SCENES = ("benches", "bigChecker", "labFast")  # of DVSNOISE20
_NO_LENS = "With no calibration, a wide lens is assumed: give one with --calibration."


def labelled_recordings(data: Path, notes: list[str], **options: Any) -> Iterator[Recording]:
    """The recording `data`, or each one in that folder, if it has labels. What is passed over gets a note."""
    return suitable_recordings(data, notes, "a `label` column", _lack, **options)


def _lack(recording: Recording) -> str | None:
    return "has no labels: add a `label` column, 1 for signal and 0 for noise" if recording.labels is None else None


def rotations_in(data: Path) -> list[Path]:
    """DVSNOISE20 comes both as .aedat4 and as .mat files, of which one is enough."""
    files = sorted(recordings_in(data)) if is_collection(data) else [data]
    unwanted = {"calib.txt", *DVSNOISE20_FILES, *(f"{file.stem}.mat" for file in files if file.suffix == ".aedat4")}
    return [file for file in files if file.name not in unwanted]


def scene_to_test(path: Path) -> str | None:
    """DVSNOISE20 names a recording after its scene and its time, as in `stairs-2019_10_10_12_58_54`."""
    letters = re.match("[a-z]*", path.stem.lower())
    return next((scene for scene in TEST_SCENES if letters and letters[0] == scene.lower()), None)


def masks_of(
    files: Iterable[Path], notes: list[str], values: Mapping[str, Any], **options: Any
) -> Iterator[tuple[Path, EventProbability]]:
    """One at a time, as the recordings are large. `values` are the masks', and `options` are for reading."""
    values, failures, found = EventProbability.check(values), [], False
    for file in files:
        try:
            mask = EventProbability(open_recording(file, **options), **values)
            doubts = mask.doubts
        except (ParameterError, ReadError) as error:
            failures.append(error)
            notes.append(f"Left out: {error}")
            continue
        notes += [f"{file.name}: {doubt}" for doubt in doubts.values()]
        if not mask.calibrated and _NO_LENS not in notes:
            notes.append(_NO_LENS)
        found = True
        yield file, mask
    if not found:
        raise failures[0] if failures else ReadError("There are no recordings to label: choose another folder.")
