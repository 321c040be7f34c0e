"""What an entry keeps beside its events, so that an overview of them need not read them all."""

import numpy as np

from tore_core.recording.checked import BLOCK_EVENTS
from tore_core.recording.recording import COUNTED_BLOCK


class Landmarks:
    """Each checked block's first time, and the ON events of each counted block."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._on: list[int] = []
        self._count = 0

    def add(self, t: np.ndarray, p: np.ndarray) -> None:
        """The next run of events."""
        self._starts += t[-self._count % BLOCK_EVENTS :: BLOCK_EVENTS].tolist()
        for first in range(-(self._count % COUNTED_BLOCK), len(p), COUNTED_BLOCK):
            earlier = self._on.pop() if first < 0 else 0
            self._on.append(earlier + int(np.count_nonzero(p[max(first, 0) : first + COUNTED_BLOCK])))
        self._count += len(t)

    def arrays(self) -> dict[str, np.ndarray]:
        whole = self._on[: self._count // COUNTED_BLOCK]
        return {"block_starts": np.array(self._starts, np.int64), "block_on": np.array(whole, np.uint16)}
