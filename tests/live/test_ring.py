import gc
import pickle
import tracemalloc

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import assert_same, scene, snapshots
from tore_core.live.recent_extras import Trail
from tore_core.live.ring import Ring
from tore_core.representations.history.fifo import Fifo


@pytest.mark.parametrize("step", [1, 7, 60, 500])
@pytest.mark.parametrize("hold", [False, True])
def test_holds_the_latest_events_and_views_never_change(step, hold):
    events, ring, held = scene(1000).stored, Ring(120), []
    for first in range(0, 1000, step):
        ring.append(events[first : first + step])
        total = min(first + step, 1000)
        assert min(total, 80) <= len(ring.events) == total - ring.dropped <= 120
        assert_same(ring.events, events[ring.dropped : total])
        held += [(ring.events.read_only().t[1:], events.t[ring.dropped + 1 : total])] * hold
    for view, expected in held:
        assert np.array_equal(view, expected)


def test_a_trail_keeps_to_its_limit():
    trail, views = Trail(limit=1000), []
    for t in range(500):
        trail.append((np.array([t]), np.array([-t])), oldest=0)
        views.append(trail.rows)
        assert trail.bytes <= 1000 + 16
    assert all(rows[0].tolist() == list(range(max(t - 49, 0), t + 1)) for t, rows in enumerate(views))


def test_volumes_equal_those_of_the_whole_and_a_drop_replays_nothing(monkeypatch):
    whole, pushed, push = scene(100_000, 1_000_000), [], Fifo.push
    found, drops = {}, set()
    with monkeypatch.context() as patch:
        patch.setattr(Fifo, "push", lambda fifo, events: pushed.append(len(events)) or push(fifo, events))
        for snapshot in snapshots(whole, 2000):
            found[snapshot.end - 1] = tc.Tore(snapshot, tau=100_000).at(snapshot.end - 1)
            drops.add(snapshot.dropped)
    assert len(drops) > 5
    assert sum(pushed) <= len(whole)
    assert snapshot.origin == whole.start < snapshot.start
    for t, volume in found.items():
        assert np.array_equal(volume, tc.Tore(whole, tau=100_000).at(t))
    t = snapshot.start + 100_000  # rewound, with another K
    assert np.array_equal(tc.Tore(snapshot, 7, 100_000).at(t), tc.Tore(whole, 7, 100_000).at(t))
    assert_same(pickle.loads(pickle.dumps(snapshot)).stored, snapshot.stored)


def test_memory_stays_flat_with_no_help_from_the_garbage_collector():
    whole, used = scene(600_000, 6_000_000), []
    tc.Tore(tc.Denoiser(scene(), "baf").apply()).at(50_000)
    gc.disable()
    tracemalloc.start()
    try:
        for snapshot in snapshots(whole, 5000, memory=2_000_000):
            tc.Tore(tc.filter(snapshot, "baf").preview()).at(snapshot.end)
            used.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert max(used[80:]) < 1.1 * max(used[20:40])
