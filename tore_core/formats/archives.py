"""Opens the ZIP archive that a file begins with. Python's own reader takes the last, and is silent about the rest."""

import io
import mmap
import os
import struct
import zipfile
from typing import BinaryIO

from tore_core.formats.reading import JOINED, Reading

_END = struct.Struct("<4s8xIIH")  # the last record: its mark, the directory's length and place, a comment's length
_MARK = b"PK\x05\x06"
_ZIP64_RECORDS = 76  # bytes between the directory and the last record, in archives that have them
_TOO_FAR = 2**32 - 1


def open_zip(reading: Reading, file: BinaryIO) -> zipfile.ZipFile:
    length = file.seek(0, os.SEEK_END)
    file.seek(last := max(length - _END.size, 0))
    if _end_of_archive(file.read(), last) == length:
        return zipfile.ZipFile(file)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = end = 0
        while not end and (at := data.find(_MARK, at + 1)) > 0:
            end = _end_of_archive(data[at : at + _END.size], at)
    end = min(end or length, length)
    reading.notes.count(JOINED, length - end)
    return zipfile.ZipFile(Beginning(file, end))


def _end_of_archive(record: bytes, at: int) -> int:
    """Zero unless this is the last record of an archive that begins where the file does."""
    mark, length, place, comment = _END.unpack(record.ljust(_END.size))
    fits = at - length - place in (0, _ZIP64_RECORDS) or place == _TOO_FAR <= at
    return at + _END.size + comment if mark == _MARK and fits else 0


class Beginning(io.RawIOBase):
    """A file as if it ended sooner."""

    def __init__(self, file: BinaryIO, end: int) -> None:
        self._file, self._end = file, end

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(self._end + offset) if whence == os.SEEK_END else self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        left = max(self._end - self._file.tell(), 0)
        return self._file.read(left if size < 0 else min(size, left))
