"""Optical flow as CSV. Times are microseconds on the recording's clock, and speeds are pixels a second."""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from tore_core.export.measurements import Rows
from tore_core.filters.placement import Box
from tore_core.representations.motion.flow import Flow


def pixel_rows(
    flow: Flow, times: Sequence[int], region: Box | None = None, progress: Callable[[float], object] | None = None
) -> Rows:
    """The flow at each time's active pixels."""
    yield "t", "x", "y", "vx", "vy"
    for done, t in enumerate(times, 1):
        motion = flow.motion(t)
        x, y = motion.active(region)
        yield from zip(repeat(int(t)), x.tolist(), y.tolist(), *motion.of(x, y).tolist())
        if progress:
            progress(done / len(times))


def mean_rows(
    flow: Flow, times: Sequence[int], region: Box | None = None, progress: Callable[[float], object] | None = None
) -> Rows:
    """Its mean over those pixels, which is 0 where there are none."""
    yield "t", "speed", "vx", "vy", "pixels", "window"
    for done, t in enumerate(times, 1):
        motion = flow.motion(t)
        vx, vy = motion.of(*motion.active(region)).astype(np.float64)
        means = (float(each.sum()) / max(len(vx), 1) for each in (np.hypot(vx, vy), vx, vy))
        yield int(t), *means, len(vx), motion.window
        if progress:
            progress(done / len(times))
