"""Prophesee's ECF compression of HDF5 chunks (filter 36559), for which no plugin is on PyPI.

A chunk is its count and two flags, then the times as steps with run lengths, then the addresses in one of three forms.
"""

import numpy as np
from numba import njit


def event_count(chunk: bytes) -> int:
    return int.from_bytes(chunk[:4], "little") >> 2


@njit(forceinline=True)
def _read(data: np.ndarray, at: int, size: int) -> int:
    """Little-endian. Past the end it is 0, and `decode` then fails."""
    value = 0
    if at + size <= len(data):
        for index in range(size):
            value |= int(np.int64(data[np.uint64(at + index)])) << 8 * index
    return value


@njit(forceinline=True)
def _fill(values: np.ndarray, first: int, run: int, value: int) -> int:
    for index in range(first, min(first + run, len(values))):
        values[np.uint64(index)] = value
    return first + run


@njit(nogil=True, cache=True)
def decode(data: np.ndarray, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bool:
    """Fill the columns, which have the chunk's count. Returns whether the chunk was sound."""
    flags = _read(data, 0, 1)
    at = _times(data, t)
    if flags & 2:
        return _packed(data, at, 4, x, y, p) <= len(data)
    at = _runs(data, at, 2, 5, y)
    if flags & 1:
        return _packed(data, at, 2, x, y, p) <= len(data)
    return _runs(data, _masked_columns(data, at, x), 1, 7, p) <= len(data)


@njit(nogil=True, cache=True)
def _times(data: np.ndarray, t: np.ndarray) -> int:
    time, at, done, shift = _read(data, 4, 8), 12, 0, 0
    while done < len(t):
        if at >= len(data):
            return len(data) + 1
        byte = _read(data, at, 1)
        step, run = byte >> 4, byte & 15
        at += 1
        if step == 15:  # four more bits of a long step
            time += run << min(shift, 56)
            shift += 4
            continue
        if run == 15:
            run = _read(data, at, 2)
            at += 2
        time, shift = time + step, 0
        done = _fill(t, done, run, time)
    return at


@njit(nogil=True, cache=True)
def _runs(data: np.ndarray, at: int, size: int, bits: int, values: np.ndarray) -> int:
    """Words of `size` bytes: a value above `bits` of run length. The longest length says that the real one follows."""
    done, longest = 0, (1 << bits) - 1
    while done < len(values) and at <= len(data):
        word = _read(data, at, 2) if size == 2 else _read(data, at, 1)
        run = word & longest
        at += size
        if run == longest:
            run = _read(data, at, 2)
            at += 2
        done = _fill(values, done, run, word >> bits)
    return at


@njit(nogil=True, cache=True)
def _masked_columns(data: np.ndarray, at: int, x: np.ndarray) -> int:
    """Each word is a column, and a mask of the five after it."""
    done = 0
    while done < len(x):
        word = _read(data, at, 2)
        at += 2
        for offset in range(6):
            if done < len(x):
                x[np.uint64(done)] = (word >> 5) + offset
                done += (word | 32) >> 5 - offset & 1
    return at


@njit(nogil=True, cache=True)
def _packed(data: np.ndarray, at: int, size: int, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> int:
    """Four events in three words of `size` bytes: x and polarity, and with four bytes y too."""
    quarter = 2 * size
    for first in range(0, len(x), 4):
        if size == 4:
            a, b, c = _read(data, at, 4), _read(data, at + 4, 4), _read(data, at + 8, 4)
        else:
            a, b, c = _read(data, at, 2), _read(data, at + 2, 2), _read(data, at + 4, 2)
        values = (
            a >> quarter,
            a & (1 << quarter) - 1 | b >> 2 * quarter << quarter,
            b & (1 << 2 * quarter) - 1 | c >> 3 * quarter << 2 * quarter,
            c & (1 << 3 * quarter) - 1,
        )
        for offset in range(min(4, len(x) - first)):
            to, value = np.uint64(first + offset), values[offset]
            x[to], p[to] = value >> 1 & 0x7FF, value & 1
            if size == 4:
                y[to] = value >> 12 & 0x7FF
        at += 3 * size
    return at
