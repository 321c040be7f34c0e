"""Small tables of labels, as spreadsheets and scripts save them."""

import codecs
import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from tore_core.errors import ReadError

_HEADER_LINES = 50


def read_lines(path: Path) -> list[str]:
    try:
        return decoded(path.read_bytes()).splitlines()
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise ReadError(f"{path.name} is not UTF-8 text: save it as CSV in UTF-8.") from error


def decoded(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Excel's "Unicode text" and PowerShell write."""
    return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig", errors)


def find_header(lines: list[str], names: Collection[str]) -> tuple[int, str] | None:
    """The line that has all of the lower-case `names` in any case, and the separator between them."""
    for number, line in enumerate(lines[:_HEADER_LINES]):
        for separator in ",;\t| ":
            if set(names) <= {cell.lower() for cell in next(_split([line[:10_000].lstrip("# ")], separator))}:
                return number, separator
    return None


def has_columns(path: Path, names: Collection[str]) -> bool:
    """Whether it is a CSV file with such a header. Only its beginning is read, as it may be a long recording."""
    if path.suffix.lower() != ".csv" or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return find_header(decoded(file.read(8192), "replace").splitlines(), names) is not None
    return False


def read_rows(path: Path, names: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and cells by column. Column names are in lower case, unless only case tells two apart."""
    lines = read_lines(path)
    found = find_header(lines, names)
    if found is None:
        raise ReadError(f"{path.name} has no header with the columns {', '.join(names)}.")
    first, separator = found
    try:
        rows = _split([lines[first].lstrip("# "), *lines[first + 1 :]], separator)
        header = next(rows)
        header = [name if name.lower() in header else name.lower() for name in header]
        for number, row in enumerate(rows, first + 2):
            if any(row) and not row[0].startswith("#"):
                yield number, dict.fromkeys(header, "") | dict(zip(header, row, strict=False))
    except csv.Error as error:
        raise ReadError(f"{path.name} is not a table: {error}.") from error


def number(cell: str) -> float:
    """With a decimal point or comma; NaN for an empty cell."""
    return float(cell.replace(",", ".") or "nan")


def whole_number(cell: str) -> int:
    if re.fullmatch(
        r"[+-]?[1-9]\d{0,2}(,\d{3})+|[+-]?[1-9]\d{0,2}(\.\d{3}){2,}", cell
    ):  # as a spreadsheet groups digits
        cell = re.sub("[,.]", "", cell)
    value = int(cell) if re.fullmatch(r"[+-]?\d+", cell) else round(number(cell))
    if abs(value) >= 2**62:
        raise OverflowError(cell)
    return value


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    return ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
