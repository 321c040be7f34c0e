"""Cameras in space: 3×4 projection matrices from millimetres with z up to pixels, or the calibrations of a rig."""

from __future__ import annotations  # so that help() is readable

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError, ReadError
from tore_core.inference.label_tables import number, read_lines
from tore_core.recording.calibration import Calibration, Camera
from tore_core.recording.sensors import Size

Cameras = np.ndarray | list[Camera]  # N×3×4, or with their lenses
_FROM_WORLD = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1000]]) / 1000  # to a rig's frame
_LEAST_CONVERGENCE = np.sin(np.radians(15 / 2)) ** 2  # of optical axes that meet at 15°


def project(camera: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The pixels (…×2) at which points (…×3) appear."""
    seen = points @ camera[:, :3].T + camera[:, 3]
    return seen[..., :2] / seen[..., 2:]


def centre(camera: np.ndarray) -> np.ndarray:
    return -np.linalg.solve(camera[:, :3], camera[:, 3])


def looking_at(position: ArrayLike, target: ArrayLike, focal: float, pixel: ArrayLike, roll: float = 0) -> np.ndarray:
    """An upright camera at `position` that sees `target` at `pixel`. `focal` is in pixels."""
    forward = np.subtract(target, position, dtype=float)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, [0, 0, 1])
    right = (np.cos(roll) * right + np.sin(roll) * np.cross(forward, right)) / np.linalg.norm(right)
    rows = np.vstack(
        [focal * np.array([right, np.cross(forward, right)]) + np.outer(np.asarray(pixel), forward), forward]
    )
    return np.column_stack([rows, -rows @ np.asarray(position)])


def axes(camera: np.ndarray) -> np.ndarray:
    """Rows: the world's directions that are right, forward and up for the camera."""
    across, down, forward = camera[:, :3]
    orthogonal, triangle = np.linalg.qr(np.column_stack([forward, down, across]))
    forward, down, across = (orthogonal * np.sign(np.diag(triangle))).T
    return np.array([across, forward, -down])


def projection(camera: Calibration) -> np.ndarray:
    """Without its lens. The world is the rig's frame in millimetres, with X to the right, Y forward and Z up."""
    return camera.matrix @ ((np.eye(4) if camera.pose is None else camera.pose) @ _FROM_WORLD)[:3]


def counts_upwards(cameras: np.ndarray, sizes: Sequence[Size]) -> np.ndarray:
    """For each matrix, whether it counts v from the bottom: it is a mirror image in which the world's up is down.

    Whether it is a mirror image depends on which side of it the scene lies, and a matrix may have either sign. So two
    of three hints must agree: its sign, where the optical axes meet, and the origin, which if in view must be one.
    """
    forward = cameras[:, 2, :3] / np.linalg.norm(cameras[:, 2, :3], axis=-1, keepdims=True)
    across = np.eye(3) - forward[:, :, None] * forward[:, None]
    meeting = np.full(3, np.nan)
    if np.linalg.eigvalsh(across.mean(0))[0] > _LEAST_CONVERGENCE:
        meeting = np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, [centre(each) for each in cameras]))
    upwards = []
    for camera, size in zip(cameras, sizes, strict=True):
        hand, origin = np.sign(np.linalg.det(camera[:, :3])), camera[:, 3]
        in_view = origin[2] and (np.abs(origin[:2] / origin[2] / size - 0.5) < 1).all()
        depths = np.array([1, camera[2] @ [*meeting, 1], origin[2] * in_view])
        mirrored = np.count_nonzero(hand * depths < 0) >= 2 and hand * depths[2] <= 0
        down = -axes(-hand * camera)[2]
        upwards.append(mirrored and down[np.abs(down).argmax()] > 0)
    return np.array(upwards)


def as_cameras(given: Any) -> Cameras:
    """From a file, matrices, calibrations, or a file for each camera."""
    if isinstance(given, str | PathLike):
        return read_cameras(given)
    if isinstance(given, list | tuple) and given and all(isinstance(each, Camera) for each in given):
        return list(given)
    if isinstance(given, list | tuple) and given and all(isinstance(each, str | PathLike) for each in given):
        return as_cameras([camera for each in given for camera in _read(Path(each))])
    return check_cameras(given)


def check_cameras(cameras: ArrayLike, what: str = "The cameras") -> np.ndarray:
    """N×3×4 float64, from that or from rows of 4 or of 12 numbers."""
    try:
        matrices = np.array(cameras, np.float64)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"{what} must be 3×4 projection matrices of numbers.") from error
    if matrices.ndim in (1, 2) and matrices.shape[-1] in (4, 12) and matrices.size % 12 == 0:
        matrices = matrices.reshape(-1, 3, 4)
    if matrices.shape[1:] != (3, 4) or not len(matrices):
        raise ParameterError(
            f"{what} must be 3×4 projection matrices, not {'×'.join(map(str, matrices.shape)) or 'one number'}."
        )
    if not np.isfinite(matrices).all() or (np.linalg.matrix_rank(matrices[:, :, :3]) < 3).any():
        raise ParameterError(f"{what} must be finite projection matrices of full rank.")
    return matrices


def read_cameras(path: str | PathLike[str], channels: Sequence[int] = ()) -> Cameras:
    """All of a file's, or only some `channels`. One half of a ROS stereo pair brings the other with it."""
    from tore_core.formats.calibration.files import pair_files

    cameras = _read(path := Path(path))
    if isinstance(cameras, list) and len(cameras) == 1 and (pair := pair_files(path)):
        cameras = as_cameras(pair)
    return chosen(cameras, channels, path.name)


def _read(path: Path) -> Cameras:
    """Matrices are in .npy, in .json as nested lists, or in text with a row on each line."""
    from tore_core.formats.calibration.files import SUFFIXES, read_calibrations

    suffix = path.suffix.lower()
    if suffix in SUFFIXES and suffix not in (".json", ".txt"):
        return read_calibrations(path)
    try:
        if suffix == ".npy":
            values = np.load(path, mmap_mode="r")
        elif suffix == ".json":
            values = json.loads(path.read_bytes())
        else:
            values = list(_numeric_rows(read_lines(path)))
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
    except (ValueError, EOFError, RecursionError) as error:
        raise ReadError(f"{path.name} is damaged: expected a calibration or 3×4 projection matrices.") from error
    try:
        return check_cameras(values, f"The cameras in {path.name}")
    except ParameterError:
        if isinstance(values, dict):
            return read_calibrations(path)
        with suppress(ReadError):
            return read_calibrations(path)
        raise


def chosen(cameras: Cameras, channels: Sequence[int], owner: str) -> Cameras:
    if not all(isinstance(channel, int | np.integer) and 0 <= channel < len(cameras) for channel in channels):
        raise ParameterError(f"{owner} has the channels 0 to {len(cameras) - 1}: choose among those.")
    picked = list(channels) or list(range(len(cameras)))
    return cameras[picked] if isinstance(cameras, np.ndarray) else [cameras[n] for n in picked]


def _numeric_rows(lines: list[str]) -> Iterator[list[float]]:
    """Titles and comments are passed over. Commas separate, unless something else already does."""
    for line in lines:
        text = line.partition("#")[0].strip()
        cells = text.replace(";", " ").split()
        if len(cells) == 1 or any(cell.endswith(",") for cell in cells):
            cells = text.replace(",", " ").split()
        with suppress(ValueError):
            if row := [number(cell) for cell in cells]:
                yield row
