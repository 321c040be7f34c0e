"""Just enough to read FlatBuffers tables, one at a time or a whole vector of them at once."""

import struct

import numpy as np
from numpy.typing import DTypeLike


class Table:
    def __init__(self, data: bytes, pointer: int) -> None:
        """The table that the offset at `pointer` leads to."""
        self.data = data
        self.start = pointer + self._read("<I", pointer)
        self._slots = self.start - self._read("<i", self.start)

    def _read(self, code: str, position: int) -> int:
        if position < 0:
            raise ValueError("an offset leads outside the buffer")
        return struct.unpack_from(code, self.data, position)[0]

    def _field(self, slot: int) -> int:
        offset = self._read("<H", self._slots + 4 + 2 * slot) if 4 + 2 * slot < self._read("<H", self._slots) else 0
        return offset and self.start + offset

    def number(self, slot: int, code: str, default: int = 0) -> int:
        return self._read(code, position) if (position := self._field(slot)) else default

    def _vector(self, slot: int) -> tuple[int, int]:
        """Its length, and where its first element is."""
        if not (position := self._field(slot)):
            return 0, 0
        position += self._read("<I", position)
        return self._read("<I", position), position + 4

    def array(self, slot: int, dtype: DTypeLike) -> np.ndarray:
        return np.frombuffer(self.data, dtype, *self._vector(slot))

    def columns(self, slot: int, dtypes: list[str]) -> list[np.ndarray]:
        """The first fields of a vector of tables, one array each. A field that is left out is 0."""
        offsets = self.array(slot, "<u4")
        starts = self._vector(slot)[1] + 4 * np.arange(len(offsets)) + offsets
        slots = starts - self._gather(starts, "<i4")
        lengths = self._gather(slots, "<u2")
        columns = []
        for index, dtype in enumerate(dtypes):
            listed = 4 + 2 * index < lengths
            offset = self._gather((slots + 4 + 2 * index) * listed, "<u2") * listed
            columns.append(np.where(offset > 0, self._gather((starts + offset) * (offset > 0), dtype), 0))
        return columns

    def _gather(self, positions: np.ndarray, dtype: str) -> np.ndarray:
        count = len(self.data) - np.dtype(dtype).itemsize + 1
        return np.ndarray(count, dtype, self.data, strides=(1,))[positions]
