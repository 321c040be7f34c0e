"""Writes `.npz` files a block at a time. Blocks are compressed apart, on any thread, which `zipfile` cannot do.

Members always use ZIP64 and one fixed date, so the same arrays give the same bytes.
"""

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

LEVEL = 2  # level 1 uses fixed codes, and makes these files half as large again
BEST_RATIO = 1032  # deflate shrinks nothing by more

Packed = tuple[bytes | memoryview, int, int]  # what is stored; the checksum and length of what it stands for

_ZIP64 = 45  # the version needed to read it
_SEE_ZIP64 = 0xFFFFFFFF
_DATE = 1 << 5 | 1  # 1 January 1980
_LAST_BLOCK = b"\x03\x00"  # an empty one, which ends a deflate stream


class NpzWriter:
    def __init__(self, path: Path, compress: bool) -> None:
        self._file = path.open("wb", buffering=1 << 16)
        self._compress = compress
        self._directory: list[bytes] = []

    def put(self, name: str, array: np.ndarray) -> None:
        """A whole array."""
        stored, checksum, size = self._pack(_header(array.shape, array.dtype) + array.tobytes())
        ending = _LAST_BLOCK * self._compress
        self._file.write(self._enter(name, self._file.tell(), checksum, size, len(stored) + len(ending)))
        self._file.writelines((stored, ending))

    def put_text(self, name: str, text: str) -> None:
        self.put(name, np.array(text))

    def pack(self, block: np.ndarray) -> Packed:
        """Make some rows of the array being streamed ready to append. Any thread may call it."""
        return self._pack(block.reshape(-1).view(np.uint8).data)

    @contextmanager
    def stream(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Iterator[Callable[[Packed], None]]:
        """Yields a function that appends what `pack` made."""
        file, checksum, size = self._file, 0, 0

        def append(packed: Packed) -> None:
            nonlocal checksum, size
            file.write(packed[0])
            checksum, size = zlib_ng.crc32_combine(checksum, *packed[1:]), size + packed[2]

        offset = file.tell()
        body = offset + file.write(self._enter(name, offset, 0, 0, 0))
        append(self._pack(_header(shape, dtype)))
        yield append
        file.write(_LAST_BLOCK * self._compress)
        end = file.tell()
        self._directory.pop()
        file.seek(offset)
        file.write(self._enter(name, offset, checksum, size, end - body))
        file.seek(end)

    def close(self) -> None:
        with self._file as file:
            start, count = file.tell(), len(self._directory)
            size = file.write(b"".join(self._directory))
            file.write(struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, _ZIP64, _ZIP64, 0, 0, count, count, size, start))
            file.write(struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1))
            file.write(struct.pack("<4sHHHHIIH", b"PK\5\6", 0, 0, count, count, size, min(start, _SEE_ZIP64), 0))

    def _pack(self, raw: bytes | memoryview) -> Packed:
        stored = raw
        if self._compress:
            deflate = zlib_ng.compressobj(LEVEL, wbits=-15)
            stored = deflate.compress(raw) + deflate.flush(zlib_ng.Z_SYNC_FLUSH)  # ends on a byte, so blocks join
        return stored, zlib_ng.crc32(raw), len(raw)

    def _enter(self, name: str, offset: int, checksum: int, size: int, stored: int) -> bytes:
        """List a member in the directory, and return the header that goes before its contents."""
        member = f"{name}.npy".encode()
        facts = _ZIP64, 0, 8 * self._compress, 0, _DATE, checksum, _SEE_ZIP64, _SEE_ZIP64, len(member)
        listing = struct.pack("<4sH5H3IH4HII", b"PK\1\2", _ZIP64, *facts, 28, 0, 0, 0, 0, _SEE_ZIP64)
        self._directory.append(listing + member + struct.pack("<HHQQQ", 1, 24, size, stored, offset))
        return struct.pack("<4s5H3IHH", b"PK\3\4", *facts, 20) + member + struct.pack("<HHQQ", 1, 16, size, stored)


@lru_cache(maxsize=256)
def _header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()
