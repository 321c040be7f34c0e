"""A recording whose every pixel is known: a bar that crosses a 40×30 sensor, one column each 10 ms."""

import numpy as np

WIDTH, HEIGHT, ORIGIN = 40, 30, 1_700_000_000_000_000
FRAME_TIMES = (50_000, 150_000, 250_000, 350_000)


def write_bar(path):
    """Rows 5 to 19 fire ON at 0, 1 and 2 ms after the bar reaches them, and OFF at 30 ms. Pixel (35, 25) is hot."""
    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(WIDTH), np.arange(5, 20)))
    runs = [
        (x * 10_000 + delay, x, y, np.full_like(x, p)) for delay, p in ((0, 1), (1_000, 1), (2_000, 1), (30_000, 0))
    ]
    hot = np.arange(500, 420_000, 700)
    runs.append((hot, np.full_like(hot, 35), np.full_like(hot, 25), np.ones_like(hot)))
    t, x, y, p = map(np.concatenate, zip(*runs, strict=True))
    order = np.argsort(t, kind="stable")
    frames = np.stack([np.full((HEIGHT, WIDTH), 60 * (index + 1), np.uint8) for index in range(4)])
    events = {"t": ORIGIN + t[order], "x": x[order], "y": y[order], "p": p[order]}
    np.savez(path, **events, width=WIDTH, height=HEIGHT, frames=frames, frame_t=ORIGIN + np.array(FRAME_TIMES))
    return path
