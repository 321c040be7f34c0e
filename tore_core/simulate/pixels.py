"""Kernels of the pixel model. Arrays are flat, levels are log intensities, and times count from a step's start."""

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
    rise: np.ndarray, leak: np.ndarray, thresholds: np.ndarray, state: np.ndarray, span: float
) -> tuple[np.ndarray, int]:
    """Add the step to each pixel's change. Returns the pixels that may fire, and a bound on their events."""
    change, blind = state[0], state[1]
    off, on, step = thresholds[0], thresholds[1], np.float32(span)
    busy = np.empty(len(rise), np.bool_)
    for i in range(len(rise)):
        rise[i] += leak[i] * step
        change[i] += rise[i]
        busy[i] = (change[i] >= on[i]) | (change[i] <= -off[i]) | (blind[i] > 0)
    active = np.empty(len(rise) + 1, np.int32)
    count = 0
    for i in range(len(rise)):
        active[count] = i
        count += busy[i]
    bound = 0
    for i in active[:count]:
        bound += 2 + int(2 * abs(rise[i]) / min(on[i], off[i]))  # a reset errs by half a threshold at most
    return active[:count], bound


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
) -> np.ndarray:
    """Rows of (time, pixel, polarity, is signal) for each crossing, with the level linear in time over the step."""
    change, blind = state[0], state[1]
    rows = np.empty((len(reset_errors), 4), np.int64)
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
    return rows[:count]


@njit(nogil=True, cache=True)
def unpack(rows: np.ndarray, order: np.ndarray, start: int, width: int) -> tuple:
    """The columns t, x, y, p and label of `rows[order]`."""
    count = len(order)
    t, x, y = np.empty(count, np.int64), np.empty(count, np.uint16), np.empty(count, np.uint16)
    p, label = np.empty(count, np.uint8), np.empty(count, np.uint8)
    for n in range(count):
        row = order[n]
        y[n], x[n] = divmod(np.uint32(rows[row, 1]), np.uint32(width))
        t[n], p[n], label[n] = start + rows[row, 0], rows[row, 2], rows[row, 3]
    return t, x, y, p, label
