"""Filters that treat each pixel and polarity in a fixed way. Any chain of them takes one pass over the events."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.events import Events, Run
from tore_core.recording.filtered import Filtered, cache_after
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

DROPPED = 2  # as a polarity


@dataclass(frozen=True)
class Move:
    """A subclass is a frozen dataclass, and overrides what it changes. `size` is always the sensor's before it."""

    @property
    def drops(self) -> bool:
        return False

    def new_size(self, size: Size) -> Size:
        return size

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Where these pixels go, as uint16. Those that leave the new sensor are dropped."""
        return x, y

    def polarity(self, p: np.ndarray) -> np.ndarray:
        return p

    def image(self, image: np.ndarray) -> np.ndarray:
        return image

    def matrix(self, size: Size) -> np.ndarray:
        """3×3: `place` for points between pixels too, so that a calibration can follow it.

        Flips, turns and shifts are found by trying some pixels. A move that scales has to say how.
        """
        x, y = (
            each.ravel() for each in np.meshgrid(*(np.linspace(0, side - 1, 16).astype(np.uint16) for side in size))
        )
        before, after = (np.column_stack([*each, np.ones(len(x))]) for each in ((x, y), self.place(x, y, size)))
        kept = (after[:, :2] < self.new_size(size)).all(1)
        change = np.linalg.lstsq(before[kept], (after - before)[kept])[0].T.round() if kept.any() else 0
        matrix = np.eye(3) + change
        if (before @ matrix.T != after)[kept].any():
            raise ParameterError(f"A calibration cannot follow the filter {type(self).__name__}: put that one last.")
        return matrix

    def origins(self, points: np.ndarray, size: Size) -> np.ndarray:
        """Where these points (…×2) came from."""
        back = np.linalg.inv(self.matrix(size))
        return points @ back[:2, :2].T + back[:2, 2]


@dataclass(frozen=True)
class Crop(Move):
    left: int
    top: int
    width: int
    height: int

    @property
    def drops(self) -> bool:
        return True

    def new_size(self, size: Size) -> Size:
        if not (
            0 <= self.left < self.left + self.width <= size[0] and 0 <= self.top < self.top + self.height <= size[1]
        ):
            raise ParameterError(f"The crop must lie inside the {size[0]}×{size[1]} sensor.")
        return self.width, self.height

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        return x - np.uint16(self.left), y - np.uint16(self.top)  # those before the corner wrap round

    def image(self, image: np.ndarray) -> np.ndarray:
        return image[self.top : self.top + self.height, self.left : self.left + self.width]

    def matrix(self, size: Size) -> np.ndarray:
        return np.array([[1, 0, -self.left], [0, 1, -self.top], [0, 0, 1.0]])


class Moved(Filtered):
    """Moves that drop nothing are worked out directly, which is quicker than any table. Others share one table."""

    def __init__(self, parent: Recording, *moves: Move) -> None:
        notes = list(parent.notes)
        if isinstance(parent, Moved):
            moves = (*parent.moves, *moves)
            parent = parent.parent
        self.moves: tuple[Move, ...] = moves
        self._drops = any(move.drops for move in moves)
        self._sizes = list(
            accumulate(moves, lambda size, move: move.new_size(size), initial=(parent.width, parent.height))
        )
        # A file that is opened flipped finds its checkpoints again. Crops are too many to keep.
        folder_name = None if self._drops else "moved-" + hashlib.sha256(repr(moves).encode()).hexdigest()[:16]
        super().__init__(parent, cache_after(parent, moves, folder_name))
        (self.width, self.height), self.notes = self._sizes[-1], notes
        self.frames = replace(parent.frames, images=MovedImages(parent.frames.images, moves))
        vars(self).update(thinned=parent.thinned or self._drops)

    def __reduce__(self) -> tuple:
        return Moved, (self.parent, *self.moves)

    @property
    def steps(self) -> list[tuple[Move, Size]]:
        """Each move, with the size before it."""
        return list(zip(self.moves, self._sizes, strict=False))

    def count_by_polarity(self, edges: np.ndarray) -> np.ndarray:
        if self._drops:
            return super().count_by_polarity(edges)
        return self.parent.count_by_polarity(edges)[self._polarities()]

    def _on(self, parent: Recording) -> Recording:
        return Moved(parent, *self.moves)

    def _map(self, run: Run) -> Run:
        if not self._drops:
            t, x, y, p = run.events.columns
            for move, size in zip(self.moves, self._sizes, strict=False):
                (x, y), p = move.place(x, y, size), move.polarity(p)
            return replace(run, events=Events(t, x, y, p).read_only())
        from tore_core.recording.kernels import look_up

        moved, mask = Events.empty(len(run.events)), np.empty(len(run.events), np.bool_)
        tables = self.cache.get("places", self._places), self._polarities()
        count = look_up(run.events.contiguous().columns, *tables, mask, moved.columns)
        return Run(moved[:count].read_only(), run.span, (*run.masks, mask))

    def _places(self) -> np.ndarray:
        from tore_core.recording.kernels import OFF_SENSOR

        y, x = np.indices((self.parent.height, self.parent.width), np.uint16)
        inside = np.ones(x.shape, np.bool_)
        for move, size, (width, height) in zip(self.moves, self._sizes, self._sizes[1:], strict=False):
            x, y = move.place(x * inside, y * inside, size)
            inside &= (x < width) & (y < height)
        return np.where(inside, y.astype(np.uint32) << 16 | x, np.uint32(OFF_SENSOR))

    def _polarities(self) -> np.ndarray:
        """What OFF and ON become."""
        p = np.arange(2, dtype=np.uint8)
        for move in self.moves:
            p = np.where(p == DROPPED, p, move.polarity(p))
        return p


@dataclass(frozen=True, eq=False)
class MovedImages(Sequence):
    images: Sequence[np.ndarray] | np.ndarray
    moves: tuple[Move, ...]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return MovedImages(self.images[index], self.moves)
        image = self.images[index]
        for move in self.moves:
            image = move.image(image)
        return image
