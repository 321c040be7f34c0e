"""What the lines above a text table say: the sensor's size, the columns' names and units, and the cells to read."""

import csv
import re
from dataclasses import dataclass

import numpy as np

from tore_core.formats.tables.conventions.columns import by_name, named_roles, named_unit
from tore_core.formats.tables.numbers import blank_cells

_SIZE = re.compile(
    r"(?i)(?:geometry|resolution|(?:^\W*|(?:sensor|image|frame|camera)[\W_]*)size)\W*(\d+)\s*[x×,;\s]\s*(\d+)"
)
_SIDE = re.compile(
    r"(?i)(?:^\W*|[,;]\s*|\d\s+|(?:sensor|image|frame|camera)[\W_]*)(width|height|w|h)[\"']?\s*[:=,;\s]\s*(?=(\d+))"
)
_V2E = re.compile(r"#.*\btime \(float s\), x, y, polarity \(0=off, 1=on\)(.*signal/noise)?")
_PAIR = re.compile(r"\W*(\d+)[\s,;]+(\d+)[\s,;]*")


def stated_size(line: str) -> tuple[int, int] | None:
    """From `geometry 640x480`, or from two bare numbers in a sensor's proportions, which a year and month are not."""
    if match := _SIZE.search(line):
        return int(match[1]), int(match[2])
    if match := _PAIR.fullmatch(line):
        width, height = map(int, match.groups())
        return (width, height) if max(width, height) < 8 * min(width, height) else None
    return None


def stated_sides(line: str) -> dict[str, int]:
    """`w` and `h`, from lines such as `# width: 346`."""
    return {name[0].lower(): int(value) for name, value in _SIDE.findall(line)}


def header_names(line: str) -> list[str]:
    """The line's words, split in the way that finds the most columns' names."""
    if v2e := _V2E.match(line):
        return ["time (float s)", "x", "y", "p", *["label"] * bool(v2e[1])]
    bare = line.strip().lstrip("#%/ ")
    splits = re.split(r"[,;|\t]", bare), re.sub(r"\s+(?=[(\[])", "", bare).split()
    words = max(splits, key=lambda words: len(named_roles(words)))
    return [name for word in words if (name := word.strip(" \"'"))]


@dataclass(frozen=True, eq=False)
class Selection:
    """The cells to read, where a header names others too. Those may be empty or hold any text."""

    delimiter: str
    wanted: np.ndarray

    @classmethod
    def of(cls, header: str) -> "Selection | None":
        for delimiter in "\t;|,":
            cells = _cells(header, delimiter)
            if roles := by_name(cells):
                wanted = np.isin(range(len(cells)), list(roles.values()))
                if not any(cell for cell, read in zip(cells, wanted, strict=True) if not read):
                    return None
                return cls(delimiter, wanted)
        return None

    def row(self, line: str) -> str:
        """The line's wanted cells, or nothing if it is not laid out as the header is."""
        if len(_cells(line, self.delimiter)) != len(self.wanted):
            return ""
        return self.blank(np.frombuffer(line.encode(), np.uint8)).tobytes().decode()

    def blank(self, text: np.ndarray) -> np.ndarray:
        return blank_cells(text, ord(self.delimiter), self.wanted)


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def with_units(names: list[str], cells: list[str]) -> list[str]:
    """The names, with the time's unit added if the `cells` below them are a row of units."""
    roles = by_name(names)
    if not roles or not roles["t"] < len(cells) <= len(names) or not (unit := named_unit(f"t {cells[roles['t']]}")):
        return names
    return [f"{name} {unit}" if index == roles["t"] else name for index, name in enumerate(names)]
