"""One step of optical flow: the linearised equations, solved by Jacobi's sweeps.

Images are flat, with a border of zeros, and loops index only by their counter, so that they run on vectors.
"""

import numpy as np

from tore_core.tasks.reconstruct.frames.images import kernel

_SWEEPS = 12
_MISMATCH = 0.015  # a difference in brightness past which a pixel counts for less
_BREAK = 0.35  # likewise for a difference in motion between neighbours, in pixels
_DAMPING = 0.1  # keeps a step short where slopes say little about it


@kernel
def improve(field: np.ndarray, image: np.ndarray, error: np.ndarray, seen: np.ndarray, stiffness: float) -> None:
    """Change `field` (2×H×W) so as to cancel `error`, which grows along the slope of `image` where that is `seen`."""
    height, width = image.shape
    row = width + 1
    count = height * row
    bordered = np.zeros((4, height + 2, row), np.float32)
    for y in range(height):
        _copy(bordered[0, y + 1], field[0, y], width)
        _copy(bordered[1, y + 1], field[1, y], width)
    _link(bordered, np.float32(stiffness * _BREAK))
    flat = bordered.reshape(4, -1)
    u, v, east, south = flat[0], flat[1], flat[2], flat[3]
    links = east[row:], east[row - 1 :], south[row:], south
    work = np.empty((8, count), np.float32)
    _slopes(work[:3].reshape(3, height, row), image, error, seen)
    _equations(work, u[row:], v[row:], links)
    for _ in range(_SWEEPS):
        _neighbours(work[0], u, links, row)
        _neighbours(work[1], v, links, row)
        _solve(u[row:], work[6], work[3], work[0], work[4], work[1])
        _solve(v[row:], work[7], work[4], work[0], work[5], work[1])
    for y in range(height):
        _copy(field[0, y], bordered[0, y + 1], width)
        _copy(field[1, y], bordered[1, y + 1], width)


@kernel
def _copy(to: np.ndarray, values: np.ndarray, count: int) -> None:
    for i in range(count):
        to[i] = values[i]


@kernel
def _link(bordered: np.ndarray, stiffness: np.float32) -> None:
    """After the field's two planes, write how firmly each pixel is tied to the one east of it and the one south."""
    height, width = bordered.shape[1] - 2, bordered.shape[2] - 1
    for y in range(1, height + 1):
        u, v = bordered[0, y], bordered[1, y]
        _tie(bordered[2, y, : width - 1], u, v, u[1:], v[1:], stiffness)
        if y < height:
            _tie(bordered[3, y, :width], u, v, bordered[0, y + 1], bordered[1, y + 1], stiffness)


@kernel
def _tie(
    out: np.ndarray, u: np.ndarray, v: np.ndarray, next_u: np.ndarray, next_v: np.ndarray, stiffness: np.float32
) -> None:
    for i in range(len(out)):
        out[i] = stiffness / np.sqrt((next_u[i] - u[i]) ** 2 + (next_v[i] - v[i]) ** 2 + np.float32(_BREAK**2))


@kernel
def _slopes(out: np.ndarray, image: np.ndarray, error: np.ndarray, seen: np.ndarray) -> None:
    """The slopes along x and y, and the error."""
    (height, width), half = image.shape, np.float32(0.5)
    for y in range(height):
        out[:, y, width] = out[0, y, 0] = out[0, y, width - 1] = 0
        along_x, left, right, weights = out[0, y, 1:], image[y], image[y, 2:], seen[y, 1:]
        for x in range(width - 2):
            along_x[x] = half * (right[x] - left[x]) * weights[x]
        along_y, above, below, weights = out[1, y], image[max(y - 1, 0)], image[min(y + 1, height - 1)], seen[y]
        for x in range(width):
            along_y[x] = half * (below[x] - above[x]) * weights[x]
        _copy(out[2, y], error[y], width)


@kernel
def _equations(work: np.ndarray, u: np.ndarray, v: np.ndarray, links: tuple) -> None:
    """After the three planes of `_slopes`, write each pixel's inverse matrix, and its field if its neighbours' is 0."""
    (east, west, south, north), one = links, np.float32(1)
    along_x, along_y, errors = work[0], work[1], work[2]
    uu, uv, vv, own_u, own_v = work[3], work[4], work[5], work[6], work[7]
    for i in range(len(errors)):
        uu[i] = east[i] + west[i] + south[i] + north[i]
    for i in range(len(errors)):
        x, y, error = along_x[i], along_y[i], errors[i]
        weight, steepness = one / np.sqrt(error * error + np.float32(_MISMATCH**2)), x * x + y * y
        held = np.float32(_DAMPING) * weight * (error * error + steepness) + np.float32(1e-7)
        tied = uu[i] + held
        scale, loose = weight / (tied + weight * steepness), one / tied
        uu[i], uv[i], vv[i] = (one - scale * x * x) * loose, -scale * x * y * loose, (one - scale * y * y) * loose
        own_u[i], own_v[i] = scale, held
    for i in range(len(errors)):
        goal, held = own_u[i] * (along_x[i] * u[i] + along_y[i] * v[i] - errors[i]), own_v[i]
        own_u[i] = goal * along_x[i] + held * (uu[i] * u[i] + uv[i] * v[i])
        own_v[i] = goal * along_y[i] + held * (uv[i] * u[i] + vv[i] * v[i])


@kernel
def _neighbours(out: np.ndarray, values: np.ndarray, links: tuple, row: int) -> None:
    east, west, south, north = links
    right, left, below = values[row + 1 :], values[row - 1 :], values[2 * row :]
    for i in range(len(out)):
        out[i] = east[i] * right[i] + west[i] * left[i] + south[i] * below[i] + north[i] * values[i]


@kernel
def _solve(
    out: np.ndarray, own: np.ndarray, by_u: np.ndarray, sum_u: np.ndarray, by_v: np.ndarray, sum_v: np.ndarray
) -> None:
    for i in range(len(own)):
        out[i] = own[i] + by_u[i] * sum_u[i] + by_v[i] * sum_v[i]
