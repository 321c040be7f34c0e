"""Text tables: one event a line, with any usual separator, and the Event Camera Dataset's folder around one."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from tore_core.formats import dataset_folder
from tore_core.formats.columns import by_name
from tore_core.formats.export import Export
from tore_core.formats.numbers import format_rows, parse_rows
from tore_core.formats.reading import BLOCK_BYTES, Reading
from tore_core.formats.table import Table
from tore_core.threads import CORES, split

MAX_LINE_BYTES = 1 << 16
_NUMBER = r"[-+]?(?:\d[\d.,]*|\.\d+)(?:e[-+]?\d+)?|true|false|on|off"
_ROW = re.compile(rf"(?i)[\s,;|\"'(\[]*(?>(?:{_NUMBER})(?:[\s,;|\"')\]]+|$))+")
_GEOMETRY = re.compile(r"(?i)(?:geometry|resolution|size)\W*(\d+)\s*[x×,;\s]\s*(\d+)|^\W*(\d+)[\s,;]+(\d+)[\s,;]*$")


def read(reading: Reading) -> Iterator[float]:
    with reading.path.open("rb") as file:
        head = file.read(BLOCK_BYTES)
        if b"\0" in head[:256]:
            raise reading.refusal("is not UTF-8 text: if it is a table, save it as UTF-8")
        start, line, names, rows = _read_preamble(reading, head)
        decimal_comma = _has_decimal_commas(rows)
        width = len(_fields(rows[0], decimal_comma))
        names = (
            names if len(names) == width else ["", *names] if len(names) == width - 1 else []
        )  # pandas adds an index
        sides = dict(re.findall(r"(?i)\b([xy])@(\d+)", " ".join(names).lower()))
        if len(sides) == 2:
            reading.state_size(int(sides["x"]), int(sides["y"]))
        microseconds = len(sides) == 2 and not re.search(r"\d\.\d", rows[0])
        table = Table(reading, names, "us" if microseconds else None, 0 if len(sides) == 2 else None)
        data = head[start:]
        while data:
            more = file.read(BLOCK_BYTES)
            end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 if more else len(data)
            if len(data) - end > MAX_LINE_BYTES:
                raise reading.refusal(f"has a line of over {MAX_LINE_BYTES:,} bytes, so it is no table of events")
            table.add(_parse(reading, data, end, width, decimal_comma, line, last=not more))
            line += np.count_nonzero(np.frombuffer(data, np.uint8, end) == 10)
            yield (file.tell() - len(more)) / reading.bytes * 0.9
            data = data[end:] + more
    table.finish()
    if reading.path.name == "events.txt":
        yield from dataset_folder.read_companions(reading, table)


def _read_preamble(reading: Reading, head: bytes) -> tuple[int, int, list[str], list[str]]:
    """Where the rows begin, in bytes and lines; the column names, if any; and the first few rows."""
    lines = head[: 4 * MAX_LINE_BYTES].splitlines(keepends=True)
    names: list[str] = []
    for number, raw in enumerate(lines):
        text = raw.decode("utf-8-sig", "replace").strip()
        if _is_row(text):
            rows = [text, *filter(_is_row, (one.decode(errors="replace").strip() for one in lines[number:][1:50]))]
            return sum(map(len, lines[:number])) + 3 * raw.startswith(b"\xef\xbb\xbf"), number + 1, names, rows
        if size := _GEOMETRY.search(text):
            reading.state_size(*(int(side) for side in size.groups() if side))
        bare = text.lstrip("#%/ ")
        for words in (re.split(r"[,;|\t]", bare), re.sub(r"\s+(?=[(\[])", "", bare).split()):
            words = [word.strip(" \"'") for word in words]
            if by_name(words):
                names = list(filter(None, words))
    raise reading.refusal("has no rows of t, x, y and polarity, so it is not an event recording: choose another file")


def _is_row(text: str) -> bool:
    text = re.split("[#%]", text)[0]
    return len(text) < 1000 and bool(_ROW.fullmatch(text)) and len(_fields(text, False)) >= 4


def _fields(row: str, decimal_comma: bool) -> list[str]:
    row = re.split("[#%]", row)[0]
    return re.findall(r"[^\s;|\"'()\[\]]+" if decimal_comma else r"\"[^\"]+\"|[^\s,;|\"'()\[\]]+", row)


def _has_decimal_commas(rows: list[str]) -> bool:
    """Whether something other than commas separates the fields."""
    fields = [_fields(row, True) for row in rows]
    return all(len(row) >= 4 and not any(one[0] == "," or one[-1] == "," for one in row) for row in fields[:1])


def _parse(
    reading: Reading, data: bytes, end: int, width: int, decimal_comma: bool, line: int, last: bool
) -> list[np.ndarray]:
    text = np.frombuffer(data, np.uint8, end)
    cuts = [0, *(data.find(b"\n", end * part // CORES, end) + 1 or end for part in range(1, CORES)), end]
    spans = list(pairwise(cuts if end > 1 << 16 else [0, end]))
    parse = partial(parse_rows, width=width, decimal_comma=decimal_comma)
    results = split(lambda a, b: [parse(text[first:stop]) for first, stop in spans[a:b]], len(spans))
    parts = []
    for (first, _), (values, skipped, bad) in zip(spans, (one for part in results for one in part), strict=True):
        parts.append(values)
        reading.notes.count("Lines of text among the events, skipped: {}.", skipped)
        if bad < 0:
            continue
        rest = data[first + bad : end]
        row = rest.splitlines()[0]
        if not (last and row == rest):
            number, shown = line + data.count(b"\n", 0, first + bad), row[:60].decode(errors="replace")
            raise reading.refusal(f"has {shown!r} on line {number:,}, not {width} plain numbers: mend or delete it")
        reading.cut_off(len(rest))
    return list(np.concatenate(parts, axis=1))


def write(export: Export, path: Path) -> None:
    export.cannot_hold("CSV", "frames", "triggers", "IMU samples", "labels")
    with path.open("wb") as file:  # the size goes where faery puts it, so that the header stays one line
        file.write(f"t,x@{export.width},y@{export.height},p\n".encode())
        for run in export.runs():
            file.write(format_rows(np.stack([run[name] for name in "txyp"], axis=1)).data)
