"""Loops over stored events. They are imported when first needed, so that reading a file does not load Numba."""

import numpy as np
from numba import njit

OFF_SENSOR = 0xFFFFFFFF


@njit(nogil=True, cache=True)
def choose(columns: tuple, mask: np.ndarray, chosen: tuple) -> None:
    """Every event is written and only kept ones advance: a branch on noise would be mispredicted half the time."""
    (t, x, y, p), (to_t, to_x, to_y, to_p), n = columns, chosen, np.uint64(0)
    for i in range(len(mask)):
        to_t[n], to_x[n], to_y[n], to_p[n] = t[i], x[i], y[i], p[i]
        n += np.uint64(mask[i])


@njit(nogil=True, cache=True)
def look_up(columns: tuple, places: np.ndarray, polarities: np.ndarray, mask: np.ndarray, moved: tuple) -> int:
    """`places` has each pixel's new x with its new y above it, and `polarities` is above 1 for one that is dropped."""
    (t, x, y, p), (to_t, to_x, to_y, to_p), n = columns, moved, np.uint64(0)
    for i in range(len(mask)):
        place, polarity = places[y[i], x[i]], polarities[p[i]]
        to_t[n], to_x[n], to_y[n], to_p[n] = t[i], place & 0xFFFF, place >> 16, polarity
        mask[i] = kept = (place != OFF_SENSOR) & (polarity < 2)
        n += np.uint64(kept)
    return np.int64(n)  # type: ignore[return-value]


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
