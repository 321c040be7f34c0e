"""How old the events in each layer of a TORE volume are, and how much of it τ and τ′ clip."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba import njit

from tore_core.analysis.activity import pixel_counts
from tore_core.parameters import check_time
from tore_core.recording.recording import Recording, check_recording
from tore_core.representations.history.checkpoints import Checkpoints
from tore_core.representations.history.cursor import Cursor
from tore_core.representations.history.fifo import SHORT_HISTORY, Layout
from tore_core.representations.tore import TAU, TAU_PRIME, K, Tore

CLASSES = ("at_tau_prime", "between", "at_tau", "empty")
FURTHER = 4  # layers after the K-th that are reported

# Four bins to an octave, by the leading bits of age + 1 as a float. Some of the first hold no whole age.
_BINS, _ONE, _DROPPED = 4 * 41, 1023 << 2, 50
_EDGES = np.ceil((_ONE + np.arange(_BINS + 1) << _DROPPED).view(np.float64)).astype(np.int64) - 1


@dataclass(frozen=True, eq=False)
class Ages:
    """A layer has a cell for each pixel and polarity. A cell is empty if it has had no event for `history` µs."""

    k: int
    tau: int
    tau_prime: int
    history: int
    cells: int  # in one layer
    counts: np.ndarray  # (K, bins): cells with an age from one of `edges` up to the next
    classes: np.ndarray  # (K, 4): cells in each of CLASSES
    filled: np.ndarray  # the share of cells with an age up to τ, for the K layers and any further ones
    edges: np.ndarray = field(default_factory=lambda: np.unique(_EDGES))

    @property
    def tells_empty(self) -> bool:
        """False if it looked back only τ, and so took the cells that τ clips for empty."""
        return self.history >= SHORT_HISTORY

    @property
    def whole(self) -> bool:
        """False if `most_events` made it leave anything out."""
        return self.tells_empty and len(self.filled) == min(self.k + FURTHER, K.high)

    @property
    def layer_bytes(self) -> int:
        """What each layer adds to a float32 volume."""
        return 4 * self.cells

    def shares(self, layer: int | None = None) -> dict[str, float]:
        """Of one layer, counted from 0, or of the whole volume."""
        counts = self.classes.sum(0) if layer is None else self.classes[layer]
        return dict(zip(CLASSES, (counts / counts.sum()).tolist(), strict=True))

    def layers(self) -> list[dict[str, Any]]:
        """A row for each. `adds` is how many more ages the volume holds with it, as a share of those before."""
        before, rows = np.append(0, self.filled.cumsum()).tolist(), []
        for index, filled in enumerate(self.filled.tolist()):
            adds, size = filled / before[index] if before[index] else None, (index + 1) * self.layer_bytes
            shares = self.shares(index) if index < self.k else dict.fromkeys(CLASSES)
            rows.append({"layer": index + 1, "filled": filled, "adds": adds, "bytes": size} | shares)
        return rows


class _Cursors(list[Cursor]):
    """Idle ones, apart from the volumes' own so that measuring never moves those."""

    @property
    def nbytes(self) -> int:
        return sum(cursor.fifo.nbytes for cursor in self.copy())


def measure_ages(
    recording: Recording,
    t: int,
    k: int = K.default,
    tau: int = TAU.default,
    tau_prime: int = TAU_PRIME.default,
    most_events: int | None = None,
) -> Ages:
    """Exact counts for the volume at `t`. It looks back 268 s, or τ if that is longer.

    Rather than read over `most_events` for either, it looks back only τ, and leaves out the further layers.
    """
    t, values = check_time(t), Tore.check({"k": k, "tau": tau, "tau_prime": tau_prime})
    k, tau, tau_prime = values["k"], values["tau"], values["tau_prime"]
    check_recording(recording, "Measuring ages")
    most, history = np.inf if most_events is None else most_events, max(tau, SHORT_HISTORY)
    layout = Layout.holding(recording.height, recording.width, k, history)
    checkpoints, idle = Checkpoints.of(recording, layout), recording.cache.get(("ages", layout), _Cursors)
    try:
        cursor = idle.pop()
    except IndexError:
        cursor = Cursor(layout)
    (oldest, target), recent = recording.positions(t - history, t), recording.position(t - tau)
    reached = cursor.last if cursor.first <= oldest and cursor.last <= target else 0
    if recent > oldest and target - max(oldest, reached, checkpoints.before(recording, target)) > most:
        oldest, history = recent, tau
    cursor.seek(recording, checkpoints, oldest, target)
    counts, classes = _count(cursor.fifo.slots, cursor.fifo.now(t), tau_prime, tau, history)
    idle.append(cursor)

    cells, layers = 2 * recording.height * recording.width, min(k + FURTHER, int(K.high))
    filled = classes[:layers, :2].sum(1)
    if len(filled) < layers and (not filled[-1] or target - recent <= most):
        recents = pixel_counts(recording, recent, target) if filled[-1] else np.zeros(1)
        filled = np.append(filled, [np.count_nonzero(recents > layer) for layer in range(len(filled), layers)])
    return Ages(k, tau, tau_prime, history, cells, counts[:k, np.diff(_EDGES) > 0], classes[:k], filled / cells)


@njit(nogil=True, cache=True)
def _count(slots: np.ndarray, now: int, tau_prime: int, tau: int, history: int) -> tuple[np.ndarray, np.ndarray]:
    depth = slots.shape[3]
    counts, classes = np.zeros((depth, _BINS), np.int64), np.zeros((depth, 4), np.int64)
    for cell in slots.reshape(-1, depth):
        for layer in range(depth):
            age = np.int64(now) - cell[layer]
            if age > history:  # and so are the rest
                break
            index = (np.float64(age + 1).view(np.int64) >> _DROPPED) - _ONE
            counts[layer, index] += 1
            classes[layer, np.int64(age >= tau_prime) + np.int64(age > tau)] += 1
    for layer in range(depth):  # Numba takes seconds to compile a sum along an axis
        classes[layer, 3] = slots.size // depth - classes[layer, 0] - classes[layer, 1] - classes[layer, 2]
    return counts, classes
