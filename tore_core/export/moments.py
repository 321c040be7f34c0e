"""The times at which a recording's tensors are taken."""

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import Duration
from tore_core.recording.recording import Recording
from tore_core.units import format_duration

STEP = Duration("every", "The step", 50_000, "The time from one tensor to the next.")
MAX_TIMES = 20_000_000


def stepped_times(recording: Recording, step: int, start: int | None = None, end: int | None = None) -> np.ndarray:
    """The end of each whole step in the range, so that windows as long as the step follow one another."""
    step = STEP.check(step)
    start, end = span(recording, start, end)
    count = (end - start) // step
    if count < 1:
        length = format_duration(max(end - start, 0))
        raise ParameterError(f"There is only {length} of recording, less than one step: choose a shorter step.")
    if count > MAX_TIMES:
        raise ParameterError(f"That is {count:,} tensors, and a file holds {MAX_TIMES:,}: choose a longer step.")
    return start + step * np.arange(1, count + 1)


def frame_times(recording: Recording, start: int | None = None, end: int | None = None) -> np.ndarray:
    """The times of the camera's own frames in `[start, end)`."""
    t = recording.frames.t
    inside = t[slice(*(None if edge is None else int(t.searchsorted(edge)) for edge in (start, end)))]
    if not len(inside):
        where = " in that range" if len(t) else ""
        raise ParameterError(f"The recording has no camera frames{where}: choose times or a step instead.")
    return inside


def span(recording: Recording, start: int | None, end: int | None) -> tuple[int, int]:
    """A range with its missing ends filled in. It stops where the recording does."""
    return recording.start if start is None else start, recording.end if end is None else min(end, recording.end)
