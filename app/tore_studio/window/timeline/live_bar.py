"""Follows the open streams, and shows their state with the buttons that record them."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFileDialog, QWidget

from tore_core.atomic import check_output
from tore_core.errors import ToreError, WriteError
from tore_core.formats import writing
from tore_core.parameters import Duration
from tore_core.units import format_bytes, format_count
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import Studio
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.controls.parts import ElidedLabel, menu_text, restyle, row, tip, tool
from tore_studio.window.dialogs.export_dialog import ExportDialog
from tore_studio.window.shell.preferences import Preferences

if TYPE_CHECKING:
    from tore_core.live.stream import Stream

LAST = Duration("duration", "The last", 5_000_000, "How much of the stream's past to save.")
_POLL_MS = 4
_FRAME_SECONDS = 1 / 60
_STATUS_SECONDS = 0.25


class LiveBar(QWidget):
    def __init__(self, studio: Studio, player: Player, renderer: Renderer, preferences: Preferences) -> None:
        super().__init__()
        self.studio, self.player, self.renderer, self.preferences = studio, player, renderer, preferences
        self.live = tool(
            "Follow the newest events (End). Capture goes on while you look back.", self._toggle_live, text="● Live"
        )
        self.record = tool("Write all that arrives to a file (Ctrl+R)", self.toggle_recording, text="Record")
        for each in (self.live, self.record):
            each.setCheckable(True)
            each.setProperty("role", "live")
        self.status = ElidedLabel("muted")
        save = tool("Save the last seconds of the stream", self.save_last, text="Save last…")
        self.folder = tool("Choose the recordings folder", self.choose_folder)
        self._show_folder()
        self.setLayout(row(self.live, self.record, save, self.folder, self.status, 1, margins=(8, 3, 6, 0)))
        self.delay = 0.0  # seconds from the newest event's arrival until its picture was ready
        self._arrived: float | None = None
        self._grown = self._reported = 0.0
        self._recording = False
        self._timer = QTimer(self, interval=_POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        self.hide()
        studio.sources_changed.connect(self._follow)
        player.changed.connect(self._follow)
        renderer.delivered.connect(self._delivered)

    @property
    def stream(self) -> "Stream | None":
        """The selected panel's, or else the first."""
        sources = self.studio.sources
        return next((source.stream for source in (*sources[self.studio.input :], *sources) if source.stream), None)

    def close(self) -> bool:
        self._timer.stop()
        return super().close()

    def toggle_recording(self) -> None:
        """It starts at once, under a name made of the time: a dialog would miss the moment."""
        if (stream := self.stream) is None:
            return
        if self._recording:
            self.studio.run(Job("Finishing the recording", lambda _: stream.stop_recording(), writes=True))
            return
        try:
            stream.start_recording(self._new_stem().with_suffix(".aedat4"))
        except ToreError as error:
            self.studio.refused.emit(str(error))
        self._follow()

    def save_last(self) -> None:
        if (stream := self.stream) is None:
            return
        snapshot = stream.snapshot()  # what was there at the click, however long the dialog stays open
        assert snapshot is not None

        def plan(values: dict[str, Any], path: Path, force: bool) -> Callable[[Job], Any]:
            writing.format_for(path)
            start = snapshot.end - values["duration"]
            short = ["The stream in memory was shorter than that."] * (start < snapshot.start)
            return lambda job: writing.write(snapshot, path, start=start, force=force, progress=job.progress) + short

        kinds = {suffix: format.title for suffix, format in writing.WRITABLE.items()}
        try:
            stem = self._new_stem()
        except ToreError:  # the dialog lets the user choose
            stem = Path.home() / "stream"
        words = "Up to the moment you clicked."
        ExportDialog(
            self, self.studio, "the last seconds", (LAST,), None, stem, kinds, lambda _: words, check_output, plan
        ).open()

    def choose_folder(self) -> None:
        def use(name: str) -> None:
            self.preferences.recordings_folder = Path(name)
            self._show_folder()
            self.studio.told.emit(f"New recordings go in {Path(name)}.")

        dialog = QFileDialog(self.window(), "Recordings folder", str(self.preferences.recordings_folder))
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(use)
        dialog.open()

    def _show_folder(self) -> None:
        folder = str(self.preferences.recordings_folder)
        self.folder.setText(menu_text(f"In {self.fontMetrics().elidedText(folder, Qt.TextElideMode.ElideLeft, 240)}"))
        self.folder.setToolTip(tip(f"Recordings go in {folder}. Click to choose another folder."))

    def _new_stem(self) -> Path:
        """A name in the recordings folder that no file has, even one begun within the same second."""
        folder, now = self.preferences.recordings_folder, f"stream-{datetime.now():%Y%m%d-%H%M%S}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WriteError(f"Could not make {folder}: {error.strerror}. Choose another recordings folder.") from error
        names = (f"{now}-{number}" if number > 1 else now for number in count(1))
        return folder / next(name for name in names if not any(folder.glob(f"{name}.*")))

    def _toggle_live(self) -> None:
        self.player.play(0) if self.player.playback.live else self.player.go_live()

    def _delivered(self) -> None:
        if self._arrived is not None and self.renderer.worker.idle:
            self.delay, self._arrived = time.monotonic() - self._arrived, None
            self._poll()

    def _poll(self) -> None:
        """New events are taken only when the last frame is done, so a slow panel skips frames and never lags."""
        studio, now, following = self.studio, time.monotonic(), self.player.playback.live
        reporting = now - self._reported > _STATUS_SECONDS
        due = (following and now - self._grown > _FRAME_SECONDS) or reporting
        if not (due and self.renderer.worker.idle):
            return
        sources = tuple(
            replace(each, recording=each.stream.snapshot() or each.recording) if each.stream else each
            for each in studio.sources
        )
        if sources != studio.sources:
            self._grown = now
            self._arrived = max(getattr(source.recording, "arrival", 0) for source in sources) if following else None
            studio.grow(sources)
            self.renderer.request_now()
        if reporting:
            self._reported = now
            studio.sources_changed.emit()

    def _follow(self) -> None:
        stream = self.stream
        self.setVisible(stream is not None)
        if stream is None:
            self._timer.stop()
            return
        if not self._timer.isActive():
            self._timer.start()
        status = stream.status()
        recorder, was_recording = status.recorder, self._recording
        self._recording = recorder is not None and recorder.active
        if recorder is not None and was_recording and not self._recording:
            self.studio.report_recording(recorder)
        self.live.setChecked(self.player.playback.live)
        self.live.setText("● Live" if status.state == "live" else "○ No signal")
        restyle(self.live, role="live" if status.state == "live" else "warning")
        self.record.setChecked(self._recording)
        self.record.setText("■ Stop" if self._recording else "Record")
        delay = self.delay if self.player.playback.live else status.delay
        facts = [
            f"{format_count(status.rate)} events/s · delay {delay * 1e3:.0f} ms"
            if status.state == "live"
            else status.sentence,
            f"packets: {status.lost:,} lost, {status.malformed:,} malformed",
            f"memory {format_bytes(status.memory)} of {format_bytes(status.memory_limit)}",
        ]
        self.status.setText(" · ".join(facts + [str(recorder)] * self._recording))
        self.status.setToolTip(tip(" ".join([status.sentence, *status.notes])))
