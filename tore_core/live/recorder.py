"""Writes a stream to disk as it comes, on a thread of its own."""

import os
import threading
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from time import monotonic
from typing import BinaryIO

from tore_core.atomic import check_output
from tore_core.errors import ToreError, WriteError
from tore_core.formats.inivation.aedat4_packets import PACKET_EVENTS, STREAMS, PacketFile, Stream
from tore_core.formats.writers import writer_for
from tore_core.formats.writing import write
from tore_core.live.backlog import Backlog
from tore_core.live.feed import Feed
from tore_core.live.recent_extras import Rows
from tore_core.live.runs import EVENT_BYTES, joined
from tore_core.live.status import RecorderStatus
from tore_core.recording.events import Events

_FLUSH_SECONDS = 0.2
_BACKLOG_BYTES = 1 << 27
_EFFORT = 0.25  # the share of the time that careful compression may take; past it, size is traded for speed
_HASTY_LEVEL = -1000
_EARLY_EXTRAS = 64  # frames and packets of samples that may wait for the first event


class Recorder:
    """AEDAT 4 is whole after every packet, so a file that was never finished still opens.

    Another format is made from an AEDAT 4 file at the end. Nothing is created or replaced before the first event.
    """

    def __init__(self, feed: Feed, path: Path, force: bool, duration: int | None) -> None:
        writer_for(path)
        try:
            check_output(path, force)
        except OSError as error:
            raise WriteError(f"Could not write {path}: {error.strerror or error}.") from error
        if not os.access(path.parent, os.W_OK):
            raise WriteError(f"The folder {path.parent} cannot be written to: choose another.")
        self.path = self._written = path
        self._feed, self._force, self._duration = feed, force, duration
        self._end: int | None = None
        self._backlog: Backlog[Events | dict[str, Rows]] = Backlog(_BACKLOG_BYTES)
        self._file: PacketFile | None = None
        self._events = self._first = self._last = self._bytes = 0
        self._rested = 0.0  # when careful compression is next within its share
        self._error: str | None = None
        self._notes: list[str] = []
        self._done = threading.Event()
        threading.Thread(target=self._run, name="tore-recorder", daemon=True).start()

    @property
    def status(self) -> RecorderStatus:
        active, duration = not self._done.is_set(), self._last - self._first
        return RecorderStatus(self.path, active, self._events, duration, self._bytes, self._error, tuple(self._notes))

    def add(self, item: Events | dict[str, Rows]) -> None:
        if isinstance(item, Events):
            if self._duration and self._end is None:
                self._end = int(item.t[0]) + self._duration
            over = self._end is not None and item.t[-1] >= self._end
            if len(events := item[: int(item.t.searchsorted(self._end))] if over else item):  # type: ignore[arg-type]
                self._backlog.put(events, len(events) * EVENT_BYTES)
            if over:
                self._backlog.close()
        elif item:
            self._backlog.put(item, sum(image.nbytes for image in item.get("FRME", ((), ()))[1]))

    def stop(self) -> None:
        """Returns once all that was added is in the finished file."""
        self._backlog.close()
        self._done.wait()

    def _run(self) -> None:
        try:
            self._record()
            if not self._events:
                self._error = f"No event came, so {self.path.name} was not written."
            elif self._written != self.path:
                self._convert()
        except (OSError, ToreError, MemoryError) as error:
            reason = getattr(error, "strerror", None) or str(error).rstrip(".") or "not enough memory"
            kept = f"; what came before is in {self._written.name}" if self._events else ""
            failed = f"Could not write {self.path}: "
            self._error = f"{failed}{reason.removeprefix(failed)}{kept}."
        finally:
            self._backlog.close()
            self._done.set()

    def _record(self) -> None:
        try:
            final = False
            extras: list[dict[str, Rows]] = []
            while not final:
                items, final = self._backlog.take(_FLUSH_SECONDS, 4 * PACKET_EVENTS * EVENT_BYTES)
                extras += [item for item in items if isinstance(item, dict)]
                runs = [item for item in items if isinstance(item, Events)]
                if runs and not self._file:
                    self._file = self._open()
                    self._first = int(runs[0].t[0])
                if self._file:
                    self._write_events(self._file, runs)
                    for rows in extras:
                        self._write_extras(self._file, rows)
                    self._file.file.flush()
                    self._bytes = self._file.file.tell()
                extras = [] if self._file else extras[-_EARLY_EXTRAS:]
            if self._file:
                self._file.finish()
        finally:
            if self._file:
                self._file.file.close()

    def _open(self) -> PacketFile:
        assert self._feed.size is not None
        streams = [Stream(kind, self._feed.size) for kind in STREAMS if kind in self._feed.kinds]
        return PacketFile(self._create(), streams)

    def _create(self) -> BinaryIO:
        """A stream cannot be had again, so it goes under another name if its own was taken during the wait."""
        direct = self.path.suffix.lower() == ".aedat4"
        if direct and self._force:
            self.path.unlink(missing_ok=True)  # not overwritten in place, as it may be open elsewhere
        others = (self.path.with_name(f"{self.path.name}.unfinished{number or ''}.aedat4") for number in count())
        names = chain([self.path] * direct, others)
        while True:
            self._written = next(names)
            with suppress(FileExistsError):
                return self._written.open("xb")

    def _write_events(self, file: PacketFile, runs: list[Events]) -> None:
        """Short runs share a packet."""
        waiting: list[Events] = []
        total = 0
        for index, run in enumerate(runs, 1):
            waiting.append(run)
            total += len(run)
            if total >= PACKET_EVENTS or index == len(runs):
                events = joined(waiting)
                for first in range(0, total, 2 * PACKET_EVENTS):
                    self._write_packet(file, events[first : first + 2 * PACKET_EVENTS])
                self._events, self._last = self._events + total, int(events.t[-1]) + 1
                waiting, total = [], 0

    def _write_packet(self, file: PacketFile, events: Events) -> None:
        began = monotonic()
        careful = self._rested <= began
        file.level = 0 if careful else _HASTY_LEVEL
        file.events(*events.columns)
        if careful:  # time that was not used counts for a moment, as events are written in bursts
            self._rested = max(self._rested, began - 2 * _FLUSH_SECONDS) + (monotonic() - began) / _EFFORT

    def _write_extras(self, file: PacketFile, extras: dict[str, Rows]) -> None:
        for kind, rows in extras.items():
            if all(stream.kind != kind for stream in file.streams):
                if (
                    note := f"The sender's {STREAMS[kind]} began after the file did, and are left out."
                ) not in self._notes:
                    self._notes.append(note)
            elif kind == "FRME":
                for t, image, exposure in zip(*rows, strict=True):
                    file.frame(int(t), image, int(exposure))
            else:
                (file.imu if kind == "IMUS" else file.triggers)(*rows)

    def _convert(self) -> None:
        from tore_core.formats.opening import open as open_recording

        self._notes += write(open_recording(self._written), self.path, force=self._force)
        self._bytes = self.path.stat().st_size
        self._written.unlink()
