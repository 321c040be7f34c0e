"""Square crops and shrunken copies of a volume, made alike for training and for use."""

import numpy as np
from numba import njit

from tore_core.inference.skeleton import Box

_TAPS = 3  # per axis. A large person is thus sampled, not averaged, and looks as on a coarser sensor.


def crop(layers: np.ndarray, box: Box, size: int, offset: float, gain: float) -> np.ndarray:
    """`(layers − offset) * gain` within `box`, as C×size×size. It is 0 off the sensor."""
    out = np.empty((len(layers), size, size), np.float32)
    resample(layers, box.left, box.top, box.side / size, box.side / size, offset, gain, out)
    return out


@njit(nogil=True, cache=True)
def _taps(edge: float, step: float, count: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    places, weights = np.empty((_TAPS, count), np.uint32), np.empty((_TAPS, count), np.float32)
    for tap in range(_TAPS):
        for i in range(count):
            place = np.floor(edge + (i + (tap + 0.5) / _TAPS) * step + 0.5)
            places[tap, i], weights[tap, i] = min(max(place, 0), length - 1), (0 <= place < length) / _TAPS
    return places, weights


@njit(nogil=True, cache=True, fastmath=True)
def resample(
    layers: np.ndarray,
    left: float,
    top: float,
    step_x: float,
    step_y: float,
    offset: float,
    gain: float,
    out: np.ndarray,
) -> None:
    """Fill `out` with cells of `step` pixels from the corner (`left`, `top`). A negative step mirrors."""
    xs, across = _taps(left, step_x, out.shape[2], layers.shape[2])
    ys, down = _taps(top, step_y, out.shape[1], layers.shape[1])
    first, last = xs.min(), xs.max() + 1
    xs -= first
    line = np.empty(last - first, np.float32)
    zero, scale = np.float32(offset), np.float32(gain)
    for layer in range(len(out)):
        for y in range(out.shape[1]):
            a, wa = layers[layer, ys[0, y], first:last], down[0, y] * scale
            b, wb = layers[layer, ys[1, y], first:last], down[1, y] * scale
            c, wc = layers[layer, ys[2, y], first:last], down[2, y] * scale
            for x in range(len(line)):
                line[x] = (
                    (np.float32(a[x]) - zero) * wa + (np.float32(b[x]) - zero) * wb + (np.float32(c[x]) - zero) * wc
                )
            row = out[layer, y]
            for x in range(len(row)):
                row[x] = line[xs[0, x]] * across[0, x] + line[xs[1, x]] * across[1, x] + line[xs[2, x]] * across[2, x]
