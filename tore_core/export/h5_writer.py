"""Writes `.h5` files a block at a time, with the same methods as `NpzWriter`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

from tore_core.export.npz_writer import LEVEL
from tore_core.formats.tables.h5_file import H5Output

Packed = np.ndarray | list[bytes]  # rows, or a compressed chunk for each


class H5Writer:
    """Compression is gzip, which every HDF5 reader has, and each tensor is one chunk."""

    def __init__(self, path: Path, compress: bool) -> None:
        self._output = H5Output(path)
        self._file = self._output.file
        self._compress = compress

    def put(self, name: str, array: np.ndarray) -> None:
        with self.stream(name, array.shape, array.dtype) as append:
            append(self.pack(array))

    def put_text(self, name: str, text: str) -> None:
        self._file.attrs[name] = text

    def pack(self, block: np.ndarray) -> Packed:
        if self._compress and block.ndim > 2:  # HDF5's own filter holds one lock for the whole library
            return [zlib_ng.compress(row, LEVEL) for row in block]
        return block

    @contextmanager
    def stream(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Iterator[Callable[[Packed], None]]:
        chunks = (1, *shape[1:]) if len(shape) > 2 else True
        options = {"chunks": chunks, "compression": "gzip", "compression_opts": LEVEL} if self._compress else {}
        dataset, done = self._file.create_dataset(name, shape, dtype, track_times=False, **options), 0

        def append(packed: Packed) -> None:
            nonlocal done
            if isinstance(packed, list):
                for row, chunk in enumerate(packed, done):
                    dataset.id.write_direct_chunk((row,) + (0,) * (len(shape) - 1), chunk)
            else:
                dataset[done : done + len(packed)] = packed
            done += len(packed)
            self._output.check()

        yield append

    def close(self) -> None:
        self._output.close()
