"""The layout engine: gives every image, caption and key of a figure its place."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, pairwise

from PySide6.QtCore import QRectF

from tore_core.errors import ParameterError
from tore_studio.drawing.camera import outline
from tore_studio.drawing.figure import keys
from tore_studio.drawing.figure.lettering import LINE, Lettering, Text
from tore_studio.drawing.figure.table import Cell, Table
from tore_studio.panels.content import Layers, Scene

_TILE_GAP, _CELL_GAP, _ROW_GAP = 2.5, 9, 7
_LEAST_BAR = 70  # that three numbers fit under
_WIDEST = 2.5  # a tile's width over its height; a longer strip is drawn lower
_LEAST_TILE, _GOOD_TILE, _GOOD_SCENE = 8, 105, 170  # widths
_GOOD_HEIGHT = 400

Folds = tuple[tuple[int, ...], ...]  # for each cell of each row, the images in one of its lines


@dataclass(frozen=True)
class Tile:
    place: QRectF
    cell: Cell
    layer: int


@dataclass
class Sheet:
    width: float
    height: float = 0
    parts: list[Tile | keys.Part] = field(default_factory=list)
    origin: tuple[float, float] = (0, 0)  # of the parts, which are centred where they do not fill it

    @property
    def tiles(self) -> list[Tile]:
        return [part for part in self.parts if isinstance(part, Tile)]


@dataclass(frozen=True)
class _Block:
    """A cell's images at one size."""

    cell: Cell
    lines: Sequence[Sequence[int]]
    tile: tuple[float, float]

    @property
    def width(self) -> float:
        return max(map(len, self.lines)) * (self.tile[0] + _TILE_GAP) - _TILE_GAP


def lay_out(table: Table, letters: Lettering, width: float, height: float | None, margin: float) -> Sheet:
    """It tries each way to fold the panels' layers into lines, and keeps the one that uses the page best."""
    setters = (_Setter(table, letters, folds) for folds in _ways(table, letters, width))
    sheets = [sheet for setter in setters if (sheet := _fitted(setter, width, height, margin))]
    if not sheets:
        raise ParameterError("The pictures have no room: make the figure larger, or its text or its panels fewer.")
    return max(sheets, key=_merit)


def _merit(sheet: Sheet) -> float:
    places = [tile.place for tile in sheet.tiles]
    filled = sum(place.width() * place.height() for place in places) / sheet.width / sheet.height
    legible = min(1, min(max(place.width(), place.height()) for place in places) / _GOOD_TILE)
    return filled * legible**0.8 * min(1, max(_GOOD_HEIGHT, 0.6 * sheet.width) / sheet.height) ** 0.9


def _ways(table: Table, letters: Lettering, width: float) -> Iterable[Folds]:
    """For each size of tile at which some row just fits, every row is folded no more than it must be."""
    options = []
    for row in table.rows:
        folds = dict.fromkeys(_folded(row, across) for across in range(min(sum(len(c.layers) for c in row), 32), 0, -1))
        alone = (_Setter(replace(table, rows=[row]), letters, (each,)) for each in folds)
        options.append([(setter.filling([row], width), each) for setter, each in zip(alone, folds, strict=True)])
    sizes = sorted({size for row in options for size, _ in row})
    return dict.fromkeys(
        tuple(next((folds for size, folds in row if size >= least), row[-1][1]) for row in options) for least in sizes
    )


