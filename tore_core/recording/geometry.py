"""Points between pixels, and how a recording's filters have moved them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError
from tore_core.recording.filtered import Filtered
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

Step = tuple[Move, Size]  # with the size before it


def transformed(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    """Points (…×2) through a 3×3 matrix; NaN for those that come to lie behind the camera."""
    moved = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / np.where(moved[..., 2:] > 0, moved[..., 2:], np.nan)


def pixel_grid(size: Size) -> np.ndarray:
    """H×W×2."""
    return np.stack(np.meshgrid(*(np.arange(side, dtype=float) for side in size)), -1)


def steps_of(recording: Recording) -> list[Step]:
    """The moves that led from the sensor to this recording, in order."""
    steps: list[Step] = []
    while isinstance(recording, Filtered):
        parent = recording.parent
        if isinstance(recording, Moved):
            steps[:0] = recording.steps
        elif recording.may_move or (recording.width, recording.height) != (parent.width, parent.height):
            raise ParameterError(
                "A calibration cannot follow a filter that moves pixels in its own way: apply it first."
            )
        recording = parent
    return steps


def sizes_of(recording: Recording) -> list[Size]:
    """Before each step, and after the last."""
    return [*(size for _, size in steps_of(recording)), (recording.width, recording.height)]


def placing(steps: Sequence[Step]) -> np.ndarray:
    """3×3: where these steps take a point, apart from any correction of the lens."""
    matrix = np.eye(3)
    for move, size in steps:
        matrix = move.matrix(size) @ matrix
    return matrix


def traced_back(steps: Sequence[Step], points: np.ndarray) -> np.ndarray:
    """Where these points were before the steps."""
    for move, size in reversed(steps):
        points = move.origins(points, size)
    return points
