"""Keeps the visible panels' pictures up to date, without the UI thread ever waiting."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from tore_core.recording.events import DTYPES, Events
from tore_core.recording.recording import Recording
from tore_core.representations.iets import Iets
from tore_core.representations.tore import Tore
from tore_studio.drawing.picture import Picture
from tore_studio.viewer.composer import Composer, Request
from tore_studio.viewer.model import Studio
from tore_studio.viewer.models import Models
from tore_studio.viewer.worker import Latest

Sizes = Mapping[int, tuple[float, float, float]]


class Renderer(QObject):
    delivered = Signal()

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.studio = studio
        self.sizes: Callable[[], Sizes] = dict  # of the visible panels
        self.pictures: dict[int, Picture] = {}
        self.worker = Latest("frames", self)
        self.models = Models(self)
        self.composer = Composer(studio.toolbox, self.models)
        self._soon = QTimer(self, singleShot=True, interval=0)  # several changes in one turn make one request
        self._soon.timeout.connect(self.request_now)
        for signal in (studio.changed, studio.moved, studio.sources_changed, studio.hovered, studio.themed):
            signal.connect(self.request)
        self.models.caught_up.connect(self.request)
        self.worker.submit("warm up", _warm_up, lambda _: None)

    @property
    def idle(self) -> bool:
        return self.worker.idle and self.models.worker.idle and not self._soon.isActive()

    def request(self) -> None:
        self._soon.start()

    def request_now(self) -> None:
        self._soon.stop()
        studio = self.studio
        probes = tuple(pixel for pixel in (studio.hover, studio.workspace.pixel) if pixel is not None)
        request = Request(studio.workspace, studio.sources, self.sizes(), studio.theme, probes)
        self.worker.submit("frame", partial(self._compose, request), self._receive)

    def close(self) -> None:
        self._soon.stop()
        self.worker.close(self.composer.close)
        self.models.worker.close()

    def _compose(self, request: Request) -> dict[int, Picture]:
        pictures = self.composer.compose(request)
        self.models.sweep(request.workspace.time)
        return pictures

    def _receive(self, pictures: Any) -> None:
        self.pictures = pictures
        self.delivered.emit()


def _warm_up() -> None:
    """Load the main kernels while the file is read. The first frame's time to compute is then its own."""
    recording = Recording(Events(*(np.zeros(1, dtype) for dtype in DTYPES.values())), 1, 1)
    for kind in (Tore, Iets):
        kind(recording).at(1)
