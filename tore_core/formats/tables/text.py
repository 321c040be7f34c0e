"""Text tables: one event a line, with any usual separator, and the Event Camera Dataset's folder around one."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise

import numpy as np

from tore_core.formats.reading import BLOCK_BYTES, Reading
from tore_core.formats.tables import dataset_folder, e2vid
from tore_core.formats.tables.conventions.columns import by_name, named_roles
from tore_core.formats.tables.numbers import count_lines, parse_rows
from tore_core.formats.tables.table import Table
from tore_core.formats.tables.text_header import Selection, header_names, stated_sides, stated_size, with_units
from tore_core.threads import CORES, split

MAX_LINE_BYTES = 1 << 16
_TITLE_LINES = 32  # above a header that comes this early, even rows of numbers are no events
_LINE = re.compile(rb"(?:\xef\xbb\xbf)?([^\r\n]+)")
_SKIPPED = "Lines that are not events, skipped: {}."
_NUMBER = r"[-+]?(?:\d[\d.,]*|\.\d+)(?:e[-+]?\d+)?|true|false|on|off"
_ROW = re.compile(rf"(?i)[\s,;|\"'(\[]*(?>(?:{_NUMBER})(?:[\s,;|\"')\]]+|$))+")


def read(reading: Reading) -> Iterator[float]:
    with reading.path.open("rb") as file:
        head = file.read(4 * MAX_LINE_BYTES)
        if b"\0" in head[:256]:
            raise reading.refusal("is not UTF-8 text: if it is a table, save it as UTF-8")
        if e2vid_size := e2vid.stated_size(head):
            reading.state_size(e2vid_size)
            if head.count(b"\n") == 1:
                return
        start, names, row, selection = _read_preamble(reading, head, 4)
        if not row:
            _table(reading, names, len(names), row)  # only for the size that our header states
            return
        parser = _Parser(reading, row, len(names), selection, line=head.count(b"\n", 0, start) + 1)
        if e2vid_size:
            table = Table(reading, list("txyp"), "s", usually_from_zero=True)
        else:
            table = _table(reading, names, parser.width, row)
        file.seek(start)
        while data := file.read(BLOCK_BYTES):
            end = max(data.rfind(b"\n"), data.rfind(b"\r", -MAX_LINE_BYTES)) + 1
            if len(data) - end > MAX_LINE_BYTES:
                raise reading.refusal(f"has a line of over {MAX_LINE_BYTES:,} bytes, so it is no table of events")
            if end < len(data) < BLOCK_BYTES:
                table.add(parser.parse(data + b"\n", len(data) + 1, unended=True))
            else:
                table.add(parser.parse(data, end))
                file.seek(end - len(data), os.SEEK_CUR)
            yield file.tell() / reading.bytes * (0.9 if reading.path.name == "events.txt" else 1)
    table.finish()
    if reading.path.name == "events.txt" and not reading.events_only:
        yield from dataset_folder.read_companions(reading, table)


def _read_preamble(reading: Reading, head: bytes, least: int) -> tuple[int, list[str], str, Selection | None]:
    """Where the rows begin; the column names, if any; the numbers of the first row, if any; and the cells to read.

    A row has at `least` so many numbers.
    """
    sides: dict[str, int] = {}
    skipped = 0
    names: list[str] = []
    short, selection, after_header = "", None, False
    partly: list[str] = []  # a header in which not every column's name is known
    titles_end = _titles_end(head)
    for line in _LINE.finditer(head):
        whole = line[1][:1000].decode(errors="replace")
        text = whole.strip()
        cells = selection.row(whole) if selection else ""
        uncommented = re.split("[#%]", text)[0]
        row = _ROW.match(uncommented) if len(names) > 4 else _ROW.fullmatch(uncommented)  # named remarks may follow
        selected = _ROW.fullmatch(cells)
        if (row := selected or row) and len(fields := _fields(row[0], False)) >= least and line.start() >= titles_end:
            if not names and fields == list(map(str, range(len(fields)))):  # pandas numbers unnamed columns
                continue
            if re.search(r"\d[ \xa0\u202f]\d{3}\b" if ";" in row[0] else r"\d[\xa0\u202f]\d{3}\b", row[0]):
                raise reading.refusal(f"has digits in groups, as in {text[:60]!r}: save plain numbers")
            reading.notes.count(_SKIPPED, skipped)
            if len(sides) == 2 and reading.size_guessed:
                reading.state_size((sides["w"], sides["h"]))
            if selected:
                names = [names[index] for index in sorted((by_name(names) or {}).values())]
            names = names or (partly if len(partly) <= len(fields) else [])
            return line.start(1), names, row[0], selection if selected else None
        header = header_names(text)
        below_header, after_header = after_header, False
        sides |= stated_sides(text)
        if size := stated_size(text):
            reading.state_size(size)
        elif by_name(header):
            names = header
            selection = None if reading.options["columns"] else Selection.of(whole)
            after_header = True
        elif sum(bool(_ROW.fullmatch(field)) for field in _fields(text, False)) >= 3 and not re.match("[#%] ", text):
            skipped += 1
            short = short or text
        elif below_header:
            names = with_units(names, _fields(text.lstrip("#%/ "), False))
        elif named_roles(header).keys() >= set("xy"):
            partly = header
    if short and least == 4 and not names:
        return _read_preamble(reading, head, 3)  # a table with no polarity
    if short:
        raise reading.refusal(f"has rows such as {short[:60]!r}, without all four of t, x, y and polarity: mend them")
    if after_header and len(head) == reading.bytes:
        return len(head), names, "", None
    raise reading.refusal("has no rows of t, x, y and polarity, so it is not an event recording: choose another file")


def _titles_end(head: bytes) -> int:
    """Where the first header begins, if it comes early and is not a comment below the first rows."""
    for line in islice(_LINE.finditer(head), _TITLE_LINES):
        if re.search(rb"(?i)x|col", line[1]) and by_name(header_names(line[1][:1000].decode(errors="replace"))):
            return 0 if line[1].lstrip().startswith((b"#", b"%", b"/")) else line.start()
    return 0


def _fields(row: str, decimal_comma: bool) -> list[str]:
    return re.findall(r"[^\s;|\"'()\[\]]+" if decimal_comma else r"\"[^\"]+\"|[^\s,;|\"'()\[\]]+", row)


def _table(reading: Reading, names: list[str], width: int, row: str) -> Table:
    if len(names) > width and not by_name(names[:width]):  # a sentence about the columns, not a header
        names = []
    names = names[:width] if len(names) >= width else ["", *names] * (len(names) == width - 1)  # pandas adds an index
    sides = dict(re.findall(r"\b([xy])@(\d+)", " ".join(names).lower()))  # faery's header, and ours
    if len(sides) < 2:
        return Table(reading, names)
    reading.state_size((int(sides["x"]), int(sides["y"])))
    reading.clock.trusted = names == f"t x@{sides['x']} y@{sides['y']} p".split()  # just as we write it
    return Table(reading, names, None if re.search(r"\d\.\d", row) else "us", origin=0)


class _Parser:
    def __init__(self, reading: Reading, row: str, named: int, selection: Selection | None, line: int) -> None:
        self.selection = selection
        self.reading = reading
        self.line = line
        fields = _fields(row, True)  # commas are decimal if something else separates the fields
        least = 3 if re.search("[;\t]", row) else 4
        self.decimal_comma = len(fields) >= least and not any(one[0] == "," or one[-1] == "," for one in fields)
        self.width = len(_fields(row, self.decimal_comma))
        self.remarks = named > self.width

    def parse(self, data: bytes, end: int, unended: bool = False) -> list[np.ndarray]:
        """The columns of the whole lines in `data[:end]`. If the last was `unended`, it may be cut short."""
        cuts = sorted({0, end, *(data.find(b"\n", end * part // CORES, end) + 1 for part in range(1, CORES))})
        texts = [np.frombuffer(data, np.uint8, last - first, first) for first, last in pairwise(cuts)]
        parts = []
        results = split(lambda first, last: list(map(self._parse_part, texts[first:last])), len(texts))
        for first, (values, lines, skipped, bad) in zip(cuts, chain(*results), strict=False):
            parts.append(values)
            self.reading.notes.count(_SKIPPED, skipped)
            if bad >= 0:
                row = data[first + bad : end].splitlines()[0]
                if not (unended and first + bad + len(row) + 1 == end):
                    number = self.line + data.count(10, first, first + bad)
                    where = f"{row[:60].decode(errors='replace')!r} on line {number:,}"
                    raise self.reading.refusal(f"has {where}, not {self.width} plain numbers: mend or delete it")
                self.reading.cut_off(len(row))
            self.line += lines
        columns = np.concatenate(parts, axis=1)
        if unended and columns.shape[1] > 16 and _ends_in_part_of_a_time(columns[-1]):
            self.reading.cut_off(end - 2 - data.rfind(b"\n", 0, end - 1))
            columns = columns[:, :-1]
        return list(columns)

    def _parse_part(self, text: np.ndarray) -> tuple[np.ndarray, int, int, int]:
        if self.selection:
            text = self.selection.blank(text)
        feeds, returns = count_lines(text)
        values = np.empty((self.width, min(feeds + returns, len(text) // (2 * self.width)) + 1))
        rows, skipped, bad = parse_rows(text, values, self.decimal_comma, self.remarks)
        return values[:, :rows], feeds, skipped, bad


def _ends_in_part_of_a_time(column: np.ndarray) -> bool:
    return bool(column[-1] <= column[-2] / 9 and column[-2] > 2 and (np.diff(column[-17:-1]) >= 0).all())
