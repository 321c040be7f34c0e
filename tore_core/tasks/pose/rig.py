"""The cameras of a 3D pose, and how each view's joints reach them through its filters and its lens."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError, ToreError
from tore_core.formats.calibration.choice import Chosen, choose, side_of
from tore_core.formats.calibration.files import own_calibration
from tore_core.inference.cameras import Cameras, as_cameras, centre, chosen, counts_upwards, projection, read_cameras
from tore_core.inference.skeleton import MIRRORED
from tore_core.recording.calibration import Calibration
from tore_core.recording.geometry import Step, placing, sizes_of, steps_of, traced_back, transformed
from tore_core.recording.recording import Recording

_DOUBT = 0.01  # for the confidence of a joint so far off the sensor that the lens model does not reach it


@dataclass(frozen=True)
class _View:
    """Its joints are given as a pinhole camera that is turned as the filters turned the picture would see them."""

    calibration: Calibration | None
    steps: list[Step]  # since the picture that the camera describes
    placing: np.ndarray  # theirs, with any mirroring taken back
    mirrored: bool

    @classmethod
    def of(cls, calibration: Calibration | None, steps: list[Step]) -> "_View":
        matrix = placing(steps)
        mirrored = bool(np.linalg.det(matrix) < 0)
        return cls(calibration, steps, np.diag([-1 if mirrored else 1, 1, 1]) @ matrix, mirrored)

    def ideal(self, joints: np.ndarray) -> np.ndarray:
        if self.calibration is None and not self.mirrored:
            return joints
        joints = joints[..., MIRRORED, :] if self.mirrored else joints  # a mirror shows a right hand as a left one
        pixels, confidence = joints[..., :2] * [-1 if self.mirrored else 1, 1], joints[..., 2:]
        if self.calibration is not None:
            ideal = transformed(self.placing, self.calibration.undistort(traced_back(self.steps, joints[..., :2])))
            lost = np.isnan(ideal[..., :1])
            pixels, confidence = np.where(lost, pixels, ideal), np.where(lost, _DOUBT * confidence, confidence)
        return np.concatenate([pixels, confidence], -1)


class Rig:
    """`cameras` has one for each recording, as `Pose3d` takes them; `matrices` are for the joints from `ideal`."""

    def __init__(self, cameras: Any, channels: Sequence[int], recordings: Sequence[Recording]) -> None:
        owner = Path(cameras).name if isinstance(cameras, str | PathLike) else "The list of cameras"
        self.notes: list[str] = []
        self.cameras: Cameras = chosen(as_cameras(_own(recordings) if cameras is None else cameras), channels, owner)
        if isinstance(self.cameras, np.ndarray) or channels:
            _check_count(len(self.cameras), len(recordings))
        if isinstance(self.cameras, np.ndarray):
            self._use_matrices(self.cameras, recordings)
        else:
            in_order = bool(channels) or (
                len(self.cameras) == len(recordings) and not isinstance(cameras, str | PathLike)
            )
            self._use_calibrations(_assign(self.cameras, recordings, owner, in_order), recordings, owner)
        centres = np.array([centre(matrix) for matrix in self.matrices])
        if len(recordings) > 1 and np.ptp(centres, axis=0).max() <= 1e-6 * np.abs(centres).max():
            raise ParameterError("The cameras all stand in one place, so they show no depth: check their matrices.")

    def ideal(self, joints: np.ndarray) -> np.ndarray:
        """V×…×13×3, from each view's own pixels."""
        return np.array([view.ideal(each) for view, each in zip(self.views, joints, strict=True)])

    def _use_matrices(self, matrices: np.ndarray, recordings: Sequence[Recording]) -> None:
        """They describe the picture as it is read, without any distortion that a filter takes out."""
        sizes = [sizes_of(each)[each.source.turns] for each in recordings]
        if len(recordings) > 1 and (upwards := counts_upwards(matrices, sizes)).any():
            flips = np.array([[[1, 0, 0], [0, -1, height], [0, 0, 1]] for _, height in sizes])
            self.cameras = matrices = np.where(upwards[:, None, None], flips @ matrices, matrices)
            self.notes.append("The cameras' matrices count v from the bottom, as DHP19's do, and are turned over.")
        self.views = [_View.of(None, steps_of(each)[each.source.turns :]) for each in recordings]
        self.matrices = np.array([view.placing for view in self.views]) @ matrices

    def _use_calibrations(self, choices: list[Chosen], recordings: Sequence[Recording], owner: str) -> None:
        cameras = [each.camera for each in choices if isinstance(each.camera, Calibration)]
        if len(cameras) < len(choices) or (len(cameras) > 1 and any(camera.pose is None for camera in cameras)):
            raise ParameterError(f"{owner} does not say where the cameras stand: use a calibration of the whole rig.")
        self.cameras = list(cameras)
        self.notes += dict.fromkeys(note for each in choices for note in each.notes)
        if unit := cameras[0].guessed_unit:
            self.notes.append(f"{owner} does not state the unit of its lengths, which are taken to be {unit}.")
        self.views = [
            _View.of(camera, steps_of(recording)[choice.stage :])
            for camera, choice, recording in zip(cameras, choices, recordings, strict=True)
        ]
        self.matrices = np.array(
            [view.placing @ projection(each) for view, each in zip(self.views, cameras, strict=True)]
        )


def usual_channels(path: str | PathLike[str], recordings: Sequence[Recording]) -> list[int]:
    """Which of the file's cameras each recording gets if none are named; simply in order if they do not suit."""
    with suppress(ToreError):
        if isinstance(cameras := read_cameras(path), list):
            return [each.number for each in _assign(cameras, recordings, Path(path).name, in_order=False)]
    return list(range(len(recordings)))


def _assign(cameras: list, recordings: Sequence[Recording], owner: str, in_order: bool) -> list[Chosen]:
    """Recordings whose names tell their side choose first."""
    choices: dict[int, Chosen] = {}
    for n in sorted(range(len(recordings)), key=lambda n: not side_of(recordings[n].source)):
        taken = set(range(len(cameras))) - {n} if in_order else {each.number for each in choices.values()}
        choices[n] = choose(cameras, recordings[n], owner, taken=taken)
    return [choices[n] for n in range(len(recordings))]


def _own(recordings: Sequence[Recording]) -> list[Calibration]:
    cameras = [camera for each in recordings if (camera := own_calibration(each.source))]
    if len(cameras) < len(recordings) or not any(each.pose is not None and each.pose[:3, 3].any() for each in cameras):
        raise ParameterError("Several recordings need their cameras: give their calibration or matrices (--cameras).")
    return cameras


def _check_count(cameras: int, recordings: int) -> None:
    if cameras != recordings:
        counts = f"{cameras} camera{'s' * (cameras != 1)} for {recordings} recording{'s' * (recordings != 1)}"
        raise ParameterError(f"Found {counts}: choose one camera for each (--channels).")
