"""The inner loops of alignment. A *field* is `(2, rows, columns)`: x and y at the centres of square cells."""

import numpy as np
from numba import njit

CELL = 8
_FAST = {"reassoc", "contract", "arcp", "nsz"}
_OVERSHOOT = 1.8  # of successive over-relaxation


@njit(nogil=True, cache=True, fastmath=_FAST)
def sample(field: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`(2, N)`, bilinear. Beyond the outermost centres the field stays as it is there."""
    rows, columns = field.shape[1:]
    out, one = np.empty((2, len(x)), np.float32), np.float32(1)
    for i in range(len(x)):
        across = min(max(x[i] * np.float32(1 / CELL) - np.float32(0.5), np.float32(0)), np.float32(columns - 1))
        down = min(max(y[i] * np.float32(1 / CELL) - np.float32(0.5), np.float32(0)), np.float32(rows - 1))
        left, top = np.uint32(across), np.uint32(down)
        right, bottom = np.uint32(min(left + 1, columns - 1)), np.uint32(min(top + 1, rows - 1))
        a, b = across - np.float32(left), down - np.float32(top)
        for axis in range(2):
            upper = field[axis, top, left] * (one - a) + field[axis, top, right] * a
            lower = field[axis, bottom, left] * (one - a) + field[axis, bottom, right] * a
            out[axis, i] = upper * (one - b) + lower * b
    return out


@njit(nogil=True, cache=True, fastmath=_FAST)
def splat(points: np.ndarray, moves: np.ndarray, width: float, height: float, block: int, images: np.ndarray) -> None:
    """Add each point's weight, and its weight times its phase, at its place at phase 0.

    `points` is x, y, phase and weight. `images` is `(H, W, 2)` in blocks, with a border of one. A point whose path
    leaves the sensor is left out, since only part of that path was seen.
    """
    scale, half, one = np.float32(1 / block), np.float32(0.5), np.float32(1)
    for i in range(points.shape[1]):
        phase, dx, dy = points[2, i], moves[0, i], moves[1, i]
        x, y = points[0, i] - phase * dx, points[1, i] - phase * dy
        reach_x, reach_y = half * abs(dx), half * abs(dy)
        if x >= reach_x and y >= reach_y and x + reach_x < width and y + reach_y < height:
            x, y = x * scale + half, y * scale + half
            left, top = np.uint32(x), np.uint32(y)
            right, bottom = np.uint32(left + 1), np.uint32(top + 1)
            a, b, weight = x - np.float32(left), y - np.float32(top), points[3, i]
            for plane in range(2):
                images[top, left, plane] += weight * (one - a) * (one - b)
                images[top, right, plane] += weight * a * (one - b)
                images[bottom, left, plane] += weight * (one - a) * b
                images[bottom, right, plane] += weight * a * b
                weight *= phase


@njit(nogil=True, cache=True, fastmath=_FAST)
def blur(values: np.ndarray, step: int, out: np.ndarray) -> None:
    """A binomial blur of a flat array, among values `step` apart. Its two ends stay as they are in `out`."""
    a, b, c, d, e = values, values[step:], values[2 * step :], values[3 * step :], values[4 * step :]
    middle = out[2 * step :]
    for i in range(len(e)):
        middle[i] = (a[i] + e[i] + np.float32(4) * (b[i] + d[i]) + np.float32(6) * c[i]) * np.float32(1 / 16)


@njit(nogil=True, cache=True, fastmath=_FAST)
def gather(images: np.ndarray, side: int, sums: np.ndarray) -> None:
    """Lucas and Kanade's sums over each cell of `side` blocks: xx, xy, yy, xt, yt and tt."""
    for row in range(sums.shape[1]):
        for column in range(sums.shape[2]):
            xx = xy = yy = xt = yt = tt = np.float32(0)
            for y in range(row * side, row * side + side):
                for x in range(column * side, column * side + side):
                    x0, x1, x2 = np.uint32(x), np.uint32(x + 1), np.uint32(x + 2)
                    y0, y1, y2 = np.uint32(y), np.uint32(y + 1), np.uint32(y + 2)
                    gx, gy = images[y1, x2, 0] - images[y1, x0, 0], images[y2, x1, 0] - images[y0, x1, 0]
                    gt = images[y1, x1, 1]
                    xx, xy, yy, xt, yt = xx + gx * gx, xy + gx * gy, yy + gy * gy, xt + gx * gt, yt + gy * gt
                    tt += gt * gt
            sums[0, row, column], sums[1, row, column], sums[2, row, column] = xx, xy, yy
            sums[3, row, column], sums[4, row, column], sums[5, row, column] = xt, yt, tt


@njit(nogil=True, cache=True, fastmath=_FAST, error_model="numpy")
def relax(system: np.ndarray, across: np.ndarray, down: np.ndarray, field: np.ndarray, sweeps: int) -> None:
    """Solve each cell's 2×2 `system`, tied to its neighbours. The ties and `field` have a border of one cell."""
    for sweep in range(2 * sweeps):
        for y in range(1, system.shape[1] + 1):
            for x in range(1 + (y + sweep) % 2, system.shape[2] + 1, 2):
                x0, x1, x2 = np.uint32(x - 1), np.uint32(x), np.uint32(x + 1)
                y0, y1, y2 = np.uint32(y - 1), np.uint32(y), np.uint32(y + 1)
                west, east, north, south = across[y1, x0], across[y1, x1], down[y0, x1], down[y1, x1]
                ties = west + east + north + south + 1e-3
                xx, xy, yy = system[0, y0, x0] + ties, system[1, y0, x0], system[2, y0, x0] + ties
                u = system[3, y0, x0] + west * field[0, y1, x0] + east * field[0, y1, x2]
                v = system[4, y0, x0] + west * field[1, y1, x0] + east * field[1, y1, x2]
                u += north * field[0, y0, x1] + south * field[0, y2, x1]
                v += north * field[1, y0, x1] + south * field[1, y2, x1]
                inverse = 1 / (xx * yy - xy * xy)
                field[0, y1, x1] += _OVERSHOOT * ((yy * u - xy * v) * inverse - field[0, y1, x1])
                field[1, y1, x1] += _OVERSHOOT * ((xx * v - xy * u) * inverse - field[1, y1, x1])
