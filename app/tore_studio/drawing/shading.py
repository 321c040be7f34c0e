"""Turns values into screen pixels. Blocks of sensor pixels smaller than a screen pixel are averaged first."""

from dataclasses import replace
from functools import partial

import numpy as np
from numba import njit

from tore_core.threads import CORES, split
from tore_studio.drawing import colours
from tore_studio.drawing.theme import THEMES
from tore_studio.panels.content import Layers

_USUAL_COVER = 0.4  # an image with fewer filled cells fades less, or it would be nearly black
_FAST = {"reassoc", "contract", "arcp", "afn"}


def shade(layers: Layers, step: int, only: int | None) -> np.ndarray:
    """uint32 ARGB `(images, ⌈H / step⌉, ⌈W / step⌉)`: all of the images, or `only` one."""
    if layers.logarithmic:
        logs, low = np.log(np.fmax(layers.values, np.float32(layers.low))), np.log(layers.low)
        layers = replace(layers, values=logs, low=low, high=np.log(layers.high), empty=low)
    pixels = _plain(layers, step) if layers.colours.startswith("#") else _coloured(layers, step, only)
    if (dots := layers.dots) is not None:  # they lie on the image, whose brightness does not follow the theme
        palette = colours.palette(dots.palette, THEMES["dark"])
        block = (np.arange(max(pixels.shape) * step) // step).astype(np.uint16)
        _mark(dots.x, dots.y, dots.colour, palette, round(256 * dots.strength), block, pixels[0])
    return pixels


def _plain(layers: Layers, step: int) -> np.ndarray:
    return np.full((1, *(-(-side // step) for side in layers.values.shape[2:])), colours.table(layers.colours)[0])


def _coloured(layers: Layers, step: int, only: int | None) -> np.ndarray:
    values = np.ascontiguousarray(layers.values, np.float32).reshape(-1, *layers.values.shape[2:])
    if only is not None and not layers.rgb:
        values = values[only : only + 1]
    height, width = -(-values.shape[1] // step), -(-values.shape[2] // step)
    levels = np.empty((len(values), height, width), np.uint8)
    gain = np.float32(255 / ((layers.high - layers.low) or 1))
    empty, low = np.float32(layers.empty), np.float32(layers.low)
    ground = np.float32(sorted((layers.low, layers.empty, layers.high))[1])  # a sparse block fades towards its colour
    cover = (
        max(np.count_nonzero(each != empty) / each.size for each in values[:, :: 1 + values.shape[1] // 24])
        if step > 1
        else 1
    )
    lift = np.float32(np.sqrt(max(_USUAL_COVER / max(cover, 1e-9), 1)))
    scale = partial(_scale, values) if step == 1 else partial(_shrink, values, step, empty, ground, lift)
    split(partial(scale, low, gain, levels), height, _parts(values))
    pixels = np.empty((1 if layers.rgb else len(values), height, width), np.uint32)
    if layers.rgb:
        tints = colours.palette(layers.tints or ("#ff0000", "#00ff00", "#0000ff"), THEMES["dark"])
        pixels.fill(0xFF000000)
        for shift in (16, 8, 0):
            _pack(levels.reshape(3, -1), ((tints >> shift & 255) / 255).astype(np.float32), shift, pixels.reshape(-1))
    else:
        _look_up(levels.reshape(-1), colours.table(layers.colours), pixels.reshape(-1))
    return pixels


def filled_share(tensor: np.ndarray, empty: float) -> float:
    """Of a large tensor's every 29th row, which is as good to a whole percent."""
    rows = tensor.reshape(-1, tensor.shape[-1]) if tensor.size else tensor
    sample = rows[::29] if tensor.size > 1 << 20 else rows
    return np.count_nonzero(~np.isnan(sample) if np.isnan(empty) else sample != np.float32(empty)) / max(sample.size, 1)


def _parts(values: np.ndarray) -> int:
    return CORES if values.size > 1 << 21 else 1


@njit(inline="always")
def _level(value: np.float32, low: np.float32, gain: np.float32) -> np.int32:
    level = (value - low) * gain + np.float32(0.5)
    level = level if level > 0 else np.float32(0)  # NaN too
    return np.int32(level if level < np.float32(255) else np.float32(255))


@njit(nogil=True, cache=True, fastmath=_FAST)
def _scale(values: np.ndarray, low: np.float32, gain: np.float32, levels: np.ndarray, top: int, bottom: int) -> None:
    """Apart from `_shrink`, which takes much longer to compile."""
    for image in range(len(values)):
        for y in range(top, bottom):
            source, out = values[image, y], levels[image, y]
            for x in range(len(out)):
                out[x] = _level(source[x], low, gain)


@njit(nogil=True, cache=True, fastmath=_FAST, error_model="numpy")
def _shrink(
    values: np.ndarray,
    step: int,
    empty: np.float32,
    ground: np.float32,
    lift: np.float32,
    low: np.float32,
    gain: np.float32,
    levels: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    height, width = values.shape[1:]
    sums, counts = np.empty(levels.shape[2] * step, np.float32), np.empty(levels.shape[2] * step, np.float32)
    means, weights = np.empty(levels.shape[2], np.float32), np.empty(levels.shape[2], np.float32)
    for image in range(len(values)):
        for y in range(top, bottom):
            # Past the edge, the last row and column are repeated.
            for x in range(len(sums)):
                sums[x] = counts[x] = 0
            for row in range(y * step, (y + 1) * step):
                line = values[image, min(row, height - 1)]
                for x in range(width):
                    sums[x] += line[x] - ground if line[x] != empty else np.float32(0)
                    counts[x] += np.float32(line[x] != empty)
            for x in range(width, len(sums)):
                sums[x], counts[x] = sums[width - 1], counts[width - 1]
            _add_columns(sums, step, means)
            _add_columns(counts, step, weights)
            # A full block gives its mean. A sparse one fades with the root of its cover, as light mixes to the eye.
            for x in range(len(means)):
                filled = max(weights[x], np.float32(1))
                means[x] = ground + means[x] / max(np.sqrt(filled) * np.float32(step) / lift, filled)
            out = levels[image, y]
            for x in range(len(out)):
                out[x] = _level(means[x], low, gain)


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def _add_columns(cells: np.ndarray, step: int, totals: np.ndarray) -> None:
    for x in range(len(totals)):
        totals[x] = 0
    for column in range(step):
        run = cells[column:]
        for x in range(len(totals)):
            totals[x] += run[np.uint64(x * step)]


@njit(nogil=True, cache=True)
def _look_up(levels: np.ndarray, table: np.ndarray, pixels: np.ndarray) -> None:
    for i in range(len(levels)):
        pixels[i] = table[levels[i]]


@njit(nogil=True, cache=True)
def _pack(levels: np.ndarray, shares: np.ndarray, shift: int, pixels: np.ndarray) -> None:
    """One of red, green and blue, to which each of the three channels adds its tint's share."""
    a, b, c = shares[0], shares[1], shares[2]
    for i in range(len(pixels)):
        level = np.float32(levels[0, i]) * a + np.float32(levels[1, i]) * b + np.float32(levels[2, i]) * c
        pixels[i] |= np.uint32(np.int32(min(level + np.float32(0.5), np.float32(255))) << shift)


@njit(nogil=True, cache=True)
def _mark(
    x: np.ndarray,
    y: np.ndarray,
    colour: np.ndarray,
    palette: np.ndarray,
    share: int,
    block: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Each event takes its pixel `share` 256ths of the way to its colour."""
    for i in range(len(x)):
        row, column, new = block[y[i]], block[x[i]], np.int64(palette[colour[i]])
        if share < 256:
            old = np.int64(pixels[row, column])
            ends = (new & 0xFF00FF) * share + (old & 0xFF00FF) * (256 - share) + 0x800080  # red and blue at once
            green = (new & 0xFF00) * share + (old & 0xFF00) * (256 - share) + 0x8000
            new = 0xFF000000 | (ends >> 8 & 0xFF00FF) | (green >> 8 & 0xFF00)
        pixels[row, column] = new
