"""Reads every waiting datagram and decodes it, in one call that does not hold the interpreter's lock."""

import ctypes
import sys

import numpy as np
from llvmlite import binding
from numba import njit, types

from tore_core.live.runs import LEAP
from tore_core.recording.intake.intake import MAX_TIME

FORMATS = ("faery", "faery8", "jaer", "spif")
FAERY, FAERY8, JAER, SPIF = range(4)
# Counts that `drain` adds to, and the last of jAER's packet numbers.
PACKETS, MALFORMED, OUTSIDE, STAMPED, MISSING, SEQUENCE = range(6)
MOST_BYTES = 1 << 16
_MOST_PACKETS = 4096  # in one call, so that it returns even in a flood of rubbish
_MOST_MISSING = 1 << 16  # a larger step in the packet numbers is a restart
_MOST_OVERTAKEN = 64

if sys.platform == "win32":
    _system = ctypes.WinDLL("ws2_32")
else:
    _system = ctypes.CDLL(None)
binding.add_symbol("tore_recv", ctypes.cast(_system.recv, ctypes.c_void_p).value)
_recv = types.ExternalFunction("tore_recv", types.int32(types.intp, types.voidptr, types.intp, types.int32))


@njit(nogil=True, cache=True)
def drain(
    socket: int, format: int, layout: tuple, now: int, data: np.ndarray, room: tuple, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The events of a socket that does not block. `data` and the columns in `room` are scratch space."""
    t, x, y, p = room
    count = 0
    for _ in range(_MOST_PACKETS):
        if count + len(data) // 4 > len(t):
            break
        length = _recv(socket, data.ctypes, len(data), 0)
        if length < 0:
            break
        counts[PACKETS] += 1
        found = _decode(data[:length], format, layout, now, t[count:], x[count:], y[count:], p[count:])
        if found < 0 or not _plausible(t[count : count + found]):
            counts[MALFORMED] += 1
            continue
        if format == JAER and length % 8:
            _follow(_big(data, 0), counts)
        if format == SPIF and found * 4 == length:
            counts[STAMPED] += found
        first = count
        for i in range(np.uint64(first), np.uint64(first + found)):
            to = np.uint64(count)
            t[to], x[to], y[to], p[to] = t[i], x[i], y[i], p[i]
            count += (x[i] < layout[0]) & (y[i] < layout[1])
        counts[OUTSIDE] += first + found - count
    return t[:count].copy(), x[:count].copy(), y[:count].copy(), p[:count].copy()


@njit(inline="always")
def _short(data: np.ndarray, at: int) -> np.int64:
    return np.int64(data[np.uint64(at)]) | np.int64(data[np.uint64(at + 1)]) << 8


@njit(nogil=True, cache=True)
def _little(data: np.ndarray, at: int) -> np.int64:
    return _short(data, at) | _short(data, at + 2) << 16


@njit(nogil=True, cache=True)
def _big(data: np.ndarray, at: int) -> np.int64:
    return np.int64(data[at]) << 24 | np.int64(data[at + 1]) << 16 | np.int64(data[at + 2]) << 8 | data[at + 3]


@njit(nogil=True, cache=True)
def _decode(
    data: np.ndarray, format: int, layout: tuple, now: int, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray
) -> int:
    """How many events one datagram holds; −1 if it is malformed."""
    if format == FAERY:
        for i in range(len(data) // 13):
            at = 13 * i
            t[i] = _little(data, at) | _little(data, at + 4) << 32
            x[i], y[i], p[i] = _short(data, at + 8), _short(data, at + 10), data[at + 12]
            if p[i] > 1:
                return -1
        return -1 if len(data) % 13 else len(data) // 13
    if format == FAERY8:
        for i in range(len(data) // 8):
            rest = _short(data, 8 * i + 6)
            t[i], x[i], y[i], p[i] = _little(data, 8 * i), _short(data, 8 * i + 4), rest >> 1, rest & 1
        return -1 if len(data) % 8 else len(data) // 8
    if len(data) % 4:
        return -1
    if format == JAER:
        width, height, x_shift, x_mask, y_shift, y_mask, polarity_bit, on, other = layout
        count = 0
        for at in range(len(data) % 8, len(data), 8):  # after the packet's number, if it has one
            address = _big(data, at)
            t[count], p[count] = _big(data, at + 4), address >> polarity_bit & 1 == on
            x[count] = width - 1 - (address >> x_shift & x_mask)
            y[count] = height - 1 - (address >> y_shift & y_mask)
            count += address & other == 0
        return count
    untimed = data[3] >> 7 if len(data) else 1  # SPIF: the top bit says that no time follows
    step = 4 if untimed else 8
    for i in range(len(data) // step):
        word = _little(data, step * i)
        t[i] = now if untimed else _little(data, step * i + 4)
        x[i], y[i], p[i] = word >> 16 & 0x7FFF, word & 0x7FFF, word >> 15 & 1
        if word >> 31 != untimed:
            return -1
    return -1 if len(data) % step else len(data) // step


@njit(nogil=True, cache=True)
def _plausible(t: np.ndarray) -> bool:
    """A clock may wrap or restart within a packet, but not twice."""
    leaps = absurd = 0
    for i in range(len(t)):
        absurd += (t[i] < 0) | (t[i] >= MAX_TIME)
        leaps += t[i] < t[max(i - 1, 0)] - LEAP
    return leaps <= 1 and not absurd


@njit(nogil=True, cache=True)
def _follow(number: int, counts: np.ndarray) -> None:
    step = number - counts[SEQUENCE] if counts[SEQUENCE] >= 0 else 1
    if -_MOST_OVERTAKEN < step < 0 and counts[MISSING]:  # it was overtaken, not lost
        counts[MISSING] -= 1
        return
    if 1 < step < _MOST_MISSING:
        counts[MISSING] += step - 1
    counts[SEQUENCE] = number
