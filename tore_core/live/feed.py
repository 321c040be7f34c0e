"""What a source's receivers are given: somewhere to put all that arrives."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import monotonic
from typing import SupportsInt

from tore_core.errors import ReadError
from tore_core.formats.extras import Extras
from tore_core.live.backlog import Backlog
from tore_core.live.runs import EVENT_BYTES
from tore_core.recording.events import Events
from tore_core.recording.notes import Notes
from tore_core.recording.sensors import Size, check_size

POLL_SECONDS = 0.1  # the longest that a receiver may go without looking at `stopped`
_BACKLOG_BYTES = 1 << 27


@dataclass(frozen=True)
class Receiver:
    """`run` returns once the feed has stopped. If it raises a ToreError or an OSError, it is run again."""

    name: str
    run: Callable[["Feed"], None]
    kinds: tuple[str, ...] = ("EVTS",)  # the AEDAT 4 streams that it is known to bring
    prepare: Callable[[], None] = lambda: None  # done before `connect` returns, so it must be quick


class SharedNotes(Notes):
    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.Lock()

    def add(self, sentence: str) -> None:
        with self._lock:
            super().add(sentence)

    def count(self, sentence: str, amount: SupportsInt = 1) -> None:
        with self._lock:
            super().count(sentence, amount)

    def sentences(self) -> list[str]:
        with self._lock:
            return super().sentences()


class Feed:
    def __init__(self) -> None:
        self.stopped = threading.Event()
        self.notes = SharedNotes()
        self.size: Size | None = None
        self.kinds: set[str] = set()
        self.sender = ""  # who the events come from, in words
        self.may_reorder = False
        self.waiting: str | None = None  # why no events can come, in a sentence
        self.lost = self.malformed = 0
        # None marks a new connection, whose clock may start afresh.
        self.inbox: Backlog[tuple[float, Events | Extras | None]] = Backlog(_BACKLOG_BYTES)

    def begin(self, sender: str, size: Size, kinds: Iterable[str] = ()) -> None:
        """The events' receiver is ready."""
        if self.size not in (None, check_size(*size)):
            sizes = " to ".join(f"{width}×{height}" for width, height in (self.size or size, size))
            raise ReadError(f"The sensor of {sender} has changed from {sizes}: open it as a new stream.")
        self.kinds = self.kinds | set(kinds)
        self.inbox.put((monotonic(), None), 0)
        self.size, self.sender, self.waiting = size, sender, None

    def add_events(self, events: Events, outside: int = 0) -> None:
        """They lie on the sensor, in any order. `outside` more did not."""
        if outside and self.size:
            self.notes.count(f"Events outside the {self.size[0]}×{self.size[1]} sensor, dropped: {{}}.", outside)
        if len(events):
            self.inbox.put((monotonic(), events), len(events) * EVENT_BYTES)

    def add_extras(self, extras: Extras) -> None:
        self.inbox.put((monotonic(), extras), sum(image.nbytes for image in extras.images))

    def count_lost(self, packets: int) -> None:
        self.lost += packets
        self.notes.count("Packets lost: {}.", packets)

    def count_malformed(self, packets: int = 1) -> None:
        self.malformed += packets
        self.notes.count("Malformed packets, left out: {}.", packets)
