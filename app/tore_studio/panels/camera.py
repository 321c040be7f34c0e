"""A camera's own frames, ready to show."""

import numpy as np

from tore_core.recording.recording import Recording


def frame_levels(recording: Recording, index: int) -> np.ndarray:
    """Float32 from 0 to 1: `(1, H, W)` grey or `(3, H, W)` colour."""
    image = recording.frames[index]
    # Ten or twelve bits stored in sixteen would look black.
    white = 255 if image.dtype == np.uint8 else (1 << max(10, int(image.max()).bit_length())) - 1
    return np.moveaxis(np.atleast_3d(image), -1, 0).astype(np.float32, order="C") / white
