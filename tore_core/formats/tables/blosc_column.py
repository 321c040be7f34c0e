"""Reads an HDF5 column that Blosc compressed, as DSEC's are, with its chunks inflated side by side.

HDF5 inflates one chunk at a time, under a lock. So the chunks go straight to the Blosc inside `hdf5plugin`.
"""

import ctypes
import struct
from collections.abc import Callable
from functools import cache, partial

import h5py
import hdf5plugin
import numpy as np

from tore_core.formats.tables.containers import ROWS
from tore_core.threads import begin

_SIZES = struct.Struct("<4xI4xI")  # in a chunk's header: its length when inflated, and as it is


@cache
def _blosc() -> ctypes.CDLL | None:
    """None where the plugin keeps Blosc's functions to itself, or another program's plugin is in use."""
    try:
        library = ctypes.CDLL(hdf5plugin.get_config().registered_filters["blosc"])
        library.blosc_decompress_ctx.argtypes = ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    except (KeyError, OSError, AttributeError):
        return None
    return library


def filters_of(dataset: h5py.Dataset) -> list[int]:
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(index)[0] for index in range(properties.get_nfilters())]


class BloscColumn:
    """While one block of chunks is in use, the next is being inflated."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._count, self._chunk = dataset, len(dataset), dataset.chunks[0]
        self._dtype, self._block = dataset.dtype, max(2 * ROWS // self._chunk, 1) * self._chunk
        self.step = min(self._block, 2 * ROWS)  # rows that are asked for so many at a time need no copying
        self._begun: dict[int, Callable[[], np.ndarray | None]] = {}  # by their first rows

    @staticmethod
    def suits(dataset: h5py.Dataset) -> bool:
        numbers = dataset.ndim == 1 and dataset.dtype.kind in "uif"
        if not numbers or filters_of(dataset) != [hdf5plugin.BLOSC_ID]:
            return False
        return dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype) and _blosc() is not None

    def __getitem__(self, rows: slice) -> np.ndarray:
        first, last, step = rows.indices(self._count)
        if first >= last or step != 1:
            return self._dataset[rows]
        starts = range(first - first % self._block, min(2 * last - first, self._count), self._block)
        self._begun = {start: self._begun.get(start) or self._begin(start) for start in starts}
        parts = []
        for start in range(starts.start, last, self._block):
            if (block := self._begun[start]()) is None:
                return self._dataset[rows]  # HDF5 fills in a chunk that was never written, and refuses a damaged one
            parts.append(block[max(first - start, 0) : last - start])
        return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=self._dtype)

    def _begin(self, start: int) -> Callable[[], np.ndarray | None]:
        firsts = range(start, min(start + self._block, self._count), self._chunk)
        try:
            stored = [self._dataset.id.read_direct_chunk((first,)) for first in firsts]
        except (OSError, RuntimeError, ValueError):
            return lambda: None
        block = np.empty((len(stored), self._chunk), self._dtype)
        finish = begin(partial(_inflate, stored, block, block.ctypes.data), len(stored))
        return lambda: block.reshape(-1) if all(finish()) else None


def _inflate(stored: list[tuple[int, bytes]], block: np.ndarray, address: int, index: int) -> bool:
    """It does little but the one call, as the other threads wait for the GIL meanwhile."""
    (skipped, data), length, library = stored[index], block.strides[0], _blosc()
    if skipped:  # the filter could not make it smaller
        if fits := len(data) == length:
            block[index] = np.frombuffer(data, block.dtype)
        return fits
    assert library
    sound = len(data) >= _SIZES.size and _SIZES.unpack_from(data) == (length, len(data))  # Blosc trusts them
    return sound and library.blosc_decompress_ctx(data, address + index * length, length, 1) == length
