"""The TORE paper's Tables 5 and 6: the error of 2D and of 3D joints on DHP19."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.dhp19 import SIZE, Capture, captures, find_takes, read_matrices
from tore_core.experiments.report import Progress, Report, mean
from tore_core.inference.cameras import project
from tore_core.tasks.pose.pose2d import Pose
from tore_core.tasks.pose.pose3d import Pose3d
from tore_core.tasks.pose.scores import ROOM_CENTRE, held, mean_distance

Models = Mapping[int, Path | None]  # for each camera's channel; None is the shipped one
THRESHOLDS = 0, 0.1, 0.2, 0.3, 0.4, 0.5
PUBLISHED_2D = {"TORE": {2: 5.07, 3: 5.80}, "count frames": {2: 7.18, 3: 6.87}}
PUBLISHED_3D = {"TORE": 58.4, "count frames": 94.8}
_TEST_TAKES = 5 * 33


def table_2d(data: Path, models: Models, rate: float, notes: list[str], progress: Progress = float) -> Report:
    """The mean over the recordings of each one's mean error."""
    matrices, centre = read_matrices(data), (np.array(SIZE) - 1) / 2
    errors = {(threshold, channel): list[float | None]() for threshold in THRESHOLDS for channel in models}
    nobody = {channel: list[bool]() for channel in models}
    for capture in _tested(data, models, notes, progress):
        times, points = capture.moments(rate)
        for (channel, model), view in zip(models.items(), capture.views, strict=True):
            pose, true = Pose(view, model), project(matrices[channel], points)
            tracks = np.array([pose.seen(t) for t in times.tolist()])
            nobody[channel] += np.isnan(tracks[:, 0, 0]).tolist()
            for threshold in THRESHOLDS:
                errors[threshold, channel].append(mean_distance(held(tracks, threshold, centre), true))
    rows: list[dict[str, Any]] = [
        {"threshold": f"{threshold:g}", **{f"camera {n}": mean(errors[threshold, n]) for n in models}}
        for threshold in THRESHOLDS
    ]
    rows.append({"threshold": "frames", **{f"camera {n}": len(each) for n, each in nobody.items()}})
    rows.append({"threshold": "with nobody found", **{f"camera {n}": sum(each) for n, each in nobody.items()}})
    for name, figures in PUBLISHED_2D.items():
        rows.append({"threshold": f"published, {name}", **{f"camera {n}": figures.get(n) for n in models}})
    return Report("TORE paper, Table 5: mean 2D error on DHP19, in pixels", rows, 2)


def table_3d(
    data: Path, models: Models, lifter: Path | None, rate: float, notes: list[str], progress: Progress = float
) -> Report:
    """A cell is one recording's mean error, and the means are over those."""
    cameras, offsets = read_matrices(data)[list(models)], [0] * len(models)
    errors: dict[str, dict[tuple[str, str], float | None]] = {"lifter": {}, "triangulation": {}}
    nobody: dict[str, list[bool]] = {}
    for capture in _tested(data, models, notes, progress):
        take, (times, points) = capture.take, capture.moments(rate)
        poses = [Pose(view, model) for view, model in zip(capture.views, models.values(), strict=True)]
        spaces = {method: Pose3d(poses, cameras, offsets, lifter, method) for method in errors}
        found = np.array([[space.at(t) for space in spaces.values()] for t in times.tolist()]).swapaxes(0, 1)
        for method, tracks in zip(errors, found, strict=True):
            cell = f"session {take.session}, movement {take.movement}", f"S{take.subject}"
            errors[method][cell] = mean_distance(held(tracks, 0, ROOM_CENTRE), points)
        nobody.setdefault(f"S{take.subject}", []).extend(np.isnan(found[0, :, 0, 0]).tolist())

    def row(name: str, method: str, movement: str | None = None) -> dict[str, Any]:
        cells = [(who, error) for (what, who), error in errors[method].items() if movement in (None, what)]
        by_subject = {subject: mean(error for who, error in cells if who == subject) for subject in nobody}
        return {"movement": name, **by_subject, "all": mean(error for _, error in cells)}

    rows = [row(name, "lifter", name) for name in sorted({movement for movement, _ in errors["lifter"]})]
    rows += [row("mean", "lifter"), row("mean by triangulation", "triangulation")]
    for name, count in ("frames", len), ("with nobody found", sum):
        counts = {subject: count(each) for subject, each in nobody.items()}
        rows.append({"movement": name, **counts, "all": sum(counts.values())})
    rows += [{"movement": f"published, {name}", "all": figure} for name, figure in PUBLISHED_3D.items()]
    return Report("TORE paper, Table 6: mean 3D error on DHP19, in millimetres", rows, 1)


def _tested(data: Path, models: Models, notes: list[str], progress: Progress) -> Iterator[Capture]:
    takes = find_takes(data, testing=True)
    if len(takes) < _TEST_TAKES:
        notes.append(f"Five subjects and 33 movements make {_TEST_TAKES} recordings, of which {len(takes)} are here.")
    for capture in captures(takes, list(models), notes):
        yield capture
        progress((takes.index(capture.take) + 1) / len(takes))
