import numpy as np
import pytest

import tore_core as tc
from tests.representations.definitions import taken
from tests.representations.test_table import scattered


@pytest.mark.parametrize(("radius", "depth", "neighbours"), [(3, 50, 64), (5, 0, 4), (0, 0, 1), (200, 10, 3)])
def test_each_node_is_joined_to_its_nearest_within_the_radius(radius, depth, neighbours):
    recording = scattered(3_000, 12, 10)
    nodes, edges = tc.Graph(recording, radius=radius, depth=depth, neighbours=neighbours).at(recording.end)
    events, u = taken(recording, recording.end)
    np.testing.assert_allclose(nodes, np.stack([events.x, events.y, u, 2.0 * events.p - 1], 1), atol=1e-7)
    points = np.stack([events.x, events.y, u * depth], 1)
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.diag([np.inf] * len(points))
    assert len(np.unique(edges, axis=0)) == len(edges)
    for node, row in enumerate(distances):
        np.testing.assert_allclose(row[edges[edges[:, 0] == node, 1]], np.sort(row[row <= radius + 1e-9])[:neighbours])


def test_the_sample_is_even_and_steady():
    recording = scattered(700_000)
    graph = tc.Graph(recording, window=300_000, nodes=1_000)

    def sample(t):
        nodes = graph.at(t).nodes.astype(float)
        assert len(nodes) == 1_000 and (np.diff(nodes[:, 2]) >= 0).all()
        assert np.histogram(nodes[:, 2], 4, (0, 1))[0].min() > 200
        return {(t - round((1 - u) * 300_000), x, y, s > 0) for x, y, u, s in nodes.tolist()}

    earlier, later = sample(recording.end - 3_000), sample(recording.end)
    assert len(earlier & later) > 950
    assert later <= set(zip(*(column.tolist() for column in recording.stored.columns), strict=True))


def test_an_empty_window_is_an_empty_graph():
    nodes, edges = tc.Graph(scattered(10)).at(0)
    assert (nodes.shape, edges.shape) == ((0, 4), (0, 2))
