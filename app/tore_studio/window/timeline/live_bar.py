"""The state of the open stream, with the buttons that record it."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from tore_core.errors import ToreError
from tore_core.units import format_bytes, format_count
from tore_studio.viewer import exports
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.streams import Streams, new_stem
from tore_studio.window.controls.choosers import choose_folder
from tore_studio.window.controls.widgets import ElidedLabel, menu_text, restyle, row, tip, tool
from tore_studio.window.dialogs.export_dialog import ExportDialog
from tore_studio.window.shell.preferences import Preferences


class LiveBar(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player, streams: Streams, preferences: Preferences) -> None:
        super().__init__()
        self.viewer, self.player, self.streams, self.preferences = viewer, player, streams, preferences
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
        for signal in (viewer.sources_changed, viewer.selected, player.changed):
            signal.connect(self._follow)
        self.hide()

    def toggle_recording(self) -> None:
        self.viewer.attempt(self.streams.toggle_recording, self.preferences.recordings_folder)
        self._follow()

    def save_last(self) -> None:
        if (stream := self.streams.current) is not None:
            try:
                stem = new_stem(self.preferences.recordings_folder)
            except ToreError:  # the dialog lets the user choose
                stem = Path.home() / "stream"
            ExportDialog(self, self.viewer, exports.last_seconds(stream), stem).open()

    def choose_folder(self) -> None:
        def use(folder: Path) -> None:
            self.preferences.recordings_folder = folder
            self._show_folder()
            self.viewer.told.emit(f"New recordings go in {folder}.")

        choose_folder(self.window(), "Recordings folder", self.preferences.recordings_folder, use, here=True)

    def _show_folder(self) -> None:
        folder = str(self.preferences.recordings_folder)
        self.folder.setText(menu_text(f"In {self.fontMetrics().elidedText(folder, Qt.TextElideMode.ElideLeft, 240)}"))
        self.folder.setToolTip(tip(f"Recordings go in {folder}. Click to choose another folder."))

    def _toggle_live(self) -> None:
        self.player.play(0) if self.player.playback.live else self.player.go_live()

    def _follow(self) -> None:
        stream = self.streams.current
        self.setVisible(stream is not None)
        if stream is None:
            return
        status, recording = stream.status(), self.streams.recording
        self.live.setChecked(self.player.playback.live)
        self.live.setText("● Live" if status.state == "live" else "○ No signal")
        restyle(self.live, role="live" if status.state == "live" else "warning")
        self.record.setChecked(recording)
        self.record.setText("■ Stop" if recording else "Record")
        delay = self.streams.delay if self.player.playback.live else status.delay
        facts = [
            f"{format_count(status.rate)} events/s · delay {delay * 1e3:.0f} ms"
            if status.state == "live"
            else status.sentence,
            f"packets: {status.lost:,} lost, {status.malformed:,} malformed",
            f"memory {format_bytes(status.memory)} of {format_bytes(status.memory_limit)}",
        ]
        self.status.setText(" · ".join(facts + [str(status.recorder)] * recording))
        self.status.setToolTip(tip(" ".join([status.sentence, *status.notes])))
