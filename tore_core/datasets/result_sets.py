"""Recordings with true maps, flow, masks, keypoints or boxes, and a model's scores on them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tore_core.datasets.batch_plan import is_collection
from tore_core.datasets.class_sets import recordings_in
from tore_core.datasets.folders import open_recording
from tore_core.datasets.settling import name_within, shared_options
from tore_core.errors import ParameterError, ReadError
from tore_core.inference.graph import format_shape
from tore_core.inference.joint_files import joints_beside, read_joints
from tore_core.inference.runner import Model
from tore_core.labels.geometry import placement_of
from tore_core.labels.labels import Labels
from tore_core.labels.published.finding import is_recording
from tore_core.tasks.custom import scores
from tore_core.tasks.table import TASKS

Truths = list[tuple[int, Any]]
_ENDINGS = {"map": ".map.npz", "flow": ".flow.npz", "segment": ".mask.npz"}
_LEAST_CONFIDENCE = 0.001  # average precision is taken over all of a detector's boxes
_LATE = 1_000_000  # µs that labels may run past a recording's ends


def score_model(data: Path, model: Model, notes: list[str], **options: Any) -> dict[str, Any]:
    """Pooled over the recording `data`, or all with labels in that folder. `options` are for reading."""
    task = model.card.task
    read, measure, wanted = _KINDS[task]
    files, used = [data], list[str]()
    if is_collection(data):
        files = [each for each in recordings_in(data) if is_recording(each)]
        files = [each for each in files if not each.name.endswith(tuple(_ENDINGS.values()))]
    reading = shared_options(files, notes, **options)

    def pairs() -> Iterator[tuple[Any, Any]]:
        for file in files:
            recording = open_recording(file, **reading[file])
            view = TASKS[task].load()(recording, model, **{"confidence": _LEAST_CONFIDENCE} if task == "detect" else {})
            if truths := read(file, view):
                first, last = truths[0][0], truths[-1][0]
                if last < recording.start or first > recording.end + _LATE:
                    raise ReadError(
                        f"The labels of {file.name} run from {first} to {last} µs, but its events from "
                        f"{recording.start} to {recording.end}: give times on the recording's own clock."
                    )
                used.append(name_within(data, recording))
            yield from ((view.result(t), truth) for t, truth in truths if t <= recording.end + _LATE)

    found = measure(pairs())
    if not used:
        raise ReadError(f"{data} has no recording with labels for this model: {wanted}.")
    if len(used) < len(files):
        notes.append(f"Files left out for having no labels: {len(files) - len(used):,}.")
    return {"recordings": len(used)} | found


def _arrays(file: Path, view: Any) -> Truths:
    path = file.parent / (file.stem + _ENDINGS[view.task])
    if not path.is_file():
        return []
    if placement_of(view.recording).from_sensor:
        raise ParameterError(f"{path.name} cannot follow filters that move pixels: leave those out.")
    try:
        with np.load(path) as stored:
            t, data = stored["t"].astype(np.int64).ravel(), stored["data"]
    except (OSError, ValueError, KeyError, EOFError, BadZipFile, TypeError) as error:
        raise ReadError(f"{path.name} cannot be read: expected the arrays t and data.") from error
    shape = len(t), *(2,) * (view.task == "flow"), view.recording.height, view.recording.width
    if view.task == "flow" and data.shape != shape and data.shape[-1:] == (2,) and data.ndim == 4:
        data = np.moveaxis(data, -1, 1)
    if data.shape != shape or data.dtype.kind not in "fiub":
        raise ReadError(
            f"{path.name} has the wrong data: expected {format_shape(shape)}, found {format_shape(data.shape)}."
        )
    return [(int(t[index]), data[index]) for index in t.argsort()]


def _joints(file: Path, view: Any) -> Truths:
    if (path := joints_beside(file)) is None:
        return []
    track, route = read_joints(path, view.labels), placement_of(view.recording).from_sensor
    return [(int(t), route.points(joints[:, :2])) for t, joints in zip(track.t, track.joints, strict=True)]


def _boxes(file: Path, view: Any) -> Truths:
    labels = Labels(view.recording)
    if labels.published.error:
        raise labels.published.error
    if len(labels.times) and not {*labels.classes} & {*view.labels}:
        theirs, own = ", ".join(labels.classes[:8]), ", ".join(view.labels[:8])
        raise ReadError(f"The boxes of {file.name} are of {theirs}, but the card's labels are {own}: name them alike.")
    return [(t, labels.boxes(t)) for t in labels.times.tolist()]


def _beside(ending: str) -> str:
    return f"put NAME{ending} beside each recording NAME"


_KINDS: dict[str, tuple[Callable[[Path, Any], Truths], Callable[[Any], scores.Scores], str]] = {
    "map": (_arrays, scores.map_scores, _beside(_ENDINGS["map"])),
    "flow": (_arrays, scores.flow_scores, _beside(_ENDINGS["flow"])),
    "segment": (_arrays, scores.mask_scores, _beside(_ENDINGS["segment"])),
    "keypoints": (_joints, scores.keypoint_scores, _beside(".joints.csv")),
    "detect": (_boxes, scores.box_scores, "draw boxes in the window, or put a data set's own beside each"),
}
