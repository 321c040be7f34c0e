"""Takes the open streams' new events into the viewer, and records them."""

import time
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer

from tore_core.errors import WriteError
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer

if TYPE_CHECKING:
    from tore_core.live.stream import Stream

_POLL_MS = 4
_FRAME_SECONDS = 1 / 60
_STATUS_SECONDS = 0.25


class Streams(QObject):
    def __init__(self, viewer: ViewerModel, player: Player, renderer: Renderer) -> None:
        super().__init__(viewer)
        self.viewer, self.player, self.renderer = viewer, player, renderer
        self.delay = 0.0  # seconds from the newest event's arrival until its picture was ready
        self._arrived: float | None = None
        self._grown = self._reported = 0.0
        self._recorded: set[Stream] = set()
        self._timer = QTimer(self, interval=_POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        viewer.sources_changed.connect(self._follow)
        renderer.delivered.connect(self._delivered)

    @property
    def current(self) -> "Stream | None":
        """The selected panel's, or else the first."""
        sources = (self.viewer.source, *self.viewer.sources.values()) if self.viewer.sources else ()
        return next((source.stream for source in sources if source.stream), None)

    @property
    def recording(self) -> bool:
        return self.current in self._recorded

    def toggle_recording(self, folder: Path) -> None:
        """It starts at once, under a name made of the time: a dialog would miss the moment."""
        if (stream := self.current) is None:
            return
        if self.recording:
            self.viewer.run(Job("Finishing the recording", lambda _: stream.stop_recording(), writes=True))
        else:
            stream.start_recording(new_stem(folder).with_suffix(".aedat4"))
            self._recorded.add(stream)

    def close(self) -> None:
        self._timer.stop()

    def _follow(self) -> None:
        streams = {source.stream for source in self.viewer.sources.values() if source.stream}
        self._recorded &= streams  # the opener reports on those that it closes
        for stream in list(self._recorded):
            if (recorder := stream.status().recorder) is not None and not recorder.active:
                self._recorded.remove(stream)
                self.viewer.report_recording(recorder)
        if bool(streams) != self._timer.isActive():
            self._timer.start() if streams else self._timer.stop()

    def _delivered(self) -> None:
        if self._arrived is not None and self.renderer.ready:
            self.delay, self._arrived = time.monotonic() - self._arrived, None
            self._poll()

    def _poll(self) -> None:
        """New events are taken only when the last frame is done, so a slow panel skips frames and never lags."""
        viewer, now, following = self.viewer, time.monotonic(), self.player.playback.live
        reporting = now - self._reported > _STATUS_SECONDS
        due = (following and now - self._grown > _FRAME_SECONDS) or reporting
        if not (due and self.renderer.ready):
            return
        sources = {
            id: replace(each, recording=each.stream.snapshot() or each.recording) if each.stream else each
            for id, each in viewer.sources.items()
        }
        if sources != viewer.sources:
            self._grown = now
            arrivals = [source.recording.arrival for source in sources.values() if source.stream]
            self._arrived = max(arrivals) if following else None
            viewer.grow(sources)
            self.renderer.request_now()
        if reporting:
            self._reported = now
            viewer.sources_changed.emit()


def new_stem(folder: Path) -> Path:
    """A name in the recordings folder that no file has, even one begun within the same second."""
    now = f"stream-{datetime.now():%Y%m%d-%H%M%S}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"Could not make {folder}: {error.strerror}. Choose another recordings folder.") from error
    names = (f"{now}-{number}" if number > 1 else now for number in count(1))
    return folder / next(name for name in names if not any(folder.glob(f"{name}.*")))
