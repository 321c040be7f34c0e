"""Recordings with their true joints."""

from pathlib import Path
from typing import Any

from tore_core.datasets.batch_plan import is_collection
from tore_core.datasets.class_sets import recordings_in
from tore_core.datasets.folders import open_recording
from tore_core.datasets.settling import shared_options
from tore_core.errors import ReadError
from tore_core.inference.joint_files import JointTrack, is_joint_file, joints_beside, read_joints
from tore_core.labels.collection import Collection
from tore_core.labels.geometry import placement_of
from tore_core.labels.places import folders_for
from tore_core.labels.storage import saved_among
from tore_core.recording.recording import Recording

_LATE = 1_000_000  # µs that labels may run past a recording's ends


def labelled_recordings(
    data: Path, notes: list[str], labels: Path | None = None, **options: Any
) -> list[tuple[Recording, JointTrack]]:
    """`data` is a recording or a folder of them. `labels` is a folder of labels, and `options` are for reading."""
    files = [file for file in recordings_in(data) if not is_joint_file(file)] if is_collection(data) else [data]
    saved = saved_among(files, folders_for(labels))
    corrected = {file: Collection(saved[file].labels if file in saved else {}) for file in files}
    pairs = [(file, table) for file in files if (table := joints_beside(file)) or corrected[file].poses]
    if not pairs:
        raise ReadError(f"{data} has no recording with true joints: put NAME.joints.csv beside each recording NAME.")
    if len(pairs) < len(files):
        notes.append(f"Files left out for having no NAME.joints.csv beside them: {len(files) - len(pairs):,}.")
    labelled, reading = [], shared_options((file for file, _ in pairs), notes, **options)
    for file, table in pairs:
        recording, track = open_recording(file, **reading[file]), read_joints(table) if table else JointTrack()
        if table and len(track.t) and (track.t[0] < recording.start - _LATE or track.t[-1] > recording.end + _LATE):
            raise ReadError(
                f"{table.name} runs from {track.t[0]} to {track.t[-1]} µs, but {file.name} from {recording.start} "
                f"to {recording.end}: give t_us on the recording's own clock."
            )
        labelled.append((recording, corrected[file].joints(placement_of(recording).from_sensor, track)))
    return labelled
