"""Pinhole cameras as 3×4 projection matrices, from millimetres with z up to pixels."""

import numpy as np
from numpy.typing import ArrayLike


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
