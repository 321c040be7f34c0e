"""The small pictures of the samples in sight, made as they are asked for. Only the latest few hundred are kept."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.glimpses import film, glimpse
from tore_core.recording.cache import Cache
from tore_studio.drawing.theme import THEMES
from tore_studio.viewer.job import Cancelled
from tore_studio.viewer.worker import LatestWorker

SIDE, FRAMES = 128, 48
_MOST_KEPT = 600  # more than fit on a screen
_TURN_SECONDS = 0.04
_NONE = np.zeros((0, 0, 3), np.uint8)
_COLOURS = np.array([list(bytes.fromhex(each[1:])) for each in (THEMES["dark"].on, THEMES["dark"].off)], np.float32)


class Thumbnails(QObject):
    """Each is RGB bytes. That of a sample which cannot be read is empty."""

    made = Signal()

    def __init__(self, parent: QObject, catalogue: Catalogue, worker: LatestWorker, check: Callable) -> None:
        super().__init__(parent)
        self._catalogue, self._worker, self._check = catalogue, worker, check
        self._stills, self._films, self._recordings = Cache(most=_MOST_KEPT), Cache(most=2), Cache(most=1)

    def stills(self, rows: Sequence[int]) -> list[np.ndarray | None]:
        """None for those that are still to be made. These take the place of any that were asked for before."""
        found = [self._stills.peek(self._key(row)) for row in rows]
        if missing := [row for row, each in zip(rows, found, strict=True) if each is None]:
            self._worker.submit("stills", partial(self._make, self._stills, missing, glimpse), self._done)
        return found

    def film(self, row: int) -> np.ndarray | None:
        if (found := self._films.peek(self._key(row))) is None:
            self._worker.submit(
                "film", partial(self._make, self._films, [row], partial(film, frames=FRAMES)), self._done
            )
        return found

    def _key(self, row: int) -> tuple:
        return row, str(self._catalogue.reading(row))

    def _done(self, _: object) -> None:
        with suppress(Cancelled):
            self._check()
            self.made.emit()

    def _make(self, cache: Cache, rows: list[int], draw: Callable[..., np.ndarray]) -> None:
        until = time.monotonic() + _TURN_SECONDS
        with suppress(Cancelled):
            for row in rows:
                self._check()
                cache.get(self._key(row), partial(self._drawn, row, draw))
                if time.monotonic() > until:
                    return

    def _drawn(self, row: int, draw: Callable[..., np.ndarray]) -> np.ndarray:
        catalogue = self._catalogue
        try:
            recording = self._recordings.get(
                self._key(catalogue.rows_of(row).start), partial(catalogue.open, row, self._check)
            )
            planes = draw(recording, *catalogue.times(row, recording), SIDE)
        except Exception:  # its row says what is wrong with it
            return _NONE
        commoner = _COLOURS[planes.argmax(-3)]  # a mix of the two would be grey
        return (commoner * planes.max(-3)[..., None]).astype(np.uint8, order="C")
