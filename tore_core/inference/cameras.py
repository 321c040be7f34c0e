"""Pinhole cameras as 3×4 projection matrices, from millimetres with z up to pixels."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError, ReadError
from tore_core.inference.label_tables import number, read_lines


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


def read_cameras(path: str | PathLike[str], channels: Sequence[int] = ()) -> np.ndarray:
    """N×3×4 from .npy, from .json (nested lists), or from text with a row on each line; or only some `channels`."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".npy":
            values = np.load(path, mmap_mode="r")
        elif path.suffix.lower() == ".json":
            values = json.loads(path.read_bytes())
        else:
            values = list(_numeric_rows(read_lines(path)))
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
    except (ValueError, EOFError, RecursionError) as error:
        raise ReadError(f"{path.name} is damaged: expected 3×4 projection matrices.") from error
    return chosen(check_cameras(values, f"The cameras in {path.name}"), channels, path.name)


def chosen(cameras: np.ndarray, channels: Sequence[int], owner: str) -> np.ndarray:
    if not all(isinstance(channel, int | np.integer) and 0 <= channel < len(cameras) for channel in channels):
        raise ParameterError(f"{owner} has the channels 0 to {len(cameras) - 1}: choose among those.")
    return cameras[list(channels) or slice(None)]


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
