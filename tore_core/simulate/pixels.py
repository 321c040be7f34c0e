"""Kernels of the pixel model. Arrays are flat, levels are log intensities, and times count from a step's start.

None makes an array, which would double the time that it takes to compile.
"""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True, error_model="numpy")
def follow(
    target: np.ndarray, image: np.ndarray, level: np.ndarray, rise: np.ndarray, span: float, lag: float, slowing: float
) -> None:
    """Move the photoreceptors' `level` towards `target` through a low-pass filter, and note by how much."""
    step, delay, extra = np.float32(span), np.float32(lag), np.float32(slowing)
    for i in range(len(level)):
        constant = delay * (np.float32(1) + extra / (np.float32(1) + np.float32(20) * image[i]))
        rise[i] = (target[i] - level[i]) * step / (step + constant)
        level[i] += rise[i]


@njit(nogil=True, cache=True, error_model="numpy")
def integrate(
    rise: np.ndarray, leak: np.ndarray, thresholds: np.ndarray, state: np.ndarray, span: float, room: tuple
) -> tuple[int, int]:
    """Add the step to each pixel's change, and list those that may fire. Gives their count, and a bound on events."""
    change, blind = state[0], state[1]
    off, on, step = thresholds[0], thresholds[1], np.float32(span)
    busy, active = room
    for i in range(len(rise)):
        rise[i] += leak[i] * step
        change[i] += rise[i]
        busy[i] = (change[i] >= on[i]) | (change[i] <= -off[i]) | (blind[i] > 0)
    count = 0
    for i in range(len(rise)):
        active[count] = i
        count += busy[i]
    bound = 0
    for i in active[:count]:
        bound += 2 + int(2 * abs(rise[i]) / min(on[i], off[i]))  # a reset errs by half a threshold at most
    return count, bound


@njit(nogil=True, cache=True, error_model="numpy")
def fire(
    active: np.ndarray,
    rise: np.ndarray,
    leak: np.ndarray,
    thresholds: np.ndarray,
    state: np.ndarray,
    span: int,
    refractory: float,
    reset_errors: np.ndarray,
    rows: np.ndarray,
) -> int:
    """A row of (time, pixel, polarity, is signal) for each crossing, with the level linear in time. Gives how many."""
    change, blind = state[0], state[1]
    count = 0
    for i in active:
        slope = rise[i] / span
        polarity = int(slope > 0)
        goal = thresholds[1, i] if polarity else -thresholds[0, i]
        now, value = float(blind[i]), float(change[i] - rise[i])
        while now < span and slope != 0 and count < len(rows):
            wait = max((goal - value) / slope, 0.0)
            if now + wait > span:
                break
            rows[count, 0], rows[count, 1], rows[count, 2] = min(int(now + wait), span - 1), i, polarity
            rows[count, 3] = not (polarity and leak[i] > slope / 2)  # noise where the leak does most of the rising
            now += wait + refractory
            value = reset_errors[count] * min(thresholds[0, i], thresholds[1, i])
            count += 1
        change[i], blind[i] = value + slope * max(span - now, 0.0), max(now - span, 0.0)
    return count


@njit(nogil=True, cache=True)
def unpack(rows: np.ndarray, order: np.ndarray, start: int, width: int, columns: tuple) -> None:
    """Fill the columns t, x, y, p and label from `rows[order]`."""
    t, x, y, p, label = columns
    for n in range(len(order)):
        row = order[n]
        y[n], x[n] = divmod(np.uint32(rows[row, 1]), np.uint32(width))
        t[n], p[n], label[n] = start + rows[row, 0], rows[row, 2], rows[row, 3]
