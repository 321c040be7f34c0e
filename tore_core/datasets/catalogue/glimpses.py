"""Small pictures of a sample's events. Their cost does not grow with its length."""

import numpy as np

from tore_core.recording.recording import Recording

_MOST_EVENTS = 150_000  # in one picture
_SHARE = 8  # a picture has up to this part of the sample
_TRIED = 16


def glimpse(recording: Recording, start: int, end: int, side: int) -> np.ndarray:
    """Where its events come fastest: ON and OFF from 0 to 1, as 2×H×W with neither longer than `side`."""
    first, last = recording.positions(start, end)
    length = _length(recording, last - first)
    if not length:
        return _picture(recording, first, last, side)
    firsts = np.linspace(first, last - length, _TRIED).astype(np.int64)
    first = int(firsts[(recording.times_at(firsts + length - 1) - recording.times_at(firsts)).argmin()])
    return _picture(recording, first, first + length, side)


def film(recording: Recording, start: int, end: int, side: int, frames: int) -> np.ndarray:
    """Such pictures at even steps of time, from its start to its end."""
    first, last = recording.positions(start, end)
    length, reach = _length(recording, last - first), (end - start) // _SHARE + 1
    times = start + (end - start) * np.arange(1, frames + 1) // frames
    stops = recording.positions_at(times)
    starts = np.maximum(np.maximum(stops - length, recording.positions_at(times - reach)), first)
    return np.array([_picture(recording, *run, side) for run in zip(starts.tolist(), stops.tolist(), strict=True)])


def _length(recording: Recording, count: int) -> int:
    return min(count, max(min(count // _SHARE, recording.width * recording.height // 2, _MOST_EVENTS), 300))


def _picture(recording: Recording, first: int, last: int, side: int) -> np.ndarray:
    step = -(-max(recording.width, recording.height) // side)
    height, width = -(-recording.height // step), -(-recording.width // step)
    events = recording.run(first, last).events
    cells = ((events.p == 0) * height + events.y.astype(np.intp) // step) * width + events.x // step
    counts = np.bincount(cells, minlength=2 * height * width)
    lit = np.sort(counts[counts > 0])
    full = lit[len(lit) * 9 // 10] if len(lit) else 1  # so that a hot pixel does not dim the rest
    return (np.minimum(counts / full, 1) ** 0.8).astype(np.float32).reshape(2, height, width)
