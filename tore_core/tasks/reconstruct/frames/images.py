"""Blurring, resizing and warping of H×W float32 images."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
from numba import njit

from tore_core.threads import split

kernel = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
_PIXELS_PER_THREAD = 200_000


def by_rows(work: Callable[..., None], out: np.ndarray, *arguments: object) -> np.ndarray:
    """Run the kernel `work(out, first row, last row, *arguments)`, on several threads if the image is large."""
    split(lambda first, last: work(out, first, last, *arguments), len(out), out.size // _PIXELS_PER_THREAD)
    return out


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return by_rows(_convolve, np.empty_like(image), image, _gaussian(sigma))


def fine_detail(image: np.ndarray) -> tuple[np.ndarray, float]:
    """What a slight blur takes away, and its root mean square."""
    detail = image - blur(image, 0.8)
    return detail, float(np.sqrt(np.mean(detail * detail)))


@cache
def _gaussian(sigma: float) -> np.ndarray:
    radius = int(np.ceil(2.5 * sigma))
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (weights / weights.sum()).astype(np.float32)


@kernel
def _convolve(out: np.ndarray, first: int, last: int, image: np.ndarray, weights: np.ndarray) -> None:
    (height, width), radius = image.shape, len(weights) // 2
    line = np.empty(width + 2 * radius, np.float32)
    middle = line[radius:]
    for y in range(first, last):
        line[:] = 0
        for k, weight in enumerate(weights):
            row = image[min(max(y + k - radius, 0), height - 1)]
            for x in range(width):
                middle[x] += weight * row[x]
        line[:radius], middle[width:] = middle[0], middle[width - 1]
        row = out[y]
        row[:] = 0
        for k, weight in enumerate(weights):
            shifted = line[k:]
            for x in range(width):
                row[x] += weight * shifted[x]


def shrink(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each square of `factor` pixels a side. Those at the right and the bottom may be cut short."""
    if factor == 1:
        return image
    return by_rows(_shrink, np.empty([-(-side // factor) for side in image.shape], np.float32), image, factor)


@kernel
def _shrink(out: np.ndarray, first: int, last: int, image: np.ndarray, factor: int) -> None:
    width = image.shape[1]
    line = np.empty(width, np.float32)
    for y in range(first, last):
        rows = image[y * factor : (y + 1) * factor]
        line[:] = 0
        for row in rows:
            for x in range(width):
                line[x] += row[x]
        for x in range(out.shape[1]):
            total, count = np.float32(0), min(factor, width - x * factor)
            for k in range(count):
                total += line[np.uint32(x * factor + k)]
            out[y, x] = total / np.float32(count * len(rows))


def enlarge(image: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    """From the grid that `shrink` gives back to `shape`."""
    return image if factor == 1 else by_rows(_enlarge, np.empty(shape, np.float32), image, factor)


@kernel
def _enlarge(out: np.ndarray, first: int, last: int, image: np.ndarray, factor: int) -> None:
    height, width = image.shape
    places = np.clip((np.arange(out.shape[1]) + 0.5) / factor - 0.5, 0, width - 1)
    lefts, parts = places.astype(np.uint32), (places % 1).astype(np.float32)
    line = np.zeros(width + 1, np.float32)
    for y in range(first, last):
        place = min(max((y + 0.5) / factor - 0.5, 0), height - 1)
        above, below, part = image[int(place)], image[min(int(place) + 1, height - 1)], np.float32(place % 1)
        for x in range(width):
            line[x] = above[x] + part * (below[x] - above[x])
        for x in range(len(lefts)):
            left = line[lefts[x]]
            out[y, x] = left + parts[x] * (line[lefts[x] + np.uint32(1)] - left)


def warp(image: np.ndarray, offsets: Iterable[np.ndarray], sharp: bool = False) -> np.ndarray:
    """What lies so far right of and below each pixel. `sharp` interpolates by cubics, which soften it less."""
    padded = np.pad(image, (1, 2), "edge") if sharp else image
    return by_rows(_warp_cubic if sharp else _warp_linear, np.empty_like(image), padded, *offsets)


@kernel
def place_on(at: int, offset: np.float32, length: int) -> tuple[np.uint32, np.float32]:
    place = min(max(np.float32(at) + offset, np.float32(0)), np.float32(length - 1))
    whole = np.int32(place)
    return np.uint32(whole), place - np.float32(whole)


@kernel
def _warp_linear(
    out: np.ndarray, first: int, last: int, image: np.ndarray, right: np.ndarray, down: np.ndarray
) -> None:
    height, width = out.shape
    for y in range(first, last):
        for x in range(width):
            (left, u), (top, v) = place_on(x, right[y, x], width), place_on(y, down[y, x], height)
            beside, below = left + np.uint32(u > 0), top + np.uint32(v > 0)
            upper = image[top, left] + u * (image[top, beside] - image[top, left])
            lower = image[below, left] + u * (image[below, beside] - image[below, left])
            out[y, x] = upper + v * (lower - upper)


@kernel
def _cubic(a: np.float32, b: np.float32, c: np.float32, d: np.float32, u: np.float32) -> np.float32:
    """Keys' cubic with a slope of 0.75, from `b` at 0 to `c` at 1."""
    rest = np.float32(1) - u
    bend = np.float32(0.75) * (rest * (c - a) - u * (d - b))
    return b + u * (u * (np.float32(3) - u - u) * (c - b) + rest * bend)


@kernel
def _cubic_in_row(image: np.ndarray, y: np.uint32, x: np.uint32, u: np.float32) -> np.float32:
    one, two, three = np.uint32(1), np.uint32(2), np.uint32(3)
    return _cubic(image[y, x], image[y, x + one], image[y, x + two], image[y, x + three], u)


@kernel
def _warp_cubic(
    out: np.ndarray, first: int, last: int, padded: np.ndarray, right: np.ndarray, down: np.ndarray
) -> None:
    height, width = out.shape
    for y in range(first, last):
        for x in range(width):
            (left, u), (top, v) = place_on(x, right[y, x], width), place_on(y, down[y, x], height)
            out[y, x] = _cubic(
                _cubic_in_row(padded, top, left, u),
                _cubic_in_row(padded, top + np.uint32(1), left, u),
                _cubic_in_row(padded, top + np.uint32(2), left, u),
                _cubic_in_row(padded, top + np.uint32(3), left, u),
                v,
            )
