"""NumPy's .npy: one matrix or record array. Pickled objects are never loaded."""

import math
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from tore_core.formats.reading import MAX_PACKET_BYTES, Reading
from tore_core.formats.tables import containers

PICKLED = "holds pickled Python objects, which are never loaded as they can run code: save plain arrays instead"
_PLAIN_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00v\x00{'descr': '([<>|][buif]\d)', 'fortran_order': (True|False), 'shape': \(([\d, ]*)\), } *\n"
)


class StreamedArray:
    """An array in a file or an archive, read by slices of rows."""

    def __init__(self, file: IO[bytes], length: int) -> None:
        self._file = file
        shape, self._by_column, self.dtype = _read_header(file)
        self._start = file.tell()
        if len(shape) == 2 and 1 in shape and not self.dtype.names:
            shape = (math.prod(shape),)
        self._by_column &= len(shape) > 1
        self._row_bytes = math.prod(shape[1:]) * self.dtype.itemsize
        self.missing_rows = 0
        if shape and not self.dtype.hasobject and shape[0] * self._row_bytes > length - self._start:
            if self._by_column:
                raise ValueError("cut off")
            self.missing_rows = shape[0] - (length - self._start) // self._row_bytes
            shape = (shape[0] - self.missing_rows, *shape[1:])
        self.shape, self.size = shape, math.prod(shape)
        self.end = length if self.missing_rows else self._start + self.size * self.dtype.itemsize
        self._whole: np.ndarray | None = None

    def __getitem__(self, rows: Any) -> np.ndarray:
        if self.dtype.hasobject:
            raise ValueError(PICKLED)
        if not self.shape:
            return self._read(0, self.dtype.itemsize).reshape(())
        if self._by_column:
            if self._whole is None:
                self._whole = self._read(0, self.size * self.dtype.itemsize).reshape(self.shape, order="F")
            return self._whole[rows]
        first, last, _ = rows.indices(self.shape[0])
        return self._read(first * self._row_bytes, (last - first) * self._row_bytes).reshape(-1, *self.shape[1:])

    def _read(self, offset: int, count: int) -> np.ndarray:
        if count > 8 * MAX_PACKET_BYTES:
            raise ValueError("absurd size")
        if self._file.tell() != self._start + offset:
            self._file.seek(self._start + offset)
        return np.frombuffer(self._file.read(count), self.dtype, count // self.dtype.itemsize)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if plain := _PLAIN_HEADER.fullmatch(file.read(128)):  # NumPy parses it as Python, which takes ten times as long
        return tuple(map(int, re.findall(rb"\d+", plain[3]))), plain[2] == b"True", np.dtype(plain[1].decode())
    while True:
        file.seek(0)
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        try:
            return read_header(file)
        except SystemError as error:  # NumPy uses `ast`, which in early Python 3.11 fails if another thread does too
            if "recursion depth mismatch" not in str(error):
                raise


def read(reading: Reading) -> Iterator[float]:
    with reading.path.open("rb") as file:
        array = StreamedArray(file, reading.bytes)
        if array.dtype.hasobject:
            raise reading.refusal(PICKLED)
        containers.check_count(reading, array.missing_rows)
        reading.notes.count("The file is cut off; rows missing at its end: {}.", array.missing_rows)
        reading.ends_at(array.end)
        arrays = {"events": array}
        if not (streams := containers.find_streams(arrays)):
            raise reading.refusal(f"holds an array of shape {array.shape}, not a table of t, x, y and p")
        yield from containers.read_stream(reading, arrays, containers.choose(reading, arrays, streams))
