"""What a format's `read` is given: the file, the options, and somewhere to put all that it finds.

`read(reading)` is a generator. It yields the fraction done every few milliseconds' worth of work.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from tore_core.errors import ParameterError, ReadError
from tore_core.formats import guesses
from tore_core.formats.extras import Extras
from tore_core.formats.options import TABLE_OPTIONS, AmbiguousError
from tore_core.recording.events import Events
from tore_core.recording.intake.intake import Intake
from tore_core.recording.intake.orientation import Orientation
from tore_core.recording.notes import printable
from tore_core.recording.recording import MAX_PIXELS, MAX_SIDE
from tore_core.recording.sensors import Size, check_size
from tore_core.recording.streams import find_stream, listing

BLOCK_BYTES = 1 << 21
MAX_PACKET_BYTES = 1 << 29
MAX_HEADER_BYTES = 1 << 24
JOINED = "Something else is joined to the file's end; bytes left unread: {}."
_FIRST_ROOM = 1 << 24  # events
_OVERLAP = 512  # bytes read past a block, to see a header that begins in it


class Reread(Exception):
    """Something learnt late changes how the beginning should have been read. The facts go to `Reading.learnt`."""

    def __init__(self, **facts: Any) -> None:
        self.facts = facts


class Reading(Intake):
    def __init__(self, path: Path, options: dict[str, Any], learnt: dict[str, Any], events_only: bool = False) -> None:
        super().__init__(options["size"] or learnt.get("size"))
        self.path = path
        self.bytes = path.stat().st_size
        self.options = options
        self.learnt = learnt
        self.events_only = events_only  # a format may then skip frames, triggers and IMU samples
        self.size_guessed = options["size"] is None
        self.clock.rule = options["clock"]
        self.in_later_part = False  # of files joined end to end
        self.largest_crop = (0, 0)  # events within this size are a cut-out, which is as large as they reach
        self.variant = ""  # the format's name, where a module reads several
        self.details: dict[str, str] = {}
        self.camera_info: dict[str, Any] | None = None
        self.streams: tuple[str, ...] = ()
        self.stream = 0
        self.expected = 0  # how many events there are, where the file says so
        self.size_told_by: str | None = None
        self.guess = guesses.NOTHING  # what a table has guessed, for its data set
        self.extras = Extras(self.notes, learnt.get("white", 0))

    @property
    def is_table(self) -> bool:
        return self.clock.is_table

    @is_table.setter
    def is_table(self, value: bool) -> None:
        self.clock.is_table = value

    @property
    def sensor(self) -> Size:
        if not self.size and self._is_crop(self.extent):
            return self.extent
        if not self.size and self.extras.size and all(np.greater_equal(self.extras.size, self.extent)):
            return check_size(*self.extras.size)
        return super().sensor

    def _is_crop(self, reach: Size) -> bool:
        return reach[0] <= self.largest_crop[0] and reach[1] <= self.largest_crop[1]

    def _fits(self, reach: Size) -> bool:
        return self._is_crop(reach) or super()._fits(reach)

    def reserve(self, count: int) -> Events:
        if self.expected and not self.capacity:  # so that the first run need not be copied
            self.grow(min(self.expected, _FIRST_ROOM))
        return super().reserve(count)

    def refusal(self, reason: str) -> ReadError:
        return ReadError(printable(f"{self.path.name} {reason}."))

    def state_size(self, size: Iterable[Any], told_by: str | None = None) -> None:
        """The sensor's width and height from the file, or as `told_by` something in it. The user's own stand."""
        if self.options["size"]:
            return
        width, height = (int(np.asarray(side).item()) for side in size)
        if self.in_later_part:
            if (width, height) != self.size:
                raise self.refusal("goes on with another sensor")
            return
        try:
            self.size = check_size(width, height)
        except ParameterError:
            limits = f"the limits of {MAX_SIDE} a side and {MAX_PIXELS:,} pixels"
            raise self.refusal(f"claims a sensor of {width}×{height}, outside {limits}: give its --size") from None
        self.size_guessed, self.size_told_by = False, told_by
        if told_by:
            self.notes.add(f"The file states no sensor size: {width}×{height} is inferred from {told_by}.")

    def finish(self) -> None:
        """Settle the last events, and note what only the whole file can tell."""
        if self.extras.misjudged_white:
            raise Reread(white=self.extras.white)
        if not self.streams:
            self.choose_stream(["events"])
        self.settle(final=True)
        if not self.kept:
            if self.total or self.size_guessed or self.notes.sentences():  # not simply a recording of nothing
                raise self.refusal("has no events on the sensor: check --size" if self.total else self._why_empty())
            self.notes.add("The file holds no events.")
        elif not self.is_table:
            for name in TABLE_OPTIONS:
                if self.options[name]:
                    self.notes.add(f"--{name.replace('_', '-')} is for tables, and does not apply to this file.")
        if step := self.clock.doubtful_restart():
            raise self._question(*step)
        if self.oriented_for - {self.sensor}:
            raise Reread(size=self.sensor)
        if self.size_guessed:
            self.state_size(self.sensor, "its frames" if self.sensor == self.extras.size else "where its events lie")
        if self.extras.size not in (None, self.sensor) and not self.options["size"]:
            self.extras.drop_frames("Frames of another size than the event sensor, left out: {}.")

    def report_guesses(self, format: str) -> None:
        guesses.report(lambda: self._whole_guess(format))

    def _whole_guess(self, format: str) -> guesses.Guess:
        (width, height), (right, bottom) = self.sensor, self.extent
        if self.size_told_by == "its addresses" and self.sensor != (128, 128):  # a DVS128's are like no others
            family, right, bottom = format, width, height  # the addresses are mirrored in this size
        else:
            family = ("table" if self.is_table else format) * (self.size_told_by == "where its events lie")
        layout = self.guess.layout and f"{format} {self.guess.layout}"
        whole = family, width, height, right, bottom, self._is_crop((right, bottom)), layout, self.total
        return guesses.Guess._make(whole + self.guess[len(whole) :])  # the rest is a table's

    def still_guessing(self) -> bool:
        """Whether the rest of the file can change what `report_guesses` would say."""
        sized = not self.size_guessed and self.size_told_by != "its addresses"
        return not (self.total and sized) or bool(self.guess.length) or self.guess.origin is not None

    def _question(self, before: int, after: int) -> AmbiguousError:
        step = f"time steps back from {before / 1e6:,.3f} s to {after / 1e6:,.3f} s"
        return AmbiguousError(
            printable(
                f"In {self.path.name}, {step}: choose --clock sort if the later rows belong among the earlier ones, "
                "as added noise does, or --clock restart if they follow them."
            ),
            f"…\n{before} µs\n{after} µs\n…",
            (
                (f"The {step}, and the later rows belong among the earlier ones", {"clock": "sort"}),
                ("The clock restarted, and the later rows follow the earlier ones", {"clock": "restart"}),
            ),
        )

    def choose_stream(self, names: Sequence[str]) -> int:
        """List the file's event streams, and learn which of them to read."""
        if not names:
            raise self.refusal(self._why_empty())
        self.streams = tuple(names)
        wanted = self.options["stream"]
        if wanted is not None:
            self.stream = find_stream(names, wanted, self.path.name)
        elif len(names) > 1:
            self.notes.add(f"The first of {len(names)} streams is open; --stream chooses from {listing(names)}.")
        return self.stream

    def stored_mirrored(self, x: bool = False, y: bool = False) -> None:
        """The file's events and frames are mirrored so. Say it before adding any."""
        if not self.in_later_part:
            self.orientation = Orientation(x, y)

    def cut_off(self, count: int) -> None:
        if count:
            self.notes.count("The file is cut off; bytes left unread at its end: {}.", count)
        else:
            self.notes.loss("The file is cut off: it ends before its header says it should.")

    def _why_empty(self) -> str:
        cut = any(sentence.startswith("The file is cut off") for sentence in self.notes.repairs())
        return "is cut off, and holds no events: copy or download it again" if cut else "holds no events"

    def ends_at(self, end: int) -> None:
        """Where the file's data ends by its own account."""
        self.notes.count(JOINED, max(self.bytes - end, 0))

    def blocks(
        self,
        file: BinaryIO,
        dtype: DTypeLike,
        size: int = 0,
        find_end: Callable[[np.ndarray], int | None] = lambda data: None,
    ) -> Iterator[tuple[np.ndarray, float]]:
        """The rest of the file as runs of records, each with the fraction done. The runs share one buffer.

        `find_end` gives the place in some bytes where the records stop, and the file is then left there.
        """
        record = np.dtype(dtype).itemsize
        length = min(size or BLOCK_BYTES, self.bytes + record) // record * record
        buffer, position, ended = np.empty(length + _OVERLAP, np.uint8), file.tell(), False
        while not ended and (count := file.readinto(buffer)):  # type: ignore[attr-defined]
            end = find_end(buffer[:count])
            ended = end is not None and end < length
            count = min(count if end is None else end, length)
            position = file.seek(position + count)
            ended = ended or position == self.bytes
            if count % record:
                self.cut_off(count % record)
            yield np.frombuffer(buffer, dtype, count // record), position / self.bytes
