"""Recordings from a caller's arrays."""

import numpy as np
from numpy.typing import ArrayLike

from tore_core.recording.events import Events
from tore_core.recording.recording import Recording


def from_arrays(*, t: ArrayLike, x: ArrayLike, y: ArrayLike, p: ArrayLike, width: int, height: int) -> Recording:
    order = np.argsort(t, kind="stable")
    events = Events(
        np.array(t, np.int64), np.array(x, np.uint16), np.array(y, np.uint16), (np.array(p) > 0).view(np.uint8)
    )
    return Recording(events[order], width, height)
