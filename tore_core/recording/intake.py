"""The checks and repairs that all events pass on their way into a recording."""

from collections.abc import Iterator

import numpy as np

from tore_core.recording.clock import Clock
from tore_core.recording.events import DTYPES, Events
from tore_core.recording.notes import Notes
from tore_core.recording.orientation import Orientation
from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import Size, check_size, smallest_fit

Columns = list[np.ndarray]  # t, x, y, p and, where there are labels, those
MAX_TIME = 2**61
_HELD = 4096  # events kept back from each run, so that slight disorder across runs is mended in place
_DISORDER = "Events out of time order, sorted: {}."


class Intake:
    """Decoders write straight into `reserve` and `commit`; `settle` then makes that sorted and on the sensor.

    Settled events never change. Those that arrive too late to go after them wait in `late`, for `merge_late`.
    """

    def __init__(self, size: Size | None, orientation: Orientation | None = None, invert: bool = False) -> None:
        self.size = size
        self.notes = Notes()
        self.clock = Clock(self.notes)
        self.orientation = orientation or Orientation()
        self.invert = invert
        self.late: list[Columns] = []
        self.total = 0  # events committed
        self.oriented_for: set[Size] = set()  # more than one means that the guess of the size changed too late
        self.extent = (1, 1)  # the least size that holds the events so far
        self._columns: Columns = list(Events.empty().columns)
        self._settled = self._checked = self._count = 0
        self._latest = -MAX_TIME  # of the settled events

    @property
    def sensor(self) -> Size:
        """The size before any turn: as stated, or else guessed from the events so far."""
        return self.size or check_size(*smallest_fit(*self.extent))

    @property
    def kept(self) -> bool:
        """Whether any event has been settled."""
        return self._latest > -MAX_TIME

    @property
    def unchecked(self) -> int:
        return self._count - self._checked

    @property
    def capacity(self) -> int:
        return len(self._columns[0])

    def grow(self, capacity: int) -> None:
        if capacity > self.capacity:
            for index, old in enumerate(self._columns):
                self._columns[index] = np.empty(capacity, old.dtype)
                self._columns[index][: self._count] = old[: self._count]

    def reserve(self, count: int) -> Events:
        """Room for `count` more events."""
        if self._count + count > self.capacity:
            self.grow(max(self._count + count, self.capacity * 2))
        return Events(*(column[self._count : self._count + count] for column in self._columns[:4]))

    def commit(self, count: int) -> None:
        self._count += count
        self.total += count

    def add(self, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, label: np.ndarray | None = None) -> None:
        """Copy in whole microseconds, whole coordinates of any type, and polarities of 0 or 1."""
        if label is not None and len(self._columns) == len(DTYPES):
            self._columns.append(np.empty(self.capacity, np.uint8))
        room = self.reserve(len(t))
        room.t[:], room.p[:] = t, p
        for target, values in ((room.x, x), (room.y, y)):
            if values.dtype.itemsize > 2 and len(values) and not 0 <= values.min() <= values.max() < MAX_SIDE:
                values = np.where((values >= 0) & (values < MAX_SIDE), values, MAX_SIDE)  # a cast would wrap them
            target[:] = values
        if label is not None:
            self._columns[4][self._count : self._count + len(t)] = label > 0
        self.commit(len(t))

    def settle(self, final: bool = False) -> None:
        in_order = self._check() if self.unchecked else True
        t = self._columns[0]
        if not in_order or (self._settled < self._checked < self._count and t[self._checked] < t[self._checked - 1]):
            self._sort()
        if late := int(t[self._settled : self._count].searchsorted(self._latest)):
            self.late.append([column[self._settled : self._settled + late].copy() for column in self._columns])
            self._keep(self._settled, slice(late, None))
        self._checked = self._count
        settled = self._count if final else self._count - _HELD
        if settled > self._settled:
            self._settled, self._latest = settled, int(t[settled - 1])

    def _check(self) -> bool:
        run = self._unchecked_run()
        width, height = self.size or (MAX_SIDE, MAX_SIDE)
        right, bottom = int(run.x.max()), int(run.y.max())
        in_order = not (run.t[1:] < run.t[:-1]).any()
        earliest, latest = (run.t[0], run.t[-1]) if in_order else (run.t.min(), run.t.max())
        if right >= width or bottom >= height or earliest <= -MAX_TIME or latest >= MAX_TIME:
            on_sensor, timed = (run.x < width) & (run.y < height), (run.t > -MAX_TIME) & (run.t < MAX_TIME)
            sensor = f"the {width}×{height} sensor" if self.size else "any sensor"
            self.notes.count(f"Events outside {sensor}, dropped: {{}}.", len(run) - np.count_nonzero(on_sensor))
            self.notes.count("Events with no usable time, dropped: {}.", np.count_nonzero(on_sensor & ~timed))
            self._keep(self._checked, on_sensor & timed)
            return self._check() if self.unchecked else True
        self.extent = max(self.extent[0], right + 1), max(self.extent[1], bottom + 1)
        in_order = self.clock.mend(run, in_order)
        if self.orientation:
            self.orientation.move(run.x, run.y, self.sensor)
            self.oriented_for.add(self.sensor)
        if self.invert:
            np.bitwise_xor(run.p, 1, out=run.p)
        return in_order

    def _unchecked_run(self) -> Events:
        return Events(*(column[self._checked : self._count] for column in self._columns[:4]))

    def _sort(self) -> None:
        t = self._columns[0][self._settled : self._count]
        if behind := np.count_nonzero(t < np.maximum.accumulate(t)):
            self.notes.count(_DISORDER, behind)
            self._keep(self._settled, t.argsort(kind="stable"))

    def _keep(self, first: int, which: slice | np.ndarray) -> None:
        """Replace the events from `first` on by a selection of them."""
        for column in self._columns:
            kept = column[first : self._count][which]
            column[first : first + len(kept)] = kept
        self._count = first + len(kept)

    def settled(self) -> Columns:
        return [column[: self._settled] for column in self._columns]

    def release(self) -> None:
        """Let go of the settled events, which have been stored elsewhere. Views of them stay as they are."""
        self._columns = [column[self._settled : self._count].copy() for column in self._columns]
        self._count -= self._settled
        self._checked -= self._settled
        self._settled = 0

    def owned(self) -> Columns:
        """Every event, in arrays of exactly their length. No view from `settled` or `reserve` may be in use."""
        if self.late:
            return [np.concatenate(parts) for parts in zip(*self.merge_late(self.settled()), strict=True)]
        for column in self._columns:
            column.resize(self._settled, refcheck=False)
        return self._columns

    def merge_late(self, settled: Columns, step: int = 1 << 22) -> Iterator[Columns]:
        """Runs of all the settled events with the late ones in their places."""
        late = [np.concatenate(parts) for parts in zip(*self.late, strict=True)]
        order = late[0].argsort(kind="stable")
        places = settled[0].searchsorted(late[0][order], side="right")
        for first in range(0, len(settled[0]), step):
            low, high = places.searchsorted([first, first + step])
            yield [
                np.insert(column[first : first + step], places[low:high] - first, extra[order[low:high]])
                for column, extra in zip(settled, late, strict=True)
            ]


def polarity_threshold(low: float, high: float) -> int | None:
    """The value above which a polarity is ON, from the least and greatest in use; None if they are no polarities."""
    if low in (-1, 0, 1) and high in (-1, 0, 1):
        return 0
    return 1 if high == 2 and low in (1, 2) else 0 if high == 255 and low in (0, 255) else None
