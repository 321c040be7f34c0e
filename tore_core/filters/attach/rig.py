"""From the event camera's pixels to the frame camera's, by a calibration of both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.calibration.choice import choose, named, title
from tore_core.formats.calibration.files import read_calibrations, usable
from tore_core.formats.footage.opening import Footage
from tore_core.recording.calibration import Calibration, Camera
from tore_core.recording.geometry import Step, steps_of, traced_back, transformed
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Rig:
    """The scene is taken to be a wall that faces the event camera, `depth` metres away or else infinitely far."""

    steps: tuple[Step, ...]  # from the calibrated picture of the events to the one that reaches the filter
    events: Calibration
    frames: Calibration
    seen: Size
    depth: float | None
    rectified: bool
    notes: tuple[str, ...]

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        events, frames = self.events, self.frames
        assert events.pose is not None and frames.pose is not None
        between = frames.pose @ np.linalg.inv(events.pose)
        plane = between[:3, :3] + np.outer(between[:3, 3], (0, 0, 1 / (self.depth or np.inf)))
        ideal = events.undistort(traced_back(self.steps, pixels))
        matrix = frames.matrix
        if self.rectified and frames.rectification:
            matrix = frames.rectification.matrix @ frames.rectification.rotation
        points = transformed(matrix @ plane @ np.linalg.inv(events.matrix), ideal)
        points = points if self.rectified else frames.distort(points)
        return (points + 0.5) * np.divide(self.seen, frames.size or self.seen) - 0.5


def rig_for(recording: Recording, footage: Footage, path: Path, values: Mapping[str, Any]) -> Rig:
    cameras, owner, seen = read_calibrations(path), path.name, footage.pictures.size
    wanted = named(cameras, values["frame_camera"], owner) if values["frame_camera"] else []
    chosen = choose(cameras, recording, owner, values["camera"], wanted if len(wanted) == 1 else ())
    others = [cameras[n] for n in wanted or range(len(cameras)) if n != chosen.number]
    if not others:
        raise ParameterError(f"{owner} has only the event camera: choose a calibration of both, or give points.")
    events = _posed(chosen.camera, owner)
    suiting = _suiting(others, seen, owner, footage.name)
    side = next((part for part in reversed(Path(values["file"]).parts[-3:]) if part in ("left", "right")), "")
    suiting = [each for each in suiting if side and each.side == side] or suiting
    frames = min((_posed(each, owner) for each in suiting), key=lambda each: _distance(events, each))
    notes = [*chosen.notes, *frames.notes]
    if len(suiting) > 1:
        notes.append(f"{footage.name} is taken to be from the nearest camera in {owner}: {title(frames)}.")
    if frames.size not in (None, seen):
        notes.append(f"{footage.name} is taken to be a scaled copy of the picture of {title(frames)}.")
    if not values["depth"] and (apart := _distance(events, frames)) * events.matrix[0, 0] > 1:
        shift = f"{apart * events.matrix[0, 0]:.0f} pixels off at 1 m"
        notes.append(f"The frames agree with the events far away, and are {shift}: give depth= for a near scene.")
    folder = Path(getattr(footage.pictures, "folder", "")).name.lower()
    rectified = values["pictures"] == "rectified" or (not values["pictures"] and folder == "rectified")
    steps = tuple(steps_of(recording)[chosen.stage :])
    return Rig(steps, events, frames, seen, values["depth"], rectified, tuple(notes))


def _suiting(cameras: Sequence[Camera], seen: Size, owner: str, name: str) -> list[Camera]:
    cameras = [each for each in cameras if each.kind != "event"] or cameras
    alike = [each for each in cameras if not each.size or abs(each.size[0] * seen[1] / each.size[1] - seen[0]) <= 2]
    if not alike:
        listing = "; ".join(map(title, cameras[:8]))
        raise ParameterError(
            f"{name} is {seen[0]}×{seen[1]}, which suits no camera in {owner} ({listing}): choose its own."
        )
    return [each for each in alike if each.size == seen] or alike


def _posed(camera: Camera, owner: str) -> Calibration:
    camera = usable(camera, owner)
    if not isinstance(camera, Calibration) or camera.pose is None:
        raise ParameterError(f"{owner} does not say where {camera.name} is: choose a calibration of the whole rig.")
    return camera


def _distance(first: Calibration, second: Calibration) -> float:
    assert first.pose is not None and second.pose is not None
    return float(np.linalg.norm((second.pose @ np.linalg.inv(first.pose))[:3, 3]))
