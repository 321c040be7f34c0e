"""Turns what receivers bring into snapshots, and passes it to the recorder. It has a thread of its own."""

from collections import deque
from time import monotonic

from tore_core.formats.extras import Extras
from tore_core.live.feed import POLL_SECONDS, Feed
from tore_core.live.recent_extras import Trails
from tore_core.live.recorder import Recorder
from tore_core.live.ring import BYTES_PER_EVENT, Ring
from tore_core.live.runs import joined
from tore_core.live.sender_clock import Timeline
from tore_core.live.sorter import LONGEST_HOLD, SHORT_HOLD, Sorter
from tore_core.recording.cache import Cache
from tore_core.recording.events import Events
from tore_core.recording.intake.intake import MAX_TIME
from tore_core.recording.recording import Recording
from tore_core.recording.source import Source

EVENTS_SHARE, EXTRAS_SHARE, CACHES_SHARE = 0.6, 0.15, 0.25  # of the memory limit
_HELD_POLL = 0.002  # seconds between looks at events that are held back
_LONG_RUN = 1 << 15  # events; shorter runs are joined, and handled as one
_RATE_SECONDS = 1.0
_STRAGGLERS = 500_000  # µs; just after a restart, a frame this far ahead is from before it


class Capture:
    """Other threads only read its public attributes, and set `recorder`."""

    def __init__(self, feed: Feed, source: Source, memory: int) -> None:
        self.snapshot: Recording | None = None
        self.recorder: Recorder | None = None
        self.origin: int | None = None
        self.total = self.bytes = 0
        self.rate = self.delay = self.heard = 0.0
        self._feed, self._source, self._memory = feed, source, memory
        self._timeline, self._sorter = Timeline(feed.notes), Sorter(feed.notes)
        self._ring = Ring(int(memory * EVENTS_SHARE / BYTES_PER_EVENT)) if memory else None
        self._trails = Trails(feed.notes, memory * EXTRAS_SHARE)
        self._extras: list[Extras] = []  # until the events' clock is beyond doubt
        self._cache = Cache()
        self._latest = 0
        self._totals = deque([(monotonic(), 0)])

    def run(self) -> None:
        final = False
        while not final:
            settled = self._timeline.settled and self._sorter.settled
            arrived, final = self._feed.inbox.take(POLL_SECONDS if settled else _HELD_POLL)
            now = monotonic()
            self._receive(arrived)
            if self._feed.may_reorder:  # with no ring nobody is watching, so waiting costs nothing
                self._sorter.hold = max(self._sorter.hold, SHORT_HOLD if self._ring else LONGEST_HOLD)
            for run in self._timeline.take(now, final):
                self._sorter.add(run)
            runs = self._sorter.take(now, final)
            for events in runs:
                self._keep(events)
            if self._keep_extras(now) or runs:
                self._publish()
            if runs:
                self.delay = monotonic() - self._sorter.arrival
            if now - self._totals[-1][0] >= POLL_SECONDS:
                self._measure(now)

    def _receive(self, arrived: list[tuple[float, Events | Extras | None]]) -> None:
        runs: list[Events] = []
        for arrival, item in arrived:
            if isinstance(item, Events):
                runs.append(item)
                self.heard = arrival
                if len(item) >= _LONG_RUN:
                    self._add(runs)
            elif item is None:
                self._add(runs)
                self._timeline.reconnect()
            else:
                self._extras.append(item)
        self._add(runs)

    def _add(self, runs: list[Events]) -> None:
        if runs:
            self._timeline.add(joined(runs), self.heard)
            runs.clear()

    def _keep(self, events: Events) -> None:
        if self.origin is None:
            self.origin = int(events.t[0])
        self._latest = int(events.t[-1])
        if recorder := self.recorder:
            recorder.add(events)
        if self._ring:
            self._ring.append(events)
        self.total += len(events)

    def _keep_extras(self, now: float) -> bool:
        if not (self._extras and self._timeline.settled and self._feed.size):
            return False
        oldest = self.snapshot.start if self.snapshot is not None and self.snapshot.dropped else -MAX_TIME
        newest = self._latest + _STRAGGLERS if now - self._timeline.restarted < 1 else MAX_TIME
        for extras in self._extras:
            rows = self._trails.add(extras, self._feed.size, self._timeline.offset, oldest, newest)
            if recorder := self.recorder:
                recorder.add(rows)
        self._extras = []
        return True

    def _publish(self) -> None:
        if self._ring is None or self.origin is None or self._feed.size is None:
            return
        self.snapshot = Recording(
            self._ring.events,
            *self._feed.size,
            **self._trails.fields,
            notes=self._feed.notes.sentences(),
            source=self._source,
            complete=False,
            cache=self._cache,
            live=True,
            origin=self.origin,
            dropped=self._ring.dropped,
            arrival=self._sorter.arrival,
        )

    def _measure(self, now: float) -> None:
        while len(self._totals) > 1 and now - self._totals[0][0] > _RATE_SECONDS:
            self._totals.popleft()
        then, total = self._totals[0]
        self.rate = (self.total - total) / (now - then)
        self._totals.append((now, self.total))
        if self._ring:
            cached = self._cache.trim(self._memory * CACHES_SHARE)
            self.bytes = self._ring.bytes + self._trails.bytes + cached
