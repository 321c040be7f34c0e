"""What has happened around an event, near and far, as one row of bytes: the input of `fast` and `ahead`.

Each byte is an age. They come in pairs, the event's own polarity first, and in this order:

| pairs | the age of |
|---|---|
| `k`×`size`×`size` | each pixel's latest event, then the one before, and so on |
| 5×5 | the fourth latest event in cells of 4×4 pixels, which show outlines too faint for single pixels |
| 3×3 | the event that is one for every 16 pixels back, in tiles of about 16×16: the local noise level |
| 4 | the same for the whole sensor, with one for every 128, 48, 16 and 4 pixels |
| 1 | the end of the sensor's last silence of 250 ms, up to 750 ms: a recording that has just begun is not a quiet one |

With `ahead`, as many again follow, of the events that come within so many microseconds, with time running backwards.
A silence is then a quarter of that time.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from tore_core.filters.denoise.age_bytes import byte_scale, write_ages
from tore_core.intrinsics import prefetch
from tore_core.parameters import Duration, Integer, resolve
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording, check_recording
from tore_core.representations.history.replay import Replay
from tore_core.representations.patches import SIZE, check_indices, check_side

HORIZON = 1_000_000  # µs; older events count as none
K = Integer("k", "K", 1, "How many of each pixel's events are seen.", 1, 8)
AHEAD = Duration("ahead", "Ahead", 0, "How long after an event is seen too.", 0, HORIZON)

_CELL_BITS, _CELL_RANK, _CELLS = 2, 4, 5
_TILE, _TILES = 16, 3
_SHARES = 128, 48, 16, 4
# No byte passes 127, so 8-bit products cannot overflow. A long knee keeps bursts of noise from looking like an edge.
_NEAR, _FAR = byte_scale(4096, 16), byte_scale(32, 8)
_CELL_GRID, _TILE_GRID = (((0,) * 2 * side,) * side for side in (_CELLS, _TILES))
_SENSOR_ROW = (0,) * 2 * (len(_SHARES) + 1)
_LARGEST_GRID = 11  # a wider one would take minutes to compile whole, and so is read line by line
_PREFETCH = 12  # events


def surroundings(
    recording: Recording, indices: ArrayLike, k: int = K.default, size: int = SIZE.default, ahead: int = 0
) -> np.ndarray:
    """A row of uint8 for each of the events `recording.events()[indices]`."""
    check_recording(recording, "surroundings")
    maker = SurroundingsMaker(recording, check_surroundings({"k": k, "size": size, "ahead": ahead}))
    wanted, inverse = np.unique(check_indices(indices, len(recording)), return_inverse=True)
    out, passed = np.empty((len(wanted), *maker.shape), np.uint8), 0
    for run in recording.runs(size=1 << 20):
        first, last = wanted.searchsorted([passed, passed + len(run.events)])
        if first < last:
            maker.fill(run.events, run.span, wanted[first:last] - passed, out[first:last])
        passed += len(run.events)
    return out[inverse]


def check_surroundings(given: Mapping[str, Any]) -> dict[str, Any]:
    values = resolve((K, SIZE, AHEAD), given)
    check_side(values[SIZE.name])
    return values


def row_length(values: Mapping[str, Any]) -> int:
    pairs = values["k"] * values["size"] ** 2 + _CELLS**2 + _TILES**2 + len(_SHARES) + 1
    return 2 * pairs * (2 if values["ahead"] else 1)


def mirror_order(values: Mapping[str, Any], x: bool, y: bool) -> np.ndarray:
    """The order of a row's bytes once the picture is flipped along those axes."""
    grids = [(values["size"], values["size"], 2)] * values["k"] + [(_CELLS, _CELLS, 2), (_TILES, _TILES, 2)]
    order = np.empty(0, np.int64)
    for shape in [*grids, (1, 1, len(_SENSOR_ROW))] * (2 if values["ahead"] else 1):
        places = len(order) + np.arange(np.prod(shape)).reshape(shape)
        order = np.append(order, places[:: -1 if y else 1, :: -1 if x else 1])
    return order


