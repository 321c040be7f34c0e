"""Events as the nodes of a graph (Bi et al. 2019)."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tore_core.errors import ParameterError
from tore_core.parameters import Integer, Number, check_time
from tore_core.recording.events import Events
from tore_core.representations.window import COUNT, WINDOW, Window, Windowed

NODES = Integer("nodes", "Nodes", 2_000, "At most this many of the window's events are kept as nodes.", 1, 100_000)
RADIUS = Number("radius", "Radius", 10.0, "Nodes no farther apart than this many pixels in x-y-t are joined.", 0, 200)
DEPTH = Number(
    "depth", "Time depth", 50.0, "How many pixels the window's duration counts for in that distance.", 0, 2_000
)
NEIGHBOURS = Integer("neighbours", "Neighbours", 16, "A node is joined to at most this many, the nearest first.", 1, 64)


class EventGraph(NamedTuple):
    nodes: np.ndarray  # (n, 4) float32 in time order: x, y, u, and +1 for ON or −1 for OFF
    edges: np.ndarray  # (m, 2) int32: a node, and one of its neighbours


class Graph(Windowed):
    """A sample of the window's events, each joined to those near it in space and time."""

    name = "graph"
    parameters = (WINDOW, COUNT, NODES, RADIUS, DEPTH, NEIGHBOURS)
    dense = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The largest that `nodes` can be."""
        return self.values["nodes"], 4

    def at(self, t: int, out: None = None) -> EventGraph:  # type: ignore[override]
        """The nodes and edges at `t`, from the events strictly before it."""
        from scipy.spatial import KDTree

        if out is not None:
            raise ParameterError("A graph's size changes with time, so it takes no out.")
        window = self.window(check_time(t))
        events = _sample(window, self.values["nodes"])
        nodes = np.stack([events.x, events.y, (events.t - window.start) / window.duration, events.p * 2.0 - 1], 1)
        points, count, most = nodes[:, :3] * (1, 1, self.values["depth"]), len(nodes), self.values["neighbours"]
        reach = self.values["radius"] + 1e-9  # the tree leaves out what lies exactly at its bound
        _, near = KDTree(points).query(points, most + 1, distance_upper_bound=reach)
        joined = (near < count) & (near != np.arange(count)[:, None])
        joined &= joined.cumsum(1) <= most  # among many at one point, a node may not have found itself
        edges = np.stack([np.nonzero(joined)[0], near[joined]], 1)
        return EventGraph(nodes.astype(np.float32), edges.astype(np.int32))


def _sample(window: Window, count: int) -> Events:
    """The events whose own values hash lowest: as good as random, but a node stays as the window slides on."""
    kept, keys, limit = Events.empty(), np.empty(0, np.uint64), np.uint64(2**64 - 1)
    for run in window.runs():
        hashes = _hash(*run.columns)
        new = np.flatnonzero(hashes <= limit)
        kept, keys = Events.join([kept, run[new] if len(new) < len(run) else run]), np.concatenate([keys, hashes[new]])
        if len(keys) > count:
            limit = np.partition(keys, count - 1)[count - 1]
            low = np.flatnonzero(keys <= limit)
            chosen = np.sort(low[np.argsort(keys[low], kind="stable")[:count]])
            kept, keys = kept[chosen], keys[chosen]
    return kept


@njit(nogil=True, cache=True)
def _hash(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(t), np.uint64)
    for i in range(len(t)):  # SplitMix64's mixing
        z = np.uint64(t[i] << 27 ^ np.int64(x[i]) << 14 ^ np.int64(y[i]) << 1 ^ np.int64(p[i]))
        z += np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        hashes[i] = z ^ z >> np.uint64(31)
    return hashes
