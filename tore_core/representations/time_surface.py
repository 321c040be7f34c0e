"""Exponentially decaying time surfaces (Lagorce et al. 2017)."""

import threading
from typing import Any

import numpy as np

from tore_core.recording.recording import Recording
from tore_core.representations.base import ByPolarity
from tore_core.representations.cursor import Cursor
from tore_core.representations.decay import DECAY, FADED, fade
from tore_core.representations.fifo import SHORT_HISTORY, Layout
from tore_core.threads import split

_THREADED_CELLS = 1 << 20


class TimeSurface(ByPolarity):
    """`(2, H, W)`: `exp(−age / decay)` of each pixel's latest event, however old."""

    name = "time_surface"
    help = "Each pixel's latest event, fading exponentially with its age."
    parameters = (DECAY,)
    value_range = 0.0, 1.0

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        self._history = (FADED + 1) * self.values["decay"]
        bits = 32 if self._history <= SHORT_HISTORY else 64
        self._layout = Layout(recording.height, recording.width, 1, bits)  # a quarter of a volume's memory traffic
        self._cursor: Cursor | None = None
        self._lock = threading.Lock()

    def _fill(self, t: int, out: np.ndarray) -> None:
        with self._lock:
            cursor, self._cursor = self._cursor or Cursor(self._layout), None  # an interrupt may leave it half moved
            cursor.seek(self.recording, *self.recording.positions(t - self._history, t))
            self._cursor, fifo = cursor, cursor.fifo
            # Held at three horizons: every slot has then expired, and no age overflows.
            elapsed = 0 if fifo.origin is None else min(t - fifo.origin, 3 * fifo.layout.horizon - 1)
            now, times, values = fifo.layout.dtype.type(elapsed), fifo.slots.reshape(-1), out.reshape(-1)
            parts = 1 + out.size // _THREADED_CELLS
            split(lambda a, b: fade(times[a:b], now, self.values["decay"], values[a:b]), out.size, parts)
