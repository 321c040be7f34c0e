"""The mirror of a TORE volume: each pixel's next events instead of its latest."""

from contextlib import AbstractContextManager

from tore_core.recording.reach import Reach
from tore_core.representations.history.ahead import fifo_ahead
from tore_core.representations.history.fifo import Fifo
from tore_core.representations.tore import Tore


class ToreAhead(Tore):
    """The log waits for each pixel's next K events at or after `t`: `(2, K, H, W)`, ON first, soonest first."""

    name = "tore_ahead"
    title = "TORE ahead"
    help = "The log waits for each pixel's next K ON and OFF events: a TORE volume that looks forward."

    @property
    def reach(self) -> Reach:
        return Reach(ahead=self.tau)

    def prepare(self) -> bool:
        return False

    def fifo(self, t: int) -> AbstractContextManager[Fifo]:
        return fifo_ahead(self.recording, t, self.k, self.tau)
