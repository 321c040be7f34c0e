"""Opens the export dialogs. A clip is as large in points as it is on screen, so that it looks the same."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from tore_studio.viewer import exports
from tore_studio.viewer.figures import edits
from tore_studio.viewer.job import Job
from tore_studio.viewer.labelling import exports as label_exports
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.board.board import Board
from tore_studio.window.composer.dialog import FigureComposer
from tore_studio.window.dialogs.export_dialog import ExportDialog


class Exports:
    def __init__(
        self,
        window: QWidget,
        viewer: ViewerModel,
        player: Player,
        board: Board,
        folder: Callable[[], Path],
        offer_opening: Callable[[Path, str], object],
    ) -> None:
        self._offer_opening = offer_opening
        self.window, self.viewer, self.player, self.board, self.folder = window, viewer, player, board, folder
        self._composer: FigureComposer | None = None

    def figure(self, what: str = "all") -> None:
        """Opens the composer, with only the `selected` panel ticked if that is asked for."""
        exports.ready_context(viewer := self.viewer)
        self.player.play(0)  # so that the moment that is seen is the one that is saved
        if what == "selected" and (panel := viewer.selection):
            viewer.edit(lambda workspace: edits.with_only(workspace, panel.id))
        if self._composer is None:
            export, copy = self._export_figure, partial(self.copy_figure, "figure")
            self._composer = FigureComposer(self.window, viewer, export, copy)
        self._composer.bring_up()

    def _export_figure(self, parent: QWidget) -> None:
        self._ask(exports.figure(self.viewer), parent)

    def copy_figure(self, what: str) -> None:
        def copy(image: QImage) -> None:
            QGuiApplication.clipboard().setImage(image)
            self.viewer.told.emit("The picture is on the clipboard.")

        if self.viewer.sources and self.viewer.workspace.panels:
            job = Job("Drawing the picture", exports.picture(self.viewer, what))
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
        self._ask(replace(exports.recording(self.viewer), then=self._offer_opening))

    def cut(self) -> None:
        self._ask(replace(exports.recording(self.viewer, cut=True), then=self._offer_opening))

    def boxes(self) -> None:
        self._ask(label_exports.boxes(self.viewer))

    def labels(self) -> None:
        self._ask(label_exports.table(self.viewer))

    def _ask(self, export: exports.Export, parent: QWidget | None = None) -> None:
        recording = self.viewer.source.recording
        name = path.stem if (path := recording.source.path) else "stream" if recording.live else "demo"
        ExportDialog(
            parent or self.window, self.viewer, export, self.folder() / f"{name}-{export.what.split()[-1]}"
        ).open()

    def _size(self, only: int | None) -> tuple[int, int | None]:
        floating = any(panel.floating for panel in self.viewer.workspace.panels)
        width = max((self.board.frames[only] if only else self.board).width(), 480)
        return width, None if only or floating else max(self.board.height(), 300)
