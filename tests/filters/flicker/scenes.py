"""Simulated lamps, and things that move under them."""

import numpy as np

import tore_core as tc
from tore_core.simulate.sensor import Sensor

WIDTH, HEIGHT = 64, 48
LAMP = 20, 14, 16, 12  # left, top, width, height
START = 1_700_000_000_000_000


def lamp(hz, seconds=1.0, box=LAMP, burst=2, duty=0.5, jitter=0.02, chance=1.0, drift=0.0, since=0.0, seed=0):
    """Rows of t, x, y, p. `jitter` is a share of the period, and `drift` the share by which the frequency wanders."""
    random = np.random.default_rng(seed)
    cycle, x, y, p, step = np.indices((int(hz * seconds), *box[2:], 2, burst)).reshape(5, -1)
    t = (cycle + 0.2 + (1 - p) * duty + step * 0.03 + random.normal(0, jitter, len(p))) / hz
    t += drift * seconds / (2 * np.pi) * np.sin(2 * np.pi * t / seconds)
    fires = random.random((int(hz * seconds), *box[2:]))[cycle, x, y] < chance
    return np.column_stack([(since + t) * 1e6, box[0] + x, box[1] + y, p])[fires].astype(np.int64)


def bar(speed=200, seconds=1.0, seed=1):
    """A bright bar, 6 pixels wide, that crosses the sensor once, half-way through. An edge fires a pixel thrice."""
    x, y, p, step = np.indices((WIDTH, HEIGHT, 2, 3)).reshape(4, -1)
    place = x - WIDTH / 2 + 6 * (1 - p) + step / 3 + y / 10 + np.random.default_rng(seed).normal(0, 0.1, len(x))
    rows = np.column_stack([(seconds / 2 + place / speed) * 1e6, x, y, p]).astype(np.int64)
    return rows[(rows[:, 0] >= 0) & (rows[:, 0] < seconds * 1e6)]


def noise(rate=1.0, seconds=1.0, seed=2):
    count = int(rate * seconds * WIDTH * HEIGHT)
    return np.random.default_rng(seed).integers(0, [int(seconds * 1e6), WIDTH, HEIGHT, 2], (count, 4))


def mixed(*parts):
    """A recording, and which part each of its events is from."""
    rows, source = np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))
    order = rows[:, 0].argsort(kind="stable")
    t, x, y, p = rows[order].T
    return tc.from_arrays(t=t + START, x=x, y=y, p=p, width=WIDTH, height=HEIGHT), source[order]


def filmed(hz, depth, speed, seconds=0.6, everywhere=False):
    """The simulated sensor's view of a dark square that moves under a light. Returns where it is at each event, too."""
    y, x = np.indices((HEIGHT, WIDTH))
    lit = everywhere | in_lamp(x, y)

    def left(t):
        return WIDTH / 2 - 5 + speed * (t * 1e-6 - seconds / 2)

    def image(t):
        cover = np.clip(np.minimum(x + 1 - left(t), left(t) + 10 - x), 0, 1) * (y >= 8) * (y < 36)
        return 0.5 * (1 - 0.75 * cover) * (1 + depth * lit * np.sin(2e-6 * np.pi * hz * t))

    events, _ = Sensor(WIDTH, HEIGHT).watch((t, image(t)) for t in range(0, int(seconds * 1e6), int(1e6 / hz / 16)))
    recording = tc.from_arrays(t=events.t, x=events.x, y=events.y, p=events.p, width=WIDTH, height=HEIGHT)
    return recording, events.x - left(events.t)


def in_lamp(x, y):
    return (x >= LAMP[0]) & (x < LAMP[0] + LAMP[2]) & (y >= LAMP[1]) & (y < LAMP[1] + LAMP[3])


def kept(recording, filtered):
    """Whether each of the recording's events is in the filtered one."""
    mask = np.zeros(recording.stop, np.bool_)
    for run in filtered.runs():
        mask[run.positions] = True
    return mask
