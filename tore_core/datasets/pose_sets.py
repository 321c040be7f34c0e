"""Recordings with their true joints."""

from pathlib import Path
from typing import Any

from tore_core.datasets.batch_plan import is_collection
from tore_core.datasets.class_sets import recordings_in
from tore_core.datasets.folders import open_recording
from tore_core.datasets.settling import shared_options
from tore_core.errors import ReadError
from tore_core.inference.joint_files import JointTrack, is_joint_file, joints_beside, read_joints
from tore_core.recording.recording import Recording

_LATE = 1_000_000  # µs that labels may run past a recording's ends


def labelled_recordings(data: Path, notes: list[str], **options: Any) -> list[tuple[Recording, JointTrack]]:
    """`data` is a recording or a folder of them. `options` are for reading."""
    files = [file for file in recordings_in(data) if not is_joint_file(file)] if is_collection(data) else [data]
    pairs = [(file, labels) for file in files if (labels := joints_beside(file))]
    if not pairs:
        raise ReadError(f"{data} has no recording with true joints: put NAME.joints.csv beside each recording NAME.")
    if len(pairs) < len(files):
        notes.append(f"Files left out for having no NAME.joints.csv beside them: {len(files) - len(pairs):,}.")
    labelled, reading = [], shared_options((file for file, _ in pairs), notes, **options)
    for file, labels in pairs:
        recording, track = open_recording(file, **reading[file]), read_joints(labels)
        if len(track.t) and (track.t[0] < recording.start - _LATE or track.t[-1] > recording.end + _LATE):
            raise ReadError(
                f"{labels.name} runs from {track.t[0]} to {track.t[-1]} µs, but {file.name} from {recording.start} "
                f"to {recording.end}: give t_us on the recording's own clock."
            )
        labelled.append((recording, track))
    return labelled
