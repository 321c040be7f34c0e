"""Arranges panels, in their order, so that their pictures come out large and none is mostly empty.

A panel's width is an affine function of its height, and so is that of a column of panels or a row of columns. So each
arrangement has one set of sizes that fills the width, which is then stretched to the height and judged.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations, product

from tore_studio.document import arrange
from tore_studio.document.workspace import Panel
from tore_studio.panels.layouts.shapes import Shape

# In points: what the window puts around a panel's images.
_TITLE_AND_CAPTION, _MARGINS, _BAR, _LABEL, _GAP = 56, 18, 66, 21, 4
_NARROWEST = 190  # with room for a title and its buttons
_ROOMY = 230
_BARRED = 226  # a narrower panel leaves out its colour bar
_WELL_FILLED = 0.62
_STEADY = 0.25  # how much better, for each panel, another arrangement must be before panels move
_MOST_STACKED, _MOST_SEARCHED, _MOST_ROWS = 5, 10, 4

Plan = tuple[tuple[int, ...], ...]  # for each row, how many panels each of its columns holds
Grid = tuple[int, int]  # images across and down
Room = tuple[float, float]
Rows = list[list[Panel]]


def plan_of(rows: Rows) -> Plan:
    return tuple(tuple(map(len, arrange.columns(row))) for row in rows)


def fit(rows: Rows, shapes: Sequence[Shape], room: Room, free: bool, present: Plan | None = None) -> Rows:
    """With a shape for each panel. Unless they are `free` they keep their rows and columns, and only change size."""
    mixed = len({panel.kind for row in rows for panel in row}) > 1
    plan, rooms = _best(tuple(shapes), room, None if free else plan_of(rows), mixed, present)
    sized = iter(zip((panel for row in rows for panel in row), rooms, strict=True))
    fitted: Rows = []
    for number, columns in enumerate(plan):
        stacks = [[next(sized) for _ in range(count)] for count in columns]
        height = sum(each for _, (_, each) in stacks[0])
        fitted.append(
            [
                replace(panel, row=number, width=width, height=height, under=place > 0, part=part)
                for stack in stacks
                for place, (panel, (width, part)) in enumerate(stack)
            ]
        )
    return fitted


@lru_cache(maxsize=64)  # the search holds up the UI thread, and a tab is come back to
def _best(
    shapes: tuple[Shape, ...], room: Room, fixed: Plan | None, mixed: bool, present: Plan | None
) -> tuple[Plan, list[Room]]:
    weights = [min(math.sqrt(_images(each)), 3) for each in shapes]
    if len(shapes) <= _MOST_STACKED and mixed:
        weights = [4.0] + [1.0] * (len(shapes) - 1)  # a few panels are about the first

    def merit(candidate: tuple[Plan, list[Room]]) -> float:
        return sum(map(_merit, shapes, weights, candidate[1])) + _STEADY * len(shapes) * (candidate[0] == present)

    if fixed and len(set(fixed)) == 1 < len(fixed) and all(_images(each) == 1 for each in shapes):
        shapes = shapes[:1] * len(shapes)  # a table's columns line up
    plans = [fixed] if fixed else _plans(len(shapes))
    return max(((plan, _rooms(plan, lines, room)) for lines in _variants(shapes) for plan in plans), key=merit)


@cache
def _plans(count: int) -> list[Plan]:
    if count > _MOST_SEARCHED:
        return [tuple((1,) * min(n, count - first) for first in range(0, count, n)) for n in range(2, count + 1)]
    plans: list[Plan] = []
    for lengths in _splits(count, _MOST_ROWS):
        plans += product(*(_splits(n, n) if count <= _MOST_STACKED else [(1,) * n] for n in lengths))
    return plans


def _splits(count: int, most: int) -> Iterator[tuple[int, ...]]:
    """Every way to cut a run into up to `most` parts, as their lengths."""
    for cuts in range(min(most, count)):
        for places in combinations(range(1, count), cuts):
            yield tuple(end - start for start, end in zip((0, *places), (*places, count), strict=True))


def _images(shape: Shape) -> int:
    return shape.rows * shape.columns


@cache
def _grids(shape: Shape) -> list[Grid]:
    """The ways in which its images can be tiled, the plain one first. The lines of a wrapped row are even."""
    rows, columns = (1, shape.rows) if shape.columns == 1 else (shape.rows, shape.columns)
    wraps = {-(-columns // lines): lines for lines in range(min(columns, 4), 0, -1)}
    return [(wrap, lines * rows) for wrap, lines in reversed(wraps.items())]


def _around(shape: Shape, grid: Grid) -> Room:
    """The width and height of a panel that its images do not take."""
    labels = grid[1] * _LABEL * (_images(shape) > 1 or shape.bar)
    return _MARGINS + _BAR * shape.bar + _GAP * (grid[0] - 1), _TITLE_AND_CAPTION + labels


def _variants(shapes: Sequence[Shape]) -> Iterator[list[tuple[float, float]]]:
    """For each panel the slope and intercept of its width against its height, for some ways of tiling."""
    choices = [_grids(each) for each in shapes]
    few = math.prod(map(len, choices)) <= 8
    for grids in product(*choices) if few else ([each[min(n, len(each) - 1)] for each in choices] for n in (0, 1)):
        lines = []
        for shape, grid in zip(shapes, grids, strict=True):
            slope, (beside, above) = shape.aspect * grid[0] / grid[1], _around(shape, grid)
            lines.append((slope, beside - slope * above))
        yield lines


def _rooms(plan: Plan, lines: list[tuple[float, float]], room: Room) -> list[Room]:
    rooms, total, remaining = [], 0.0, iter(lines)
    for columns in plan:
        stacks = [[next(remaining) for _ in range(count)] for count in columns]
        slopes = [1 / sum(1 / slope for slope, _ in stack) for stack in stacks]
        starts = [slope * sum(b / a for a, b in stack) for slope, stack in zip(slopes, stacks, strict=True)]
        height = max((room[0] - sum(starts)) / sum(slopes), 2 * _TITLE_AND_CAPTION)
        widths = [max(slope * height + start, _NARROWEST) for slope, start in zip(slopes, starts, strict=True)]
        for stack, width in zip(stacks, widths, strict=True):
            parts = [max((width - b) / a, 1) for a, b in stack]
            rooms += [(width * room[0] / sum(widths), part * height / sum(parts)) for part in parts]
        total += height
    return [(width, height * room[1] / total) for width, height in rooms]


def _merit(shape: Shape, weight: float, room: Room) -> float:
    """The logarithm of its images' area, less a charge for empty room."""
    shape = replace(shape, bar=False) if shape.bar and room[0] < _BARRED else shape
    side, (across, down) = max(
        (min((room[0] - beside) / grid[0] / shape.aspect, (room[1] - above) / grid[1]), grid)
        for grid in _grids(shape)
        for beside, above in [_around(shape, grid)]
    )
    side, (beside, above) = max(side, 1), _around(shape, (across, down))
    used = (across * side * shape.aspect + beside) * (down * side + above - _TITLE_AND_CAPTION)
    filled = used / (room[0] * max(room[1] - _TITLE_AND_CAPTION, 1))
    cramped = 4 * max(1 - room[0] / _NARROWEST, 0) + 4 * max(1 - min(room) / _ROOMY, 0)
    return weight * 2 * math.log(side) - 16 * max(_WELL_FILLED - filled, 0) - cramped
