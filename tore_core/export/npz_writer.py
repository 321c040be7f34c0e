"""Writes `.npz` files a block at a time. Blocks are compressed apart, on any thread, which `zipfile` cannot do.

Members always use ZIP64 and one fixed date, so the same arrays give the same bytes.
"""

import io
import math
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from zlib_ng import zlib_ng

LEVEL = 2  # level 1 uses fixed codes, and makes these files half as large again
BEST_RATIO = 1032  # deflate shrinks nothing by more

Packed = tuple[bytes | memoryview, int, int]  # what is stored; the checksum and length of what it stands for

_ZIP64 = 45  # the version needed to read it
_SEE_ZIP64 = 0xFFFFFFFF
_DATE = 1 << 5 | 1  # 1 January 1980
_LAST_BLOCK = b"\x03\x00"  # an empty one, which ends a deflate stream
# Around the facts that both have, the member's name and its ZIP64 sizes.
_HEADER = b"PK\3\4%b" + struct.pack("<H", 20) + b"%b" + struct.pack("<HH", 1, 16) + b"%b"
_LISTING = b"PK\1\2" + struct.pack("<H", _ZIP64) + b"%b" + struct.pack("<4HII", 28, 0, 0, 0, 0, _SEE_ZIP64)
_LISTING += b"%b" + struct.pack("<HH", 1, 24) + b"%b"


class NpzWriter:
    def __init__(self, path: Path, compress: bool) -> None:
        self._file = path.open("wb", buffering=1 << 16)
        self._compress = compress
        self._directory: list[bytes] = []
        self._end = 0  # of the members so far; asking the file would take a system call

    def put(self, name: str, array: np.ndarray) -> None:
        """A whole array."""
        self._add(*_member(name, array, self._compress))

    def put_text(self, name: str, text: str) -> None:
        self._add(*_text_member(name, text, self._compress))

    def pack(self, block: np.ndarray) -> Packed:
        """Make some rows of the array being streamed ready to append. Any thread may call it."""
        return _pack(block.reshape(-1).view(np.uint8).data, self._compress)

    @contextmanager
    def stream(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Iterator[Callable[[Packed], None]]:
        """Yields a function that appends what `pack` made."""
        file, checksum, size, stored = self._file, 0, 0, 0

        def append(packed: Packed) -> None:
            nonlocal checksum, size, stored
            stored += file.write(packed[0])
            checksum, size = zlib_ng.crc32_combine(checksum, *packed[1:]), size + packed[2]

        file.write(_entry(name, 0, 0, 0, self._compress)[0])
        append(_pack(_header(shape, dtype), self._compress))
        yield append
        stored += file.write(_LAST_BLOCK * self._compress)
        file.seek(self._end)
        self._add(*_entry(name, checksum, size, stored, self._compress))
        self._end = file.seek(self._end + stored)

    def close(self) -> None:
        with self._file as file:
            file.write(_ending(self._directory, self._end))

    def _add(self, contents: bytes, listing: bytes) -> None:
        self._directory.append(listing + self._end.to_bytes(8, "little"))
        self._end += self._file.write(contents)


def stored_archive(members: Mapping[str, np.ndarray | str]) -> bytes:
    """The file that an `NpzWriter` makes of these without compression, with the least work for each member."""
    parts: list[Any] = []
    directory, end = [], 0
    for name, value in members.items():
        if isinstance(value, str):
            data: Any = value.encode("utf-32-le", "surrogatepass")
            before, after, listing, rest, checksum, size = _stored_entry(name, (), f"<U{len(value)}")
        else:
            data = value
            before, after, listing, rest, checksum, size = _stored_entry(name, value.shape, value.dtype)
        checksum = zlib_ng.crc32(data, checksum).to_bytes(4, "little")
        parts += before, checksum, after, data
        directory.append(b"".join((listing, checksum, rest, end.to_bytes(8, "little"))))
        end += size
    return b"".join((*parts, _ending(directory, end)))


@lru_cache(maxsize=256)
def _stored_entry(name: str, shape: tuple[int, ...], dtype: DTypeLike) -> tuple[bytes, bytes, bytes, bytes, Any, int]:
    """What `_entry` has on either side of the checksum; the array header's checksum; and the member's whole length."""
    header = _header(shape, dtype := np.dtype(dtype))
    size = len(header) + math.prod(shape) * dtype.itemsize
    entry, listing = _entry(name, 0, size, size, False)
    return entry[:14], entry[18:] + header, listing[:16], listing[20:], zlib_ng.crc32(header), len(entry) + size


def _ending(directory: list[bytes], start: int) -> bytes:
    listings, count = b"".join(directory), len(directory)
    return b"".join(
        (
            listings,
            struct.pack(
                "<4sQHHIIQQQQ", b"PK\6\6", 44, _ZIP64, _ZIP64, 0, 0, count, count, size := len(listings), start
            ),
            struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1),
            struct.pack("<4sHHHHIIH", b"PK\5\6", 0, 0, count, count, size, min(start, _SEE_ZIP64), 0),
        )
    )


def _pack(raw: bytes | memoryview, compress: bool) -> Packed:
    stored = raw
    if compress:
        deflate = zlib_ng.compressobj(LEVEL, wbits=-15)
        stored = deflate.compress(raw) + deflate.flush(zlib_ng.Z_SYNC_FLUSH)  # ends on a byte, so blocks join
    return stored, zlib_ng.crc32(raw), len(raw)


def _member(name: str, array: np.ndarray, compress: bool) -> tuple[bytes, bytes]:
    """As `_entry`, with the contents behind their header."""
    stored, checksum, size = _pack(_header(array.shape, array.dtype) + array.tobytes(), compress)
    ending = _LAST_BLOCK * compress
    header, listing = _entry(name, checksum, size, len(stored) + len(ending), compress)
    return b"".join((header, stored, ending)), listing


@lru_cache(maxsize=16)  # a batch writes some texts again and again
def _text_member(name: str, text: str, compress: bool) -> tuple[bytes, bytes]:
    return _member(name, np.array(text), compress)


def _entry(name: str, checksum: int, size: int, stored: int, compress: bool) -> tuple[bytes, bytes]:
    """The header that goes before a member's contents, and its listing in the directory up to its offset."""
    member = f"{name}.npy".encode()
    facts = struct.pack("<5H3IH", _ZIP64, 0, 8 * compress, 0, _DATE, checksum, _SEE_ZIP64, _SEE_ZIP64, len(member))
    sizes = struct.pack("<QQ", size, stored)
    return _HEADER % (facts, member, sizes), _LISTING % (facts, member, sizes)


@lru_cache(maxsize=256)
def _header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    return header.getvalue()
