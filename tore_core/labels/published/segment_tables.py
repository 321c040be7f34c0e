"""The tables that cut a long recording into samples: DVS128 Gesture's by time, and SL-Animals' by event number."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tore_core.errors import ReadError
from tore_core.inference.label_tables import decoded, find_header, has_columns, read_lines, read_rows, whole_number
from tore_core.recording.recording import Recording

NAME_TABLES = ("gesture_mapping.csv", "SL-Animals-DVS_gestures_definitions.csv")
_UNITS = ("usec", "ev")


class Row(NamedTuple):
    id: str
    name: str
    span: tuple[int, int]
    by_number: bool  # the span counts events, not microseconds


def table_unit(file: Path) -> str | None:
    """None unless it is such a table."""
    return next((unit for unit in _UNITS if has_columns(file, _columns(unit))), None)


def lacks_header(file: Path) -> bool:
    """Whether it has only such a table's name and rows. Its unit cannot be told."""
    if not file.name.lower().endswith("_labels.csv"):
        return False
    with file.open("rb") as opened:
        return bool(re.match(r"\s*\w+([,;\t] *\d+){2}\s*(\n|$)", decoded(opened.read(256), "replace")))


def recording_stem(table: Path) -> str:
    return table.stem.lower().removesuffix("_labels")


def read_table(table: Path, unit: str, names: dict[str, str]) -> Iterator[Row]:
    for line, row in read_rows(table, _columns(unit)):
        label, start, end = (row[column] for column in _columns(unit))
        try:
            span = whole_number(start), whole_number(end)
        except (ValueError, OverflowError) as error:
            raise ReadError(f"Line {line} of {table.name} needs whole numbers for its start and end.") from error
        label = re.sub(r"^(\d+)[.,]0*$", r"\1", label)  # pandas writes 1.0 in a column that has a gap
        yield Row(f"row {label} {span[0]} {span[1]}", names.get(label, label), span, unit == "ev")


def read_names(tables: Iterable[Path]) -> dict[str, str]:
    """The classes' names by their numbers. Each of `tables` has a header, and a number and a name in each row."""
    names = {}
    for table in tables:
        lines = read_lines(table)
        separator = (find_header(lines, ("action", "label")) or (0, ";" if ";" in "".join(lines[:1]) else ","))[1]
        for line in lines:
            cells = sorted((cell.strip(' "') for cell in line.split(separator)[:2]), key=str.isdecimal)
            if [cell.isdecimal() for cell in cells] == [False, True] and cells[0]:
                names[cells[1]] = cells[0]
    return names


def times_of(span: tuple[int, int], by_number: bool, recording: Recording) -> tuple[int, int] | None:
    """None if it lies outside the recording."""
    start, end = span
    if by_number:
        last = min(end, recording.stop)
        return (recording.time_at(start), recording.time_at(last - 1) + 1) if 0 <= start < last else None
    return None if end <= max(start, recording.start) or start >= recording.end else (start, min(end, recording.end))


def _columns(unit: str) -> tuple[str, str, str]:
    return "class", f"starttime_{unit}", f"endtime_{unit}"
