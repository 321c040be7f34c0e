"""Chooses how far back to look: long enough for edges to move a few pixels, whatever their speed."""

import numpy as np

_BLOCK = 4  # pixels
_FEWEST = 100  # events in a window that is worth a look
_RUNGS = 40  # windows tried, each shorter than the last by √2
_FALL = 0.35
_CHANCE = 0.15  # halves no more alike than this show noise
_SIGMAS = 3.5  # a small sensor's few blocks are more alike than that by chance


def choose_span(age: np.ndarray, x: np.ndarray, y: np.ndarray, weight: np.ndarray, size: tuple[float, float]) -> float:
    """In the units of `age`, which descends; 0 if nothing but noise is seen.

    A window's older and newer half grow more alike as it lengthens and noise averages out, and then less alike as
    edges move on. The longest window is taken in which that likeness has not yet fallen to `_FALL` of its peak.
    """
    if len(age) < _FEWEST:
        return 0.0
    columns, rows = (int(-(-side // _BLOCK)) for side in size)
    blocks = (y * (1 / _BLOCK)).astype(np.intp) * columns + (x * (1 / _BLOCK)).astype(np.intp)
    spans = float(age[0]) * 0.5 ** (np.arange(_RUNGS + 2) / 2)
    firsts = len(age) - np.ascontiguousarray(age[::-1]).searchsorted(spans.astype(age.dtype), "right")
    firsts = firsts[: np.count_nonzero(len(age) - firsts[:_RUNGS] >= _FEWEST) + 2]
    images = np.empty((len(firsts), columns * rows), np.float32)
    total, last = np.zeros(images.shape[1]), len(age)
    for rung, first in reversed(list(enumerate(firsts))):
        images[rung] = total = total + np.bincount(blocks[first:last], weight[first:last], images.shape[1])
        last = first
    images -= images.mean(1, keepdims=True)  # noise that favours one polarity is no likeness
    older, newer = images[:-2] - images[2:], images[2:]
    # Halves that differ in strength are unlike too, so a motion that has ended is not reported.
    likeness = 2 * _dot(older, newer) / (_dot(older, older) + _dot(newer, newer) + 1e-9)
    rung = int(likeness.argmax())
    peak = likeness[rung]
    if peak < max(_CHANCE, _SIGMAS / np.sqrt(images.shape[1])):
        return 0.0
    while rung and likeness[rung - 1] >= _FALL * peak:
        rung -= 1
    return float(spans[rung])


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)