def _folded(row: Sequence[Cell], across: int) -> tuple[int, ...]:
    """The longest lines are folded first. A row of layers, such as a polarity's, is not mixed with the next."""
    folds = [len(cell.layers) for cell in row]
    while sum(folds) > across and (longest := max(folds)) > 1:
        for index, cell in enumerate(row):
            if folds[index] == longest:
                each = len(cell.images[0])
                folds[index] = next(fold for parts in range(1, each + 1) if (fold := -(-each // parts)) < longest)
    return tuple(folds)


def _fitted(setter: "_Setter", width: float, height: float | None, margin: float) -> Sheet | None:
    sheet, most = setter.set(width - 2 * margin), (height or math.inf) - 2 * margin
    if sheet is not None and sheet.height > most:
        sheet = setter.set(_greatest(lambda each: (setter.set(each) or Sheet(0)).height <= most, sheet.width, 12))
    if sheet is None:
        return None
    height = height or sheet.height + 2 * margin
    return Sheet(width, height, sheet.parts, ((width - sheet.width) / 2, (height - sheet.height) / 2))


def _greatest(fits: Callable[[float], bool], high: float, steps: int = 24) -> float:
    low = 0.0
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


class _Setter:
    """Sets a table that is folded in one way."""

    def __init__(self, table: Table, letters: Lettering, folds: Folds) -> None:
        self.table, self.letters = table, letters
        self.lines = {
            cell: [cell.layers] if fold == len(cell.layers) else _wrapped(cell.images, fold)
            for row, each in zip(table.rows, folds, strict=True)
            for cell, fold in zip(row, each, strict=True)
        }
        self.aspects = {cell: _aspect(cell) for cell in self.lines}
        for row in table.rows:  # a 3D view has the shape of the tiles above or beside it
            for index, cell in enumerate(row):
                near = [each[index] for each in table.rows] if table.keys_beside else [*row, *self.lines]
                if not _is_flat(cell) and (flat := next(filter(_is_flat, near), None)):
                    self.aspects[cell] = min(max(self.aspects[flat], 1), 1.8)
        single = all(len(cell.layers) == 1 for cell in self.lines)
        self.gap = _CELL_GAP / 2 if single and table.is_grid else _CELL_GAP
        self.beside = [
            table.keys_beside and row[0].key.parts == 1 and len({(cell.family, cell.key) for cell in row}) == 1
            for row in table.rows
        ]
        rows = (pair for pair in enumerate(table.rows) if not self.beside[pair[0]])
        self.last_row = {(cell.family, cell.key): number for number, row in rows for cell in row}

    def set(self, width: float) -> Sheet | None:
        table, letters = self.table, self.letters
        sides = (keys.width_beside(row[0].key, letters) for row, on in zip(table.rows, self.beside, strict=True) if on)
        right = max((side + self.gap for side in sides), default=0)
        for count in range(1, 4):  # of the lines that the rows' headings take
            left = (count * LINE + 2) * any(any(each) for each in table.headings)
            rows = self._sized(width - left - right)
            if min(max(block.tile) for row in rows for block in row) < _LEAST_TILE:
                return None
            needs = (letters.caption(*each, self._height(row)) for each, row in zip(table.headings, rows, strict=False))
            if max(map(len, needs), default=0) <= count:
                break
        sheet, slots = Sheet(0, LINE * bool(table.stamp)), self._slots(rows)
        span = max(self._span(each) for each in slots)
        sheet.width = left + span + right
        if table.stamp:
            sheet.parts.append(Text(sheet.width - letters.width(table.stamp), 0, table.stamp, muted=True))
        for number, row in enumerate(rows):
            lefts = list(accumulate((slot + self.gap for slot in slots[number]), initial=left))
            lefts[-1] = left + span + self.gap  # the last cell's words may use what the row leaves
            self._set_row(sheet, number, row, lefts, rows[number - 1] if number else None)
            sheet.height += (self.gap if table.is_grid else _ROW_GAP) * (number + 1 < len(rows))
        return sheet

    def filling(self, rows: Sequence[Sequence[Cell]], room: float) -> float:
        """The height of a tile at which the widest row just fits."""

        def fits(height: float) -> bool:
            return max(map(self._span, self._slots([self._blocks(row, height, room) for row in rows]))) <= room

        return _greatest(fits, 8 * max(room, 0))

    def _blocks(self, row: Sequence[Cell], height: float, room: float) -> list[_Block]:
        tall = max(len(self.lines[cell]) for cell in row) * (height + _TILE_GAP) - _TILE_GAP
        least = 0 if self.table.keys_beside else min(_GOOD_SCENE, 0.9 * room / len(row) - self.gap)
        sides = (height if _is_flat(cell) else max(tall, least / self.aspects[cell]) for cell in row)
        return [self._block(cell, side) for cell, side in zip(row, sides, strict=True)]

    def _sized(self, room: float) -> list[list[_Block]]:
        table = self.table
        if table.tiles == "weights" and not table.is_grid:
            return [list(self._weighted(row, room)) for row in table.rows]
        common = self.filling(table.rows, room)
        if table.is_grid:
            return [self._blocks(row, common, room) for row in table.rows]
        # 3D views need room for their axes, and have no pixels to keep equal.
        limits = (room / 2 if table.tiles == "rows" else room / 3 * (not any(map(_is_flat, row))) for row in table.rows)
        return [
            self._blocks(row, max(common, min(self.filling([row], room), limit)) if limit else common, room)
            for row, limit in zip(table.rows, limits, strict=True)
        ]

    def _block(self, cell: Cell, height: float) -> _Block:
        width = height * min(self.aspects[cell], _WIDEST)
        return _Block(cell, self.lines[cell], (width, width / self.aspects[cell]))

    def _weighted(self, row: Sequence[Cell], room: float) -> Iterator[_Block]:
        for cell in row:
            share = (room - self.gap * (len(row) - 1)) * cell.weight / sum(each.weight for each in row)
            width = (share + _TILE_GAP) / max(map(len, self.lines[cell])) - _TILE_GAP
            yield self._block(cell, width / min(self.aspects[cell], _WIDEST))

    def _slots(self, rows: list[list[_Block]]) -> list[list[float]]:
        widths = [[block.width for block in row] for row in rows]
        if not self.table.is_grid:
            return widths
        return [[max(column) for column in zip(*widths, strict=True)]] * len(rows)

    def _span(self, slots: list[float]) -> float:
        return sum(slots) + self.gap * (len(slots) - 1)

    def _height(self, row: list[_Block]) -> float:
        return max(len(block.lines) * (block.tile[1] + _TILE_GAP) - _TILE_GAP for block in row)

    def _labels(self, block: _Block) -> dict[int, str]:
        """By layer, in the longest form in which they all fit."""
        content = block.cell.picture.content
        if not isinstance(content, Layers) or not any(content.labels) or len(block.cell.layers) == 1:
            return {}
        long = [", ".join(content.labels[layer].split("  ")) for layer in block.cell.layers]
        short = [" ".join(word.strip(",") for word in each.split() if word not in ("k", "=", "bin")) for each in long]
        for form in long, short, [each.split(" ")[-1] for each in short]:
            if max(map(self.letters.width, form)) <= block.tile[0]:
                return dict(zip(block.cell.layers, form, strict=True))
        return {}

    def _set_row(self, sheet: Sheet, number: int, row: list[_Block], lefts: list[float], above: list | None) -> None:
        table, letters, parts = self.table, self.letters, sheet.parts
        slots = [after - before - self.gap for before, after in pairwise(lefts)]
        captions = [letters.caption(b.cell.letter, b.cell.caption, slot) for b, slot in zip(row, slots, strict=True)]
        labels = [self._labels(block) for block in row]
        for index, block in enumerate(row if table.is_grid and above else ()):
            if len(block.lines) == 1 and labels[index] == self._labels(above[index]):  # type: ignore[index]
                labels[index] = {}
        lines = max(map(len, captions))  # they end on one line, and the pictures begin on one
        head = lines + any(labels)
        top, bottoms = sheet.height + head * LINE + 0.5 * bool(head), []
        for block, left, slot, caption, named in zip(row, lefts, slots, captions, labels, strict=False):
            parts += [
                keys.moved(text, left, sheet.height + (lines - len(caption)) * LINE)
                for line in caption
                for text in line
            ]
            bottom = self._set_block(sheet, block, left, top, named)
            for line in letters.lines(block.cell.note, slot):
                parts.append(Text(left, bottom + 1, line, muted=True))
                bottom += LINE
            bottoms.append(bottom)
        sheet.height = max(bottoms)
        if table.headings:
            height = max(tile.place.bottom() for tile in sheet.tiles) - top
            heading = letters.caption(*table.headings[number], height, centred=True)[:3]
            x = lefts[0] - 2 - len(heading) * LINE
            parts += [replace(t, x=x + t.y, y=top + height - t.x, turned=True) for line in heading for t in line]
        if self.beside[number]:
            drawn, height = keys.beside(row[0].cell.key, lefts[-1], top, self._height(row), letters)
            parts += drawn
            sheet.height = max(sheet.height, top + height)
            return
        final = number + 1 == len(table.rows)
        for shared, run in groupby(range(len(row)), lambda index: (row[index].cell.family, row[index].cell.key)):
            first, last = (indices := list(run))[0], indices[-1]
            if shared[1].parts and self.last_row[shared] == number:
                y, span = max(bottoms[first : last + 1]) + 3, lefts[last + 1] - self.gap - lefts[first]
                if shared[1].ticks:  # a row's last slot runs on to the margin, and its bar should not
                    pictures = max(map(len, row[last].lines)) * (row[last].tile[0] + _TILE_GAP) - _TILE_GAP
                    span = min(span, lefts[last] - lefts[first] + max(pictures, _LEAST_BAR))
                drawn, height = keys.under(shared[1], lefts[first], y, span, letters)
                parts += drawn
                sheet.height = max(sheet.height, y + height + 2 * (not final))

    def _set_block(self, sheet: Sheet, block: _Block, left: float, top: float, labels: dict[int, str]) -> float:
        """Returns its bottom."""
        width, height = block.tile
        for number, line in enumerate(block.lines):
            y = top + number * (height + _TILE_GAP + (LINE - 1) * bool(labels))
            for column, layer in enumerate(line):
                x = left + column * (width + _TILE_GAP)
                sheet.parts.append(Tile(QRectF(x, y, width, height), block.cell, layer))
                sheet.parts += [Text(x, y - LINE, labels[layer], muted=True)] if labels else []
        return y + height


def _wrapped(rows: Sequence[Sequence[int]], fold: int) -> list[Sequence[int]]:
    return [row[first : first + fold] for row in rows for first in range(0, len(row), fold)]


def _is_flat(cell: Cell) -> bool:
    return isinstance(cell.picture.content, Layers)


def _aspect(cell: Cell) -> float:
    content = cell.picture.content
    if isinstance(content, Layers):
        return content.extent[0] / content.extent[1]
    if isinstance(content, Scene):
        across, up = outline(content.size, cell.picture.orbit)
        return min(max(across / up, 0.9), 1.8)
    return 4 / 3
