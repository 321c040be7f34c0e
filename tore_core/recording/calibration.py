"""What is known of a camera's optics. Pixels are …×2, x then y, and a pixel's centre has whole coordinates."""

from __future__ import annotations  # so that help() is readable

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError
from tore_core.recording.geometry import transformed
from tore_core.recording.lenses import Lens, RadialTangential
from tore_core.recording.sensors import Size


class Rectification(NamedTuple):
    rotation: np.ndarray  # from the camera's frame to the rectified camera's
    matrix: np.ndarray  # the rectified camera's, 3×3


@dataclass(frozen=True, eq=False, kw_only=True)
class Camera:
    """One camera of a calibration file. What the file does not say is empty or None."""

    name: str = "cam0"
    size: Size | None = None
    side: str = ""  # left or right
    kind: str = ""  # event or frame
    topic: str = ""
    notes: tuple[str, ...] = ()  # what had to be guessed about its lens

    def undistort(self, pixels: ArrayLike, rectify: bool = False) -> np.ndarray:
        """Where a camera without distortion sees what the sensor sees at `pixels`; NaN where there is no such place."""
        raise NotImplementedError

    def distort(self, pixels: ArrayLike, rectify: bool = False) -> np.ndarray:
        """The inverse of `undistort`."""
        raise NotImplementedError

    @property
    def digest(self) -> str:
        """Equal for two that move pixels alike."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Calibration(Camera):
    """The camera's frame has x to the right, y down and z forward."""

    matrix: np.ndarray  # 3×3
    lens: Lens = field(default_factory=RadialTangential)
    pose: np.ndarray | None = None  # 4×4, from the rig's frame to the camera's, in metres
    rectification: Rectification | None = None
    guessed_unit: str = ""  # in which the file's lengths were taken to be, if it does not say

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", _camera_matrix(self.matrix))
        if self.pose is not None:
            object.__setattr__(self, "pose", _rigid(self.pose, 4))
        if self.rectification is not None:
            rotation, matrix = self.rectification
            object.__setattr__(self, "rectification", Rectification(_rigid(rotation, 3), _camera_matrix(matrix)))

    def undistort(self, pixels: ArrayLike, rectify: bool = False) -> np.ndarray:
        return transformed(self._ideal(rectify), self.lens.undistort(transformed(np.linalg.inv(self.matrix), pixels)))

    def distort(self, pixels: ArrayLike, rectify: bool = False) -> np.ndarray:
        return transformed(self.matrix, self.lens.distort(transformed(np.linalg.inv(self._ideal(rectify)), pixels)))

    @cached_property
    def digest(self) -> str:
        arrays = b"".join(each.tobytes() for each in (self.matrix, *(self.rectification or ())))
        return hashlib.sha256(repr(self.lens).encode() + arrays).hexdigest()

    def _ideal(self, rectify: bool) -> np.ndarray:
        if not rectify:
            return self.matrix
        if self.rectification is None:
            raise ParameterError(f"{self.name} has no rectification: make one with tc.rectify_pair.")
        return self.rectification.matrix @ self.rectification.rotation


def _camera_matrix(values: ArrayLike) -> np.ndarray:
    matrix = np.array(values, float)
    if matrix.shape == (3, 3) and not matrix[:2, 2].any() and matrix[2, :2].any():
        matrix = matrix.T.copy()  # as MATLAB has it
    usual = matrix.shape == (3, 3) and np.isfinite(matrix).all() and np.allclose(matrix[2], (0, 0, 1))
    if not usual or matrix[1, 0] or not all(1e-3 < focal < 1e9 for focal in matrix.diagonal()):
        raise ParameterError("A camera matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with fx and fy above 0.")
    matrix.flags.writeable = False
    return matrix


def _rigid(values: ArrayLike, side: int) -> np.ndarray:
    matrix = np.array(values, float)
    turn = matrix[:3, :3] if matrix.shape == (side, side) and np.isfinite(matrix).all() else np.zeros((3, 3))
    if not np.allclose(turn @ turn.T, np.eye(3), atol=0.02) or not np.allclose(matrix[3:], np.eye(side)[3:]):
        raise ParameterError(f"A camera's pose or rectification must be a {side}×{side} matrix that holds a rotation.")
    matrix.flags.writeable = False
    return matrix
