"""Files joined end to end, as `cat` makes them: each part begins with a header of its own."""

import mmap
from collections.abc import Callable, Iterator
from typing import BinaryIO

from tore_core.errors import ReadError
from tore_core.formats.reading import Reading


def read_parts(reading: Reading, read_part: Callable[[Reading, BinaryIO], Iterator[float]]) -> Iterator[float]:
    """`read_part` reads one header and its data, and leaves the file where it stopped."""
    with reading.path.open("rb") as file:
        yield from read_part(reading, file)
        while (start := file.tell()) < reading.bytes:
            reading.in_later_part = True
            try:
                yield from read_part(reading, file)
            except ReadError:
                reading.ends_at(start)
                return
            reading.notes.count("Further recordings joined to the file's end, read as part of it: {}.")


def seek_header(file: BinaryIO, magic: bytes) -> int:
    """Move on to the next header or else to the end, and return how many bytes that skips."""
    start = file.tell()
    if not file.read(1):
        return 0
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = data.find(magic, start)
        return file.seek(found if found >= 0 else len(data)) - start
