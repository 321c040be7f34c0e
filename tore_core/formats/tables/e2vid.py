"""E2VID's text: a line `width height`, and then `t x y p` for each event, with `t` in seconds."""

import re
from pathlib import Path

from tore_core.formats.selection import Export
from tore_core.formats.tables.text_writer import write_lines

_BEGINNING = re.compile(rb"([1-9]\d{0,3}) ([1-9]\d{0,3})\r?\n(?:\Z|-?\d+\.\d{6,} (\d+) (\d+) [01]\r?\n)")


def stated_size(head: bytes) -> tuple[int, int] | None:
    """If a file that begins so is laid out in this way."""
    if not (match := _BEGINNING.match(head)):
        return None
    width, height, x, y = (int(number or 0) for number in match.groups())
    return (width, height) if x <= width and y <= height else None


def write(export: Export, path: Path) -> None:
    export.cannot_hold("E2VID's text", "frames", "triggers", "IMU samples", "labels")
    write_lines(export, path, f"{export.width} {export.height}", " ", 6)