class SurroundingsMaker(Replay):
    """All of its queues lie in `times`, with the two polarities side by side, so that a row is one run of memory."""

    def __init__(self, recording: Recording, values: Mapping[str, Any]) -> None:
        """`values` come from `check_surroundings`."""
        self.shape, self.ahead = (row_length(values),), values["ahead"]
        size = values["size"]  # a tuple's length is a compile-time constant
        self._grid = ((0,) * 2 * size,) * (size if size <= _LARGEST_GRID else 1)
        self._layout, length = _layout(recording.width, recording.height, values["k"], values["size"])
        super().__init__(recording, (length,), HORIZON)

    def fill(self, events: Events, span: slice, wanted: np.ndarray, out: np.ndarray) -> None:
        """Write the rows of `events[wanted]`, which ascend. `events` are all those at the positions `span`."""
        self.seek(span.start)
        self._walk(self.times, self.origin, HORIZON, events, wanted, out, 0)
        self.position = span.stop
        if self.ahead:
            self._fill_ahead(events, span.stop, wanted, out)

    def batches(self, first: int, last: int, batch: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        """Whole batches of rows for the positions `[first, last)`, each with how many of its rows are in use."""
        events, size = self.recording.run(first, last).events, len(batch)
        if self.ahead and len(events):  # which is found in one walk from the end
            rows = np.zeros((len(events) + -len(events) % size, *self.shape), np.uint8)
            self.fill(events, slice(first, last), np.arange(len(events)), rows)
            yield from ((rows[low : low + size], min(size, len(events) - low)) for low in range(0, len(events), size))
            return
        self.seek(first)
        every = np.arange(size)
        for low in range(0, len(events), size):
            part = events[low : low + size]
            self._walk(self.times, self.origin, HORIZON, part, every[: len(part)], batch, 0)
            yield batch, len(part)
        self.position = last

    def _fill_ahead(self, events: Events, stop: int, wanted: np.ndarray, out: np.ndarray) -> None:
        """The same walk over a mirror image in time, from the last event that is in reach."""
        end = min(int(events.t[-1]) + self.ahead, self.recording.time_at(self.recording.stop - 1) + 1)
        times, last = np.zeros_like(self.times), self.recording.position(end)
        origin, column = -end - self.ahead, self.shape[0] // 2
        for low in reversed(range(stop, last, 1 << 18)):
            later = self.recording.run(low, min(low + (1 << 18), last)).events
            self._walk(times, origin, self.ahead, _mirrored(later), wanted[:0], out, column)
        backwards = len(events) - 1 - wanted[::-1]
        self._walk(times, origin, self.ahead, _mirrored(events), backwards, out, column)

    def _push(self, events: Events) -> None:
        self._walk(self.times, self.origin, HORIZON, events, np.empty(0, np.int64), np.empty((0, 1), np.uint8), 0)

    def _walk(
        self,
        times: np.ndarray,
        origin: int,
        horizon: int,
        events: Events,
        wanted: np.ndarray,
        out: np.ndarray,
        column: int,
    ) -> None:
        """The later half of a row, from `column` on, is written from the last row to the first."""
        length = out.shape[1]
        at, step = ((len(wanted) - 1) * length + column, -length) if column else (0, length)
        columns = events.read_only().columns
        _push_and_read(times, origin, horizon, self._layout, self._grid, columns, wanted, out.reshape(-1), at, step)


def _mirrored(events: Events) -> Events:
    return Events(-events.t[::-1], *(column[::-1].copy() for column in events.columns[1:]))


def _layout(width: int, height: int, k: int, size: int) -> tuple[tuple, int]:
    """Where each level's times are, and how many there are in all. Pixels and cells have an empty margin."""
    pixel_row = 2 * (width + size - 1)
    layer = pixel_row * (height + size - 1)
    cell_row, cell_rows = 2 * (((width - 1) >> _CELL_BITS) + _CELLS), ((height - 1) >> _CELL_BITS) + _CELLS
    across, down = max(width // _TILE, _TILES), max(height // _TILE, _TILES)  # tiles are of one size, and never cut
    tile_rank = max(round(width * height / (across * down * _TILE)), 1)
    ranks = tuple(max(width * height // share, 1) for share in _SHARES)
    ring = 1 << ranks[-1].bit_length()
    cell_count, tile_count = cell_row * cell_rows, 2 * across * down
    lengths = k * layer, cell_count, _CELL_RANK * cell_count, tile_count, (tile_rank + 1) * tile_count, 4 + 2 * ring
    cells, cell_queues, tiles, tile_rings, sensor, total = np.cumsum(lengths).tolist()
    scales = (across << 32) // width + 1, (down << 32) // height + 1
    levels = (
        (k, pixel_row, layer),
        (cells, cell_queues, cell_row),
        (tiles, tile_rings, tile_rank, across, down, *scales),
        (sensor, ring),
        ranks,
    )
    return levels, total


@njit(nogil=True, cache=True, error_model="numpy")
def _push_and_read(
    times: np.ndarray,
    origin: int,
    horizon: int,
    layout: tuple,
    grid: tuple,
    events: tuple,
    wanted: np.ndarray,
    out: np.ndarray,
    at: int,
    step: int,
) -> None:
    """Push all of `events`, each of the `wanted` ones just after its row is written, at `at + n * step`."""
    t, x, y, p = events
    (k, pixel_row, layer), (cells, cell_queues, cell_row), tiling, (sensor, ring), ranks = layout
    tiles, tile_rings, tile_rank, across, down, x_scale, y_scale = tiling
    size, u = len(grid[0]) // 2, np.uint64  # unsigned indices spare Numba's test for negative ones
    far = np.zeros(len(_SENSOR_ROW) + 8, times.dtype)
    n, silence = 0, horizon // 4
    for i in range(len(t)):
        left, top, on, now = np.int64(x[i]), np.int64(y[i]), np.int64(p[i]), t[i] - origin
        corner, cell = top * pixel_row + 2 * left, (top >> _CELL_BITS) * cell_row + 2 * (left >> _CELL_BITS)
        tile_x, tile_y = left * x_scale >> 32, top * y_scale >> 32
        soon = u(min(i + _PREFETCH, len(t) - 1))
        next_x, next_y = np.int64(x[soon]), np.int64(y[soon])
        later, later_cell = (
            next_y * pixel_row + 2 * next_x,
            (next_y >> _CELL_BITS) * cell_row + 2 * (next_x >> _CELL_BITS),
        )
        prefetch(times, cell_queues + (later_cell + _CELLS // 2 * (cell_row + 2)) * _CELL_RANK)
        if n < len(wanted) and wanted[n] == i:
            for line in range(_CELLS):
                prefetch(times, cells + later_cell + line * cell_row + _CELLS)
            for line in range(size):
                prefetch(times, later + line * pixel_row)
                prefetch(times, later + line * pixel_row + 2 * size - 1)
            event, to = (now, horizon, on), at + n * step
            for depth in range(k):
                for line in range(0, size, len(grid)):
                    first = depth * layer + corner + line * pixel_row
                    to = write_ages(out, to, times, first, pixel_row, grid, event, _NEAR)
            to = write_ages(out, to, times, cells + cell, cell_row, _CELL_GRID, event, _NEAR)
            block = min(max(tile_y - 1, 0), down - _TILES) * across + min(max(tile_x - 1, 0), across - _TILES)
            to = write_ages(out, to, times, tiles + 2 * block, 2 * across, _TILE_GRID, event, _FAR)
            for j in range(2 * len(ranks)):
                back = (times[u(sensor + j % 2)] - ranks[j // 2]) & (ring - 1)
                far[j] = times[u(sensor + 4 + 2 * back + j % 2)]
            for j in range(2):  # a silence and the time since it both fit in the horizon
                latest = times[u(sensor + 4 + 2 * ((times[u(sensor + j)] - 1) & (ring - 1)) + j)]
                began = now if now - latest >= silence else times[u(sensor + 2 + j)]
                far[2 * len(ranks) + j] = max(began, now - horizon + silence)
            write_ages(out, to, far, 0, 0, (_SENSOR_ROW,), event, _FAR)
            n += 1
        else:
            prefetch(times, later + size // 2 * (pixel_row + 2))

        time = times.dtype.type(now)
        for depth in range(k):
            slot = u(depth * layer + corner + size // 2 * (pixel_row + 2) + on)
            times[slot], time = time, times[slot]

        cell += _CELLS // 2 * (cell_row + 2) + on
        time = times.dtype.type(now)
        for depth in range(_CELL_RANK - 1):
            slot = u(cell_queues + cell * _CELL_RANK + depth)
            times[slot], time = time, times[slot]
        times[u(cells + cell)] = time

        tile = 2 * (tile_y * across + tile_x) + on
        start = tile_rings + tile * (tile_rank + 1)  # a ring, after the place of its oldest time
        head = times[u(start)]
        times[u(start + 1 + head)] = now
        head = head + 1 if head + 1 < tile_rank else 0
        times[u(start)], times[u(tiles + tile)] = head, times[u(start + 1 + head)]

        head = times[u(sensor + on)]  # two heads and two ends of silences come before the ring
        if now - times[u(sensor + 4 + 2 * ((head - 1) & (ring - 1)) + on)] >= silence:
            times[u(sensor + 2 + on)] = now
        times[u(sensor + 4 + 2 * head + on)], times[u(sensor + on)] = now, (head + 1) & (ring - 1)
