import threading
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tore_core as tc
from tests import oracles
from tests.live.support import scene, snapshots, until
from tore_core.recording.cache import Cache, budget
from tore_core.representations.history import checkpoints, cursor

MB = 1_000_000


def test_the_entries_of_any_cache_that_were_used_longest_ago_go_first(monkeypatch):
    monkeypatch.setenv("TORE_MEMORY", "0.000001")
    Cache().put("what other tests left goes", np.empty(MB, np.uint8))
    monkeypatch.setenv("TORE_MEMORY", "0.35")
    first, second = Cache(), Cache()
    for cache, key in ((first, "a"), (second, "b"), (first, "c"), (first, "a"), (second, "d")):
        cache.get(key, lambda: np.empty(100 * MB, np.uint8))
    assert [key for cache in (first, second) for key in "abcd" if cache.peek(key) is not None] == ["a", "c", "d"]


def test_checkpoints_stay_within_the_budget_and_volumes_exact(monkeypatch):
    monkeypatch.setattr("tore_core.recording.cache._caches", weakref.WeakSet())  # not those of other tests
    monkeypatch.setenv("TORE_MEMORY", "0.002")
    monkeypatch.setattr(checkpoints, "_MIN_SPACING", 1)
    recording = scene(60_000, 600_000)
    flipped = [tc.filter(recording, "rotate", degrees=degrees) for degrees in (0, 90, 180, 270)]
    tc.Tore(scene()).at(50_000)
    tracemalloc.start()
    try:
        for each in flipped:
            while tc.Tore(each).prepare():
                pass
        used = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert MB < used < 2.3 * MB
    for t in (500_000, 100_000, 599_000):
        np.testing.assert_allclose(tc.Tore(flipped[0]).at(t), oracles.tore(recording, t), atol=1e-5)


def test_a_streams_limit_covers_its_filters_and_rewinding_stays_exact(monkeypatch):
    monkeypatch.setattr(checkpoints, "_MIN_SPACING", 1)
    monkeypatch.setattr(cursor, "_PATIENCE", 0)
    whole = scene(150_000, 1_500_000)
    for snapshot in snapshots(whole, 10_000, memory=4 * MB):
        for t in (snapshot.end - 1, (snapshot.start + snapshot.end) // 2):
            tc.Tore(tc.filter(snapshot, "flip"), tau=200_000).at(t)
            volume = tc.Tore(snapshot, tau=200_000).at(t)
            assert np.array_equal(volume, tc.Tore(whole, tau=200_000).at(t))
        until(lambda cache=snapshot.cache: cache.trim(np.inf) <= MB)
    assert snapshot.dropped and snapshot.cache.trim(np.inf) > MB / 2


def test_a_value_is_made_once_and_holds_up_no_other_key():
    cache, begun, other_done, made = Cache(), threading.Event(), threading.Event(), []

    def slow():
        begun.set()
        made.append(other_done.wait(10))
        return "slow"

    with ThreadPoolExecutor(2) as pool:
        results = [pool.submit(cache.get, "a", slow) for _ in range(2)]
        begun.wait(10)
        cache.get("b", other_done.set)
    assert [each.result() for each in results] == ["slow"] * 2 and made == [True]


def test_most_and_sweep():
    cache = Cache(most=2)
    for key in "abac":
        cache.get(key, key.upper)
    cache.sweep()
    assert (cache.peek("a"), cache.peek("b")) == ("A", None)
    cache.sweep()
    assert cache.peek("c") is None and cache.peek("a") == "A"


def test_a_budget_that_is_no_number_gets_a_sentence(monkeypatch):
    monkeypatch.setenv("TORE_MEMORY", "lots")
    with pytest.raises(tc.ToreError, match="gigabytes"):
        budget()
