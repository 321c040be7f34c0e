"""Opens the export dialogs. A figure is as large in points as it is on screen, so that it looks the same."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from tore_studio.viewer import exports
from tore_studio.viewer.job import Job
from tore_studio.viewer.labelling import exports as label_exports
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.board.board import Board
from tore_studio.window.dialogs.export_dialog import ExportDialog


class Exports:
    def __init__(
        self, window: QWidget, viewer: ViewerModel, player: Player, board: Board, folder: Callable[[], Path]
    ) -> None:
        self.window, self.viewer, self.player, self.board, self.folder = window, viewer, player, board, folder

    def figure(self, what: str = "all") -> None:
        self._ask(exports.figure(self.viewer, self._size, what))

    def copy_figure(self, what: str) -> None:
        def copy(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self.viewer.told.emit("The picture is on the clipboard.")

        if self.viewer.sources and self.viewer.workspace.panels:
            job = Job("Drawing the picture", exports.picture(self.viewer, self._size, what))
            job.succeeded.connect(copy)
            self.viewer.run(job)

    def clip(self) -> None:
        self._ask(exports.clip(self.viewer, self._size, self.player.playback.speed))

    def video(self) -> None:
        self._ask(exports.video(self.viewer))

    def tensors(self) -> None:
        self._ask(exports.tensors(self.viewer, self.player.step_events))

    def results(self) -> None:
        self._ask(exports.results(self.viewer))

    def flow(self) -> None:
        self._ask(exports.flow(self.viewer, self.player.step_events))

    def map(self) -> None:
        self._ask(exports.map_values(self.viewer))

    def ruler(self) -> None:
        self._ask(exports.ruler(self.viewer))

    def recording(self) -> None:
        self._ask(exports.recording(self.viewer))

    def cut(self) -> None:
        self._ask(exports.recording(self.viewer, cut=True))

    def boxes(self) -> None:
        self._ask(label_exports.boxes(self.viewer))

    def labels(self) -> None:
        self._ask(label_exports.table(self.viewer))

    def _ask(self, export: exports.Export) -> None:
        recording = self.viewer.source.recording
        name = path.stem if (path := recording.source.path) else "stream" if recording.live else "demo"
        ExportDialog(self.window, self.viewer, export, self.folder() / f"{name}-{export.what.split()[-1]}").open()

    def _size(self, only: int | None) -> tuple[int, int | None]:
        floating = any(panel.floating for panel in self.viewer.workspace.panels)
        width = max((self.board.frames[only] if only else self.board).width(), 480)
        return width, None if only or floating else max(self.board.height(), 300)
