"""Turns two cameras so that a point has the same row in both, with the choices that OpenCV makes by default."""

from dataclasses import replace

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.calibration import Calibration, Rectification
from tore_core.recording.geometry import transformed
from tore_core.recording.lenses import RadialTangential
from tore_core.recording.sensors import Size


def rectify_pair(first: Calibration, second: Calibration, size: Size | None = None) -> tuple[Calibration, Calibration]:
    """Both with a new `rectification`. Cameras one above the other get the same column instead."""
    pair, names = (first, second), f"{first.name} and {second.name}"
    if first.pose is None or second.pose is None or not (size := size or first.size):
        raise ParameterError(f"Rectifying {names} needs their size and their places in the rig.")
    relative = second.pose @ np.linalg.inv(first.pose)
    half = _rotation(-_rotation_vector(relative[:3, :3]) / 2)
    baseline = half @ relative[:3, 3]
    if np.linalg.norm(baseline) < 1e-6:
        raise ParameterError(f"{names} stand in one place, so they cannot be rectified: check the calibration.")
    axis = int(abs(baseline[0]) <= abs(baseline[1]))
    normal = np.cross(baseline, np.copysign(np.eye(3)[axis], baseline[axis]))
    angle = np.arctan2(np.linalg.norm(normal), abs(baseline[axis]))
    level = _rotation(normal * angle / max(float(np.linalg.norm(normal)), 1e-300))
    turns = level @ half.T, level @ half
    if isinstance(first.lens, RadialTangential) and isinstance(second.lens, RadialTangential):
        focal = np.mean([each.matrix[1 - axis, 1 - axis] for each in pair])
        middles = [_corners(first, first.lens, turns[0], size), _corners(second, second.lens, turns[1], size)]
        centre = np.subtract(size, 1) / 2 - focal * np.mean(middles, (0, 1))
    else:
        focals, centres = zip(*(_filling(*each, size) for each in zip(pair, turns, strict=True)), strict=True)
        focal, centre = min(focals), np.mean(centres, 0)
    if not np.isfinite([focal, *centre]).all():
        raise ParameterError(f"{names} see too wide, or too far apart, to be rectified: undistort them instead.")
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    return (
        replace(first, rectification=Rectification(turns[0], matrix)),
        replace(second, rectification=Rectification(turns[1], matrix)),
    )


def _corners(camera: Calibration, lens: RadialTangential, turn: np.ndarray, size: Size) -> np.ndarray:
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * np.subtract(size, 1)
    return transformed(turn, lens.roughly_undistort(transformed(np.linalg.inv(camera.matrix), corners)))


def _filling(camera: Calibration, turn: np.ndarray, size: Size) -> tuple[float, np.ndarray]:
    """The focal length and centre with which the middles of the sensor's edges all reach the picture's edges."""
    edges = np.array([(1, 0), (2, 1), (1, 2), (0, 1)]) * size // 2
    rays = transformed(turn, camera.lens.undistort(transformed(np.linalg.inv(camera.matrix), edges)))
    middle, half = rays.mean(0), np.divide(size, 2)
    focal = (half / np.minimum(middle - rays.min(0), rays.max(0) - middle)).max()
    return focal * camera.matrix[1, 1] / camera.matrix[0, 0], half - middle * focal


def _rotation(vector: np.ndarray) -> np.ndarray:
    """Rodrigues' formula."""
    angle, cross = np.linalg.norm(vector), np.cross(np.eye(3), vector)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def _rotation_vector(rotation: np.ndarray) -> np.ndarray:
    skew = (rotation - rotation.T) / 2
    sine = np.array([skew[2, 1], skew[0, 2], skew[1, 0]])
    if np.trace(rotation) < -0.99:  # near half a turn the sine tells no axis
        axis = np.linalg.eigh(rotation + rotation.T)[1][:, -1]
    else:
        axis = sine / max(float(np.linalg.norm(sine)), 1e-300)
    return axis * np.arctan2(sine @ axis, (np.trace(rotation) - 1) / 2)
