"""Exponentially decaying time surfaces (Lagorce et al. 2017)."""

import numpy as np

from tore_core.recording.reach import Reach
from tore_core.representations.base import ByPolarity
from tore_core.representations.decay import DECAY, FADED, fade
from tore_core.representations.history.checkpoints import prepare_step
from tore_core.representations.history.cursor import fifo_at
from tore_core.threads import split

_CELLS_PER_THREAD = 1 << 18


class TimeSurface(ByPolarity):
    """`(2, H, W)`: `exp(−age / decay)` of each pixel's latest event, however old. It shares the TORE volume's FIFO."""

    name = "time_surface"
    help = "Each pixel's latest event, fading exponentially with its age."
    parameters = (DECAY,)
    value_range = 0.0, 1.0

    @property
    def reach(self) -> Reach:
        return Reach((FADED + 1) * self.values["decay"])

    def prepare(self) -> bool:
        return prepare_step(self.recording, 1, self.reach.back)

    def _fill(self, t: int, out: np.ndarray) -> None:
        decay, values = self.values["decay"], out.reshape(-1)
        with fifo_at(self.recording, t, 1, self.reach.back) as fifo:
            # Held at three horizons: every slot has then expired, and no age overflows.
            elapsed = 0 if fifo.origin is None else min(t - fifo.origin, 3 * fifo.layout.horizon - 1)
            now, depth, slots = fifo.layout.dtype.type(elapsed), fifo.layout.depth, fifo.slots.reshape(-1)

            def fill(first: int, last: int) -> None:
                fade(slots[first * depth :], (0,) * depth, now, decay, values[first:last])

            split(fill, out.size, 1 + out.size // _CELLS_PER_THREAD)
