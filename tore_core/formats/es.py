"""Event Stream 2, from the Sepia framework: events of five bytes, with a time step each and y = 0 at the bottom."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numba import njit

from tore_core.formats import header_search
from tore_core.formats.joined import read_parts
from tore_core.formats.reading import BLOCK_BYTES, Reading

_DVS, _ATIS = 1, 2


def read(reading: Reading) -> Iterator[float]:
    return read_parts(reading, _read_part)


def _read_part(reading: Reading, file: BinaryIO) -> Iterator[float]:
    magic, major, kind, width, height = struct.unpack("<12sBxxBHH", file.read(20))
    if magic != b"Event Stream":
        raise ValueError("no header")
    if major != 2 or kind not in (_DVS, _ATIS):
        raise reading.refusal(
            f"is Event Stream {major} of type {kind}; only DVS and ATIS files of version 2 can be read"
        )
    reading.state_size((width, height))
    time, rest = 0, np.empty(0, np.uint8)
    for block, fraction in reading.blocks(file, np.uint8, BLOCK_BYTES, header_search.EVENT_STREAM.find):
        data = np.concatenate([rest, block]) if len(rest) else block
        room = reading.reserve(len(data) // 5)
        used, count, skipped, time = _decode(data, kind == _ATIS, height, time, *room.columns)
        reading.commit(count)
        reading.notes.count("Exposure measurements, left out: {}.", skipped)
        rest = data[used:].copy()
        yield fraction
    if len(rest):
        reading.cut_off(len(rest))


@njit(nogil=True, cache=True)
def _decode(
    data: np.ndarray, atis: bool, height: int, time: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> tuple[int, int, int, int]:
    index = count = skipped = 0
    while index < len(data):
        byte = int(np.int64(data[np.uint64(index)]))
        if byte >= (0xFC if atis else 0xFE):
            time += 63 * (byte & 3) if atis else 127 * (byte & 1)
            index += 1
            continue
        if index + 5 > len(data):
            break
        time += byte >> (2 if atis else 1)
        if atis and byte & 1:
            skipped += 1
        else:
            at, to = np.uint64(index), np.uint64(count)
            t[to], p[to] = time, (byte >> 1 if atis else byte) & 1
            x[to] = data[at + np.uint64(1)] | data[at + np.uint64(2)] << 8
            y[to] = height - 1 - np.int64(data[at + np.uint64(3)] | data[at + np.uint64(4)] << 8)
            count += 1
        index += 5
    return index, count, skipped, time
