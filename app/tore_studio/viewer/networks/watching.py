"""Draws the panels again when a model's file or its card changes, so that a training run can be watched."""

import time
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from tore_core.inference.card import card_path
from tore_core.pipeline.evaluator import REWRITING_SECONDS
from tore_studio.panels import editing
from tore_studio.panels.models.choice import users_models
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.renderer import Renderer


class ModelWatcher(QObject):
    """It polls, as notifications miss files that are replaced by renaming, and those on a cluster's shared disk."""

    def __init__(self, viewer: ViewerModel, renderer: Renderer) -> None:
        super().__init__(viewer)
        self._viewer, self._renderer = viewer, renderer
        self._stamps: dict[Path, tuple] = {}
        self._until = 0.0  # a file that stays unreadable is reported only after a wait
        self.timer = QTimer(self, interval=500)
        self.timer.timeout.connect(self._look)
        viewer.changed.connect(self._follow)
        viewer.closing.connect(self.timer.stop)
        self._follow()

    def _follow(self) -> None:
        workspace = self._viewer.workspace
        models = map(Path, {*users_models(workspace), *editing.models_of(workspace).values()})
        named = (model for model in models if model.name)
        files = [file for model in named for file in (model, card_path(model), Path(f"{model}.data"))]  # PyTorch's
        self._stamps = {file: self._stamps[file] if file in self._stamps else _stamp(file) for file in files}
        if not files:
            self.timer.stop()
        elif not self.timer.isActive():
            self.timer.start()

    def _look(self) -> None:
        before, self._stamps = self._stamps, {file: _stamp(file) for file in self._stamps}
        if before != self._stamps:
            self._until = time.monotonic() + 2 * REWRITING_SECONDS
        if time.monotonic() < self._until:
            self._renderer.request()


def _stamp(file: Path) -> tuple:
    with suppress(OSError, ValueError):
        status = file.stat()
        return status.st_size, status.st_mtime_ns, status.st_ino
    return ()
