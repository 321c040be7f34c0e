"""Where a chain of filters puts the sensor's pixels, so that what is marked after one chain is found after another."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

import numpy as np

from tore_core.errors import ParameterError
from tore_core.filters.custom import CustomFiltered
from tore_core.recording.geometry import Step, transformed
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

Box = tuple[int, int, int, int]  # left, top, width and height
Pixel = tuple[int, int]


@dataclass(frozen=True)
class Placement:
    """It holds no recording."""

    sensor: Size
    steps: tuple[Step, ...] = ()  # only those that shift pixels

    @property
    def size(self) -> Size:
        return self.steps[-1][0].new_size(self.steps[-1][1]) if self.steps else self.sensor

    @property
    def from_sensor(self) -> "Route":
        return Placement(self.sensor).to(self)

    @property
    def to_sensor(self) -> "Route":
        return self.to(Placement(self.sensor))

    def to(self, other: "Placement") -> "Route":
        """The steps that both begin with are not undone, so nothing is lost to their rounding."""
        pairs = enumerate(zip(self.steps, other.steps, strict=False))
        shared = next((n for n, (mine, its) in pairs if mine != its), min(len(self.steps), len(other.steps)))
        return Route(self.size, self.steps[shared:][::-1], other.steps[shared:])

    def then(self, before: Recording, after: Recording) -> "Placement":
        """With the filter that made `after` of `before`."""
        moves: tuple[Move, ...] = (after.move,) if isinstance(after, CustomFiltered) and after.may_move else ()
        if isinstance(after, Moved):
            moves = after.moves[len(before.moves) if isinstance(before, Moved) else 0 :]
        placement = self
        for move in moves:
            if type(move).place is not Move.place:
                placement = Placement(self.sensor, (*placement.steps, (move, placement.size)))
        return placement


@dataclass(frozen=True)
class Route:
    """From one placement's pixels to another's. Whatever a filter on the way leaves out has no place."""

    size: Size  # at its start
    undone: tuple[Step, ...]
    done: tuple[Step, ...]

    def __bool__(self) -> bool:
        return bool(self.undone or self.done)

    def pixel(self, pixel: Pixel) -> Pixel | None:
        if not (pixel[0] < self.size[0] and pixel[1] < self.size[1]):
            return None
        for step in self.undone:
            if (origin := _table(*step).origin(*pixel)) is None:
                return None
            pixel = origin
        for step in self.done:
            table = _table(*step)
            if (place := int(table.places[pixel[1], pixel[0]])) < 0:
                return None
            pixel = place % table.size[0], place // table.size[0]
        return pixel

    def box(self, box: Box) -> Box | None:
        """One that a lens bends has its sides through the middle of the bent ones, so going back does not grow it."""
        left, top, width, height = box
        width, height = min(width, self.size[0] - left), min(height, self.size[1] - top)
        if min(width, height) < 1:
            return None
        return _nearest_box(self, box) if self else (left, top, width, height)

    def boxes(self, box: Box) -> list[Box]:
        """Exactly the pixels that it becomes."""
        found, top = [], 0
        for sides, rows in groupby(self.area([box]), lambda row: np.flatnonzero(np.diff(row, 1, 0, 0, 0)).tolist()):
            height = len(list(rows))
            found += [(left, top, right - left, height) for left, right in zip(sides[::2], sides[1::2], strict=True)]
            top += height
        return found

    def area(self, boxes: Iterable[Box]) -> np.ndarray:
        """The pixels that they become, as H×W booleans."""
        area = np.zeros(self.size[::-1], np.bool_)
        for left, top, width, height in boxes:
            area[top : top + height, left : left + width] = True
        for step in self.undone:
            area = np.append(area, False)[_table(*step).places]
        for step in self.done:
            table = _table(*step)
            reached = np.zeros(table.size[0] * table.size[1] + 1, np.bool_)
            reached[table.places[area]] = True
            area = reached[:-1].reshape(table.size[::-1])
        return area

    def points(self, points: np.ndarray) -> np.ndarray:
        """N×2, with pixels' centres at whole numbers. Those that a crop leaves out land beyond its edge."""
        for step in self.undone:
            points = _through(step, points, forward=False)
        for step in self.done:
            points = _through(step, points, forward=True)
        return points

    @property
    def matrix(self) -> np.ndarray:
        """3×3: the same, apart from any lens."""
        matrix = np.eye(3)
        for step in self.undone:
            matrix = np.linalg.inv(_matrix(*step)) @ matrix
        for step in self.done:
            matrix = _matrix(*step) @ matrix
        return matrix


class _Table:
    def __init__(self, move: Move, size: Size) -> None:
        self.size, self.matrix = move.new_size(size), _matrix(move, size)
        y, x = np.indices(size[::-1], np.uint16)
        x, y = move.place(x, y, size)
        inside = (x < self.size[0]) & (y < self.size[1])
        self.places = np.where(inside, y.astype(np.int32) * self.size[0] + x, -1)  # in the new sensor, row by row

    @cached_property
    def _origins(self) -> np.ndarray:
        origins = np.full(self.size[0] * self.size[1] + 1, -1, np.int32)
        origins[self.places.ravel()[::-1]] = np.arange(self.places.size)[::-1]
        return origins[:-1].reshape(self.size[::-1])

    def origin(self, x: int, y: int) -> Pixel | None:
        """A lens leaves thin gaps on which no pixel lands. There a neighbour stands in."""
        for reach in range(3):
            near = self._origins[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
            if (origin := int(near.max())) >= 0:
                return origin % self.places.shape[1], origin // self.places.shape[1]
        return None

    def estimate(self, points: np.ndarray, forward: bool) -> np.ndarray:
        if forward:
            return transformed(self.matrix, points) + self._bend(points)
        origins = transformed(back := np.linalg.inv(self.matrix), points)
        for _ in range(4):
            origins = transformed(back, points - self._bend(origins))
        return origins

    def _bend(self, points: np.ndarray) -> np.ndarray:
        """How far from the matrix's answer each lands, where that is more than rounding."""
        height, width = self.places.shape
        nearest = np.nan_to_num(points).round().clip(0, (width - 1, height - 1)).astype(int)
        places = self.places[nearest[:, 1], nearest[:, 0]]
        bend = np.column_stack([places % self.size[0], places // self.size[0]]) - transformed(self.matrix, nearest)
        return np.where((places >= 0)[:, None] & (abs(bend) > 0.5), bend, 0)


_table = lru_cache(maxsize=8)(_Table)


def _through(step: Step, points: np.ndarray, forward: bool) -> np.ndarray:
    """A lens is asked first, as the table lacks the pixels that leave the picture."""
    places = step[0].through_lens(points, forward)
    if (unknown := ~np.isfinite(places).all(1)).any():
        places[unknown] = _table(*step).estimate(points[unknown], forward)
    return places


@lru_cache(maxsize=64)
def _matrix(move: Move, size: Size) -> np.ndarray:
    try:
        matrix = move.matrix(size)
    except ParameterError:
        matrix = np.zeros((3, 3))
    return matrix if np.linalg.det(matrix) else np.diag([*np.divide(move.new_size(size), size), 1])


@lru_cache(maxsize=1024)
def _nearest_box(route: Route, box: Box) -> Box | None:
    if not (area := route.area([box])).any():
        return None
    sides = []
    for lines in (area, area.T):
        lines = lines[lines.any(1)]
        first, last = (int(np.median(each.argmax(1))) for each in (lines, lines[:, ::-1]))
        sides.append((first, max(lines.shape[1] - last - first, 1)))
    (left, width), (top, height) = sides
    return left, top, width, height
