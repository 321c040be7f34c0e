"""Just enough of FlatBuffers. The library handles one table at a time, in Python; this handles vectors of them."""

import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

Fields = dict[int, tuple[str, Any]]  # by slot: a dtype, and a value or a column of them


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


def build(identifier: bytes, fields: Fields, slot: int, vector: np.ndarray | Fields, count: int = 0) -> bytes:
    """A size-prefixed buffer: a root table of `fields`, with a vector in `slot`.

    The vector is an array of scalars or structs, or else `count` tables given as their columns.
    """
    slots, root = _tables({**fields, slot: ("<u4", 0)}, 1)
    start = 16 + len(slots)
    root["slots"] = len(slots)
    place = struct.unpack_from("<H", slots, 4 + 2 * slot)[0]
    root[str(slot)] = root.itemsize + 4 - place  # past four bytes that align the elements
    if isinstance(vector, np.ndarray):
        count, elements = len(vector), [vector.tobytes()]
    else:
        shared, tables = _tables(vector, count)
        offsets = np.zeros(count + count % 2, "<u4")
        tables["slots"] = len(shared) + tables.itemsize * np.arange(count)
        offsets[:count] = offsets.nbytes + tables["slots"] - 4 * np.arange(count)
        elements = [offsets.tobytes(), shared, tables.tobytes()]
    parts = [slots, root.tobytes(), struct.pack("<4xI", count), *elements, bytes(8)]  # a string must end in a zero
    return b"".join([struct.pack("<II4s4x", 12 + sum(map(len, parts)), start - 4, identifier), *parts])


def _tables(fields: Fields, count: int) -> tuple[bytes, np.ndarray]:
    """The table of slots that they share, and the tables themselves; both are padded to eight bytes."""
    layout = np.dtype(
        [("slots", "<i4"), *((str(slot), dtype) for slot, (dtype, _) in fields.items()), ("", "<i8", 0)], align=True
    )
    tables = np.zeros(count, layout)
    places = [0] * (max(fields) + 1)
    for slot, (_, values) in fields.items():
        tables[str(slot)] = values
        places[slot] = layout.fields[str(slot)][1]  # type: ignore[index]
    slots = struct.pack(f"<{2 + len(places)}H", 4 + 2 * len(places), layout.itemsize, *places)
    return slots + bytes(-len(slots) % 8), tables
