"""A camera's own frames, ready to show."""

import numpy as np

from tore_core.recording.recording import Recording


def frame_levels(recording: Recording, index: int) -> np.ndarray:
    """Float32 from 0 to 1: `(1, H, W)` grey or `(3, H, W)` colour."""
    return np.ascontiguousarray(np.moveaxis(np.atleast_3d(recording.frames.levels(index)), -1, 0))
