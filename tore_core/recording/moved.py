"""Filters that treat each pixel and polarity in a fixed way. Any chain of them takes one pass over the events."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.events import Deferred, Run, contiguous
from tore_core.recording.filtered import Filtered, cache_after
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

DROPPED = 2  # as a polarity
_MOSTLY = 0.9


@dataclass(frozen=True)
class Move:
    """A subclass is a frozen dataclass, and overrides what it changes. `size` is always the sensor's before it."""

    quick: ClassVar[bool] = False  # `place` is a few whole-number operations, and so quicker than any table

    @property
    def drops(self) -> bool:
        return False

    def new_size(self, size: Size) -> Size:
        return size

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """Where these pixels go, as uint16. Those that leave the new sensor are dropped."""
        return x, y

    def keeps(self, size: Size) -> np.ndarray | None:
        """H×W, false for the pixels that it drops wherever they would go."""
        return None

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

    def through_lens(self, points: np.ndarray, forward: bool) -> np.ndarray:
        """Exactly where a lens puts these points (…×2), or took them from. NaN where it cannot say, or is no lens."""
        return np.full(points.shape, np.nan)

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
    quick = True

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
    """One test drops the events that any of the moves would. Those left are moved by arithmetic, or by one table."""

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

    @property
    def blanked(self) -> np.ndarray | None:
        """The pixels that it drops, counted along the rows, if they are few and it changes nothing else."""
        return self.cache.get("sieve", self._sieve).blanked if self._drops else None

    def count_by_polarity(self, edges: np.ndarray) -> np.ndarray:
        if self._drops:
            return super().count_by_polarity(edges)
        return self.parent.count_by_polarity(edges)[self._polarities()]

    def _on(self, parent: Recording) -> Recording:
        return Moved(parent, *self.moves)

    def _map(self, run: Run) -> Run:
        sieve = self.cache.get("sieve", self._sieve) if self._drops else None
        events = (run := run.select(sieve.mask(run)) if sieve else run).events
        if sieve and sieve.places is not None:
            from tore_core.recording.kernels import look_up

            places = look_up(sieve.places, contiguous(events.x), contiguous(events.y))
            x, y = places.astype(np.uint16), (places >> 16).astype(np.uint16)
        else:
            x, y = events.x, events.y
            for move, size in zip(self.moves, self._sizes, strict=False):
                x, y = move.place(x, y, size)
        p = events.p ^ np.uint8(1) if self._inverts else events.p
        return Run(Deferred.of(len(x), partial(getattr, events), x=x, y=y, p=p), run.span, run.masks)

    def _sieve(self) -> "_Sieve":
        y, x = rows, columns = np.indices((self.parent.height, self.parent.width), np.uint16)
        kept = np.full(x.shape, (self._polarities() != DROPPED).any())
        for move, size, (width, height) in zip(self.moves, self._sizes, self._sizes[1:], strict=False):
            x, y = x * kept, y * kept
            if (keeps := move.keeps(size)) is not None:
                kept &= keeps[y, x]
            x, y = move.place(x, y, size)
            kept &= (x < width) & (y < height)
        quick = all(move.quick or not move.drops for move in self.moves)
        same = len(set(self._sizes)) == 1 and self._polarities().tolist() == [0, 1]
        in_place = same and not (kept & ((x != columns) | (y != rows))).any()
        return _Sieve(kept, self._polarities(), None if quick else y.astype(np.uint32) << 16 | x, in_place)

    @cached_property
    def _inverts(self) -> bool:
        off, on = self._polarities().tolist()
        return off == 1 or on == 0

    def _polarities(self) -> np.ndarray:
        """What OFF and ON become."""
        p = np.arange(2, dtype=np.uint8)
        for move in self.moves:
            p = np.where(p == DROPPED, p, move.polarity(p))
        return p


class _Sieve:
    """Which pixels and polarities some moves keep. `places` has each pixel's new x, with its new y above it."""

    def __init__(self, kept: np.ndarray, polarities: np.ndarray, places: np.ndarray | None, in_place: bool) -> None:
        from tore_core.recording.kernels import in_bitmap, in_box

        self.places, self._unwanted = places, [*polarities.tolist(), DROPPED].index(DROPPED)
        self._area: np.ndarray
        rows, columns = kept.any(1), kept.any(0)
        left, top, width, height = columns.argmax(), rows.argmax(), columns.sum(), rows.sum()
        if kept[top : top + height, left : left + width].all():
            self._test, self._area = in_box, np.array([left, top, width, height], np.uint16)
        else:
            self._test, self._area = in_bitmap, np.packbits(kept, 1, "little")
        self.blanked = np.flatnonzero(~kept) if in_place and kept.mean() > _MOSTLY else None
        self.nbytes = sum(each.nbytes for each in (self._area, places, self.blanked) if each is not None)

    def mask(self, run: Run) -> np.ndarray:
        events = run.events
        return self._test(*map(contiguous, (events.x, events.y, events.p)), self._area, self._unwanted)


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
