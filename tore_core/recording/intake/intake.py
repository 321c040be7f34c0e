"""The checks and repairs that all events pass on their way into a recording."""

from collections.abc import Iterator

import numpy as np

from tore_core.recording.events import DTYPES, NO_EVENTS, Events
from tore_core.recording.intake.clock import Clock
from tore_core.recording.intake.extent import Extent
from tore_core.recording.intake.orientation import Orientation
from tore_core.recording.intake.stray_times import CONTEXT, Doubted, Screen, are_wrong
from tore_core.recording.notes import Notes
from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import Size, check_size, smallest_fit

Columns = list[np.ndarray]  # t, x, y, p and, where there are labels, those
MAX_TIME = 2**61
_HELD = 4096  # events kept back from each run, so that slight disorder across runs is mended in place
_AHEAD = 2 * CONTEXT  # events left unchecked, as a time is judged by those that follow it too
_DISORDER = "Events out of time order, sorted: {}."


class Intake:
    """Decoders write straight into `reserve` and `commit`; `settle` then makes that sorted and on the sensor.

    Settled events never change. Those that arrive too late to go after them wait in `late`, for `merge_late`.
    """

    def __init__(self, size: Size | None) -> None:
        self.size = size
        self.notes = Notes()
        self.clock = Clock(self.notes)
        self.orientation, self.invert = Orientation(), False  # for a format that stores events mirrored or inverted
        self.late: list[Columns] = []
        self.total = 0  # events committed
        # The sizes that events were turned or dropped for. More than one means that the guess changed too late.
        self.oriented_for: set[Size] = set()
        self._extent = Extent()
        self._screen = Screen()
        self._doubted: list[Columns] = []  # each event's columns, then its own time and whether that is out of line
        self._in_order = True  # every time so far is known to be
        self._behind = 0  # events that were out of order
        self._columns: Columns = list(NO_EVENTS.columns)
        self._settled = self._checked = self._count = 0
        self._earliest, self._latest = MAX_TIME, -MAX_TIME  # the latest is of the settled events

    @property
    def extent(self) -> Size:
        """The least size that holds the events so far."""
        return self._extent.size

    @property
    def sensor(self) -> Size:
        """The size as stated, or else guessed from the events so far."""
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
                if self._count:
                    self._columns[index][: self._count] = old[: self._count]

    def reserve(self, count: int) -> Events:
        """Room for `count` more events."""
        if self._count + count > self.capacity:
            self.grow(max(self._count + count, self.capacity * 2))
        return self._run(self._count, self._count + count)

    def commit(self, count: int, in_order: bool = False) -> None:
        """A decoder that has seen these times to be `in_order` saves a pass over them."""
        t, first = self._columns[0], self._count
        self._in_order = self._in_order and in_order and not (first and count and t[first] < t[first - 1])
        self._count += count
        self.total += count

    def add(self, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, label: np.ndarray | None = None) -> None:
        """Copy in whole microseconds, whole coordinates of any type, and polarities of 0 or 1."""
        if label is not None and len(self._columns) == len(DTYPES):
            self._columns.append(np.empty(self.capacity, np.uint8))
            self.clock.labelled = True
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
        ahead, first = 0 if final else _AHEAD, self._checked
        in_order = self._check(ahead) if self.unchecked > ahead else True
        t = self._columns[0]
        if not in_order or (self._settled < first < self._checked and t[first] < t[first - 1]):
            self._sort()
        if self._settled < self._checked:
            self._earliest = min(self._earliest, int(t[self._settled]))
        if late := int(t[self._settled : self._checked].searchsorted(self._latest)):
            self.late.append([column[self._settled : self._settled + late].copy() for column in self._columns])
            self._checked = self._keep(self._settled, self._checked, slice(late, None))
        settled = self._checked if final else self._checked - _HELD
        if settled > self._settled:
            self._settled, self._latest = settled, int(t[settled - 1])
        if final and self._doubted:
            self._place_doubted()

    def _check(self, ahead: int) -> bool:
        """Check all but the last `ahead` events. Returns whether they are known to be in order."""
        events = self._run(self._checked, self._count)
        in_order, leaps_back = self.clock.order(events.t, self._in_order)
        if self._drop_unusable(events, in_order):
            return self._check(ahead) if self.unchecked > ahead else True
        run = events[: len(events) - ahead] if ahead else events
        trusted = (self.clock.trusted and not leaps_back) or self.clock.rule == "stored"
        doubted = None if trusted else self._screen.hide(events.t, len(run), self.total, leaps_back)
        self.clock.mend(events, len(run), leaps_back)
        if self.orientation:
            self.orientation.move(run.x, run.y, self.sensor)
            self.oriented_for.add(self.sensor)
        if self.invert:
            np.bitwise_xor(run.p, 1, out=run.p)
        self._checked = self._set_aside(doubted, len(run)) if doubted else self._checked + len(run)
        return in_order and not leaps_back

    def _drop_unusable(self, run: Events, in_order: bool) -> bool:
        """Those off the sensor or with no usable time. Returns whether there were any."""
        reach = int(np.maximum.reduce(run.x)) + 1, int(np.maximum.reduce(run.y)) + 1
        guessing = not self.size and max(reach) <= MAX_SIDE and not self._fits(reach)
        if guessing:
            self._extent.widen(run.x, run.y, reach, self.total)
        width, height = self.size or (self.sensor if guessing else (MAX_SIDE, MAX_SIDE))
        earliest, latest = (run.t[0], run.t[-1]) if in_order else (run.t.min(), run.t.max())
        if reach[0] <= width and reach[1] <= height and earliest > -MAX_TIME and latest < MAX_TIME:
            self._extent.include(reach)
            return False
        on_sensor, timed = (run.x < width) & (run.y < height), (run.t > -MAX_TIME) & (run.t < MAX_TIME)
        sensor = "any sensor" if width == height == MAX_SIDE else f"the {width}×{height} sensor"
        self.notes.count(f"Events outside {sensor}, dropped: {{}}.", len(run) - np.count_nonzero(on_sensor))
        self.notes.count("Events with no usable time, dropped: {}.", np.count_nonzero(on_sensor & ~timed))
        if guessing and not on_sensor.all():
            self.oriented_for.add((width, height))
        self._keep(self._checked, self._count, on_sensor & timed)
        return True

    def _fits(self, reach: Size) -> bool:
        """Whether events that go so far are on the sensor as it is guessed."""
        width, height = self.sensor
        return reach[0] <= width and reach[1] <= height

    def _run(self, first: int, last: int) -> Events:
        t, x, y, p = self._columns[:4]
        return Events(t[first:last], x[first:last], y[first:last], p[first:last])

    def _set_aside(self, doubted: Doubted, count: int) -> int:
        """Take them from the next `count` events, and return where the others end."""
        columns = [column[self._checked + doubted.where] for column in self._columns]
        self._doubted.append([*columns, columns[0] + doubted.offsets, doubted.out_of_line])
        others = np.ones(count, np.bool_)
        others[doubted.where] = False
        return self._keep(self._checked, self._checked + count, others)

    def _place_doubted(self) -> None:
        """Each keeps its own time if that fits the recording, and otherwise its neighbour's in the file."""
        *columns, own, out_of_line = (np.concatenate(parts) for parts in zip(*self._doubted, strict=True))
        self._doubted = []
        shuffled = self._behind > self.total // 2  # and so the file's order tells nothing
        wrong = are_wrong(own, out_of_line & (not shuffled), self._earliest, self._latest, self.total)
        self.notes.count(_DISORDER, np.count_nonzero(out_of_line & ~wrong))
        note = "Events with a stray time, given that of their neighbour: {}; --clock stored keeps their own."
        self.notes.count(note, np.count_nonzero(wrong))
        self.late.append([np.where(wrong, columns[0], own), *columns[1:]])

    def _sort(self) -> None:
        t = self._columns[0][self._settled : self._checked]
        if behind := int(np.count_nonzero(t < np.maximum.accumulate(t))):
            self._behind += behind
            self.notes.count(_DISORDER, behind)
            self._keep(self._settled, self._checked, t.argsort(kind="stable"))

    def _keep(self, first: int, last: int, which: slice | np.ndarray) -> int:
        """Replace the events `[first, last)` by a selection of them, and return where that ends."""
        for column in self._columns:
            kept = column[first:last][which]
            end = first + len(kept)
            column[first:end] = kept
            column[end : end + self._count - last] = column[last : self._count]
        self._count -= last - end
        return end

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
            low, high = places.searchsorted([first, first + step + (first + step >= len(settled[0]))])
            yield [
                np.insert(column[first : first + step], places[low:high] - first, extra[order[low:high]])
                for column, extra in zip(settled, late, strict=True)
            ]


def polarity_threshold(low: float, high: float) -> int | None:
    """The value above which a polarity is ON, from the least and greatest in use; None if they are no polarities."""
    if low in (-1, 0, 1) and high in (-1, 0, 1):
        return 0
    return 1 if high == 2 and low in (1, 2) else 0 if high == 255 and low in (0, 255) else None
