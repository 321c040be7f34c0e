"""Loops over stored events. They are imported when first needed, so that reading a file does not load Numba."""

import numpy as np
from numba import njit

from tore_core.intrinsics import LANES, pack_lanes

_BATCH = 2048


@njit(nogil=True, cache=True)
def pack(column: np.ndarray, mask: np.ndarray, packed: np.ndarray) -> None:
    """`column[mask]`, into an array with room for `LANES` more. All are contiguous, and not of floats."""
    count, whole = 0, len(mask) - len(mask) % LANES
    for first in range(0, whole, LANES):
        count = pack_lanes(column, mask, first, packed, count)
    for i in range(whole, len(mask)):
        packed[count] = column[i]
        count += mask[i]


@njit(nogil=True, cache=True)
def unpack(packed: np.ndarray, mask: np.ndarray, missing: int) -> np.ndarray:
    """The reverse. There must be at least one value."""
    column, count, last = np.empty(len(mask), packed.dtype), np.uint64(0), np.uint64(len(packed) - 1)
    flags = mask.view(np.uint8)
    for i in range(len(mask)):
        column[i] = packed[min(count, last)]
        count += np.uint64(flags[i])
    for i in range(len(mask)):
        column[i] = column[i] if flags[i] else missing
    return column


@njit(nogil=True, cache=True)
def in_box(x: np.ndarray, y: np.ndarray, p: np.ndarray, box: np.ndarray, unwanted: int) -> np.ndarray:
    """`box` is a left, top, width and height as uint16, and `unwanted` a polarity."""
    mask, (left, top, width, height) = np.empty(len(x), np.bool_), box
    for i in range(len(x)):
        mask[i] = (np.uint16(x[i] - left) < width) & (np.uint16(y[i] - top) < height) & (p[i] != np.uint8(unwanted))
    return mask


@njit(nogil=True, cache=True)
def in_bitmap(x: np.ndarray, y: np.ndarray, p: np.ndarray, bitmap: np.ndarray, unwanted: int) -> np.ndarray:
    """`bitmap` has each row's pixels as bits, so that it stays in the processor's cache. All but one loop vectorise."""
    mask, places, row = np.empty(len(x), np.uint8), np.empty(_BATCH, np.uint32), np.uint32(bitmap.shape[1])
    cells = bitmap.reshape(-1)
    for first in range(0, len(x), _BATCH):
        part = slice(first, first + _BATCH)
        xs, ys, ps, flags = x[part], y[part], p[part], mask[part]
        for i in range(len(xs)):
            places[i] = np.uint32(ys[i] * row) + np.uint32(xs[i] >> np.uint16(3))
        for i in range(len(xs)):
            flags[i] = cells[places[i]]
        for i in range(len(xs)):
            flags[i] = np.uint16(flags[i] >> (xs[i] & np.uint16(7))) & np.uint16(ps[i] != np.uint8(unwanted))
    return mask.view(np.bool_)


@njit(nogil=True, cache=True)
def look_up(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`image[y, x]`, several times as fast."""
    values = np.empty(len(x), image.dtype)
    for i in range(len(x)):
        values[i] = image[y[i], x[i]]
    return values


@njit(nogil=True, cache=True)
def short_sums(p: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """Of runs of fewer than 65,536 polarities."""
    sums = np.empty(len(firsts), np.int64)
    for index in range(len(sums)):
        run, total = p[firsts[index] : lasts[index]], np.uint16(0)
        for i in range(len(run)):
            total = np.uint16(total + run[i])
        sums[index] = total
    return sums


@njit(nogil=True, cache=True)
def interpolate(image: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """An H×W×C image at each x and y of `origins`, with 0 for those that are off it or NaN."""
    height, width, channels = image.shape
    result = np.zeros((*origins.shape[:2], channels), image.dtype)
    for row in range(origins.shape[0]):
        for column in range(origins.shape[1]):
            x, y = origins[row, column, 0], origins[row, column, 1]
            if -0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5:
                left, top = int(x), int(y)
                right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
                across, down = max(x - left, 0.0), max(y - top, 0.0)
                for c in range(channels):
                    upper = (1 - across) * image[top, left, c] + across * image[top, right, c]
                    lower = (1 - across) * image[bottom, left, c] + across * image[bottom, right, c]
                    result[row, column, c] = (1 - down) * upper + down * lower + 0.5
    return result
