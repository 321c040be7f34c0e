"""The TORE paper's Table 3: reconstruction on the Event Camera Dataset."""

from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.folders import open_recording
from tore_core.errors import ReadError
from tore_core.experiments.report import Progress, Report, mean
from tore_core.tasks.reconstruct.reconstruction import Reconstruction
from tore_core.tasks.reconstruct.scores import SSIM_RADIUS, ssim

# The seconds after its first frame in which each sequence is scored, both ends included.
SEQUENCES = {
    "boxes_6dof": (5, 20),
    "calibration": (5, 20),
    "dynamic_6dof": (5, 20),
    "office_zigzag": (5, 12),
    "poster_6dof": (5, 20),
    "shapes_6dof": (5, 20),
    "slider_depth": (1, 2.5),
}
PUBLISHED = {"TORE": (0.05, 0.55), "E2VID": (0.06, 0.56)}
_MEASURES = "MSE", "SSIM", "equalised MSE", "equalised SSIM"


def find_sequences(data: Path) -> dict[str, Path]:
    """Each is a folder of text, the .zip that it came in, or a bag. `data` may be one of them."""
    places = {name: [data / (name + end) for end in ("/events.txt", ".zip", ".bag")] for name in SEQUENCES}
    found = {name: path for name in SEQUENCES if (path := next(filter(Path.is_file, places[name]), None))}
    if not found and (name := data.resolve().stem) in SEQUENCES:
        return {name: data}
    if not found:
        raise ReadError(f"{data} has none of the sequences {', '.join(SEQUENCES)}: put each in a folder of that name.")
    return found


def compare(image: np.ndarray, frame: np.ndarray) -> tuple[float, float]:
    """MSE and SSIM as the authors' script has them.

    The frame is stretched to run from 0 to 1, and SSIM's window goes on past the edges, whose pixels repeat.
    """
    truth = (frame - frame.min()) / (np.ptp(frame) or 1)
    return float(np.mean((image - truth) ** 2)), ssim(*(np.pad(each, SSIM_RADIUS, "edge") for each in (image, truth)))


def table(data: Path, model: Path | None, notes: list[str], progress: Progress = float) -> Report:
    """With no `model`, the shipped one that uses earlier events alone."""
    found, rows = find_sequences(data), list[dict[str, Any]]()
    if missing := [name for name in SEQUENCES if name not in found]:
        notes.append(f"The published means include sequences that are not here: {', '.join(missing)}.")
    for number, (name, path) in enumerate(found.items()):
        recording = open_recording(path)
        notes += [f"{name}: {note}" for note in recording.notes]
        view, frames, (start, end) = Reconstruction(recording, model), recording.frames, SEQUENCES[name]
        seconds = (frames.t - frames.t[:1]) / 1e6
        if not len(chosen := np.flatnonzero((seconds >= start) & (seconds <= end))):
            raise ReadError(f"{name} has no camera frames from {start} s to {end} s: it needs images.txt and images/.")
        scores = []
        for index in chosen.tolist():
            image = view.at(frames.t[index])
            scores.append((*compare(image, frames.grey(index)), *view.compare(index, image)))
            progress((number + len(scores) / len(chosen)) / len(found))
        means = dict(zip(_MEASURES, np.mean(scores, 0).tolist(), strict=True))
        rows.append({"sequence": name, "frames": len(chosen), **means})
    if view.using != "past":
        notes.append("This model also sees the events after each frame, which the published ones do not.")
    rows.append({"sequence": "mean", **{measure: mean(row[measure] for row in rows) for measure in _MEASURES}})
    rows += [{"sequence": f"published, {name}", "MSE": a, "SSIM": b} for name, (a, b) in PUBLISHED.items()]
    return Report("TORE paper, Table 3: reconstruction on the Event Camera Dataset", rows, 3)
