"""What a figure holds, before it is given a size."""

from collections.abc import Sequence
from dataclasses import dataclass

from tore_studio.drawing.figure.keys import Key
from tore_studio.drawing.paint_layers import Marks
from tore_studio.drawing.picture import Picture


@dataclass(frozen=True, eq=False)
class Cell:
    """One panel at one time."""

    panel: int  # its id
    picture: Picture  # with no pixels yet
    marks: Marks
    images: Sequence[Sequence[int]]  # the numbers of the layers that it shows, row by row
    family: object  # cells of one family with equal keys have only one drawn
    key: Key
    letter: str = ""
    caption: str = ""
    note: str = ""  # under its pictures
    weight: float = 1.0

    @property
    def layers(self) -> list[int]:
        return [number for row in self.images for number in row]


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[Cell]]
    headings: Sequence[tuple[str, str]] = ()  # a letter and words for each row of a grid
    is_grid: bool = False  # its columns line up
    keys_beside: bool = False
    tiles: str = "equal"
    stamp: str = ""
