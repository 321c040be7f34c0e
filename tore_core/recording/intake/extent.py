"""How far the events of a sensor of unknown size reach, leaving out a few stray addresses."""

import numpy as np

from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import SIZES, Size, smallest_fit

_SAMPLED = 512
_CLIFF = 4  # how many times more events the last pixels of a sensor have than those just past its edge
_FEWEST_NOISE = 4  # columns, and rows
_SIDES = [{size[axis] for size in SIZES} for axis in range(2)]


class Extent:
    def __init__(self) -> None:
        self.size: Size = (1, 1)
        self._counts: np.ndarray | None = None  # by column and by row, of the runs that were in doubt

    def include(self, size: Size) -> None:
        self.size = max(self.size[0], size[0]), max(self.size[1], size[1])

    def widen(self, x: np.ndarray, y: np.ndarray, reach: Size, total: int) -> None:
        """Take in a run that goes as far as `reach`, but for its strays. `total` counts the events so far."""
        if smallest_fit(_bulk(x), _bulk(y)) == smallest_fit(*reach):
            self.include(reach)
            return
        counts = np.stack([np.bincount(side, minlength=MAX_SIDE) for side in (x, y)])
        self._counts = counts if self._counts is None else self._counts + counts
        few = max(total // 200, min(total // 50, 10))
        width, height = (_edge(self._counts[axis], self.size[axis], few, _SIDES[axis]) for axis in range(2))
        # Chance does not put a stray in the very corner of a known sensor.
        in_corner = reach in SIZES and (width, height) not in SIZES
        self.include(reach if in_corner or _is_background(self._counts, (width, height)) else (width, height))


def _is_background(counts: np.ndarray, bulk: Size) -> bool:
    """Whether the events beyond `bulk` are the sparse noise of a known sensor, in which an object takes up little."""
    reach = [int(np.flatnonzero(side)[-1]) + 1 for side in counts]
    small, large = smallest_fit(*bulk), smallest_fit(*reach)
    if large not in SIZES or any(length >= 0.95 * side for length, side in zip(bulk, small, strict=True)):
        return False
    return all(
        length >= 0.75 * side and np.count_nonzero(used[inner:]) >= _FEWEST_NOISE
        for length, side, used, inner in zip(reach, large, counts, bulk, strict=True)
    )


def _bulk(side: np.ndarray) -> int:
    """A length that far more than a few events reach."""
    sample = np.sort(side[:: len(side) // _SAMPLED + 1])
    return int(sample[max(0, len(sample) - 16)]) + 1


def _edge(counts: np.ndarray, least: int, few: int, known: set[int]) -> int:
    """Where the events end: the outermost few count as far as they thin out with no wide gap."""
    edge = max(least, int(counts.cumsum().searchsorted(counts.sum() - few)) + 1)
    for place in (np.flatnonzero(counts[edge:]) + edge).tolist():
        cliff = edge in known and counts[edge - 2 : edge].sum() >= _CLIFF * max(1, counts[edge : edge + 2].sum())
        if cliff or place - edge > max(8, edge // 10):
            break
        edge = place + 1
    return edge
