import errno
import gc
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats import opening
from tore_core.formats.cache import entries as cache
from tore_core.formats.cache import store
from tore_core.formats.tables import containers
from tore_core.pipeline.opening import load
from tore_core.recording.recording import COUNTED_BLOCK, ON_BEFORE
from tore_core.representations.history import checkpoints
from tore_core.representations.history.fifo import Fifo

RUN = samples.events(200_000)
IMAGES = np.random.default_rng(0).integers(0, 255, (3, 180, 240), np.uint8)


@pytest.fixture(autouse=True)
def small_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("TORE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "MEMORY_BYTES", 1 << 20)
    monkeypatch.setattr(containers, "ROWS", 40_000)
    monkeypatch.setattr(opening, "SNAPSHOT_SECONDS", 0)


def saved(path, run=RUN):
    np.savez(path, **vars(run), width=240, height=180, label=run.x % 2, frames=IMAGES, frame_t=[5, 6, 7])
    return path


def test_a_large_recording_is_mapped_and_opens_again_without_being_read(tmp_path):
    path = saved(tmp_path / "a.npz")
    first = tc.open(path, rotate=180)
    ((second, _),) = load(path, rotate=180)
    assert first.cache.folder == second.cache.folder and cache.folder() in first.cache.folder.parents
    for recording in (first, second):
        assert_same(recording, tc.Events(RUN.t, 239 - RUN.x, 179 - RUN.y, RUN.p))
        np.testing.assert_array_equal(recording.labels, RUN.x % 2)
        np.testing.assert_array_equal(list(recording.frames), IMAGES[:, ::-1, ::-1])
    assert_same(tc.open(path), RUN)


def test_volumes_from_disk_are_those_from_memory(tmp_path):
    on_disk = tc.open(saved(tmp_path / "a.npz"))
    assert any(on_disk.cache.folder.iterdir())
    np.testing.assert_array_equal(tc.Tore(on_disk).at(RUN.t[-99]), tc.Tore(samples.recording(RUN)).at(RUN.t[-99]))


def test_a_flipped_file_shares_the_entry_and_keeps_its_own_checkpoints_between_openings(tmp_path, monkeypatch):
    path = tmp_path / "a.npz"
    np.savez(path, t=RUN.t, x=RUN.x % 16, y=RUN.y % 8, p=RUN.p, width=16, height=8)
    monkeypatch.setattr(checkpoints, "_MIN_SPACING", 1 << 14)
    plain = tc.open(path)
    expected = tc.Tore(plain).at(plain.end)[..., ::-1]
    tc.open(path, flip_x=True)
    del plain
    gc.collect()
    pushed, push = [], Fifo.push
    monkeypatch.setattr(Fifo, "push", lambda fifo, events: pushed.append(len(events)) or push(fifo, events))
    flipped = tc.open(path, flip_x=True)
    np.testing.assert_array_equal(tc.Tore(flipped).at(flipped.end), expected)
    assert sum(pushed) < 1 << 14 and len(cache.entries()) == 1


def test_a_changed_file_is_read_again_even_with_its_old_date(tmp_path):
    path = saved(tmp_path / "a.npz")
    tc.open(path)
    stat, other = path.stat(), samples.events(200_000, seed=1)
    saved(tmp_path / "b.npz", other).replace(path)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert_same(tc.open(path), other)


def test_events_far_out_of_order_are_merged_in_and_start_new_caches(tmp_path):
    order = np.r_[:100, 110:190_000, 100:110, 190_000:200_000]
    shuffled = RUN[order]
    snapshots = [snapshot for snapshot, _ in opening.load(saved(tmp_path / "a.npz", shuffled))]
    expected = shuffled[shuffled.t.argsort(kind="stable")]
    assert_same(snapshots[-1], expected)
    np.testing.assert_array_equal(snapshots[-1].labels, expected.x % 2)
    assert snapshots[-1].cache.folder != snapshots[-2].cache.folder
    assert noted(snapshots[-1], "out of time order").endswith(" 10.")
    assert_same(tc.open(tmp_path / "a.npz"), expected)


@pytest.mark.parametrize("order", [np.r_[:200_000], np.r_[:100, 110:190_000, 100:110, 190_000:200_000]])
def test_an_overview_of_a_second_opening_comes_from_the_index(tmp_path, order):
    run = tc.Events(RUN.t[RUN.t.searchsorted(RUN.t) // 1000 * 1000], RUN.x, RUN.y, RUN.p)  # ties across blocks' ends
    tc.open(path := saved(tmp_path / "a.npz", run[order]))
    ((recording, _),) = load(path)
    t, p = run.t, run.p[order][run.t[order].argsort(kind="stable")]
    for time in t[[0, 65_535, 65_536, 131_072, -1]]:
        np.testing.assert_array_equal(recording.positions_at(near := time + np.r_[-1:2]), t.searchsorted(near))
    assert len(recording.cache.peek(ON_BEFORE)[1]) == len(t) // COUNTED_BLOCK + 1
    edges = np.r_[0, 5, 4096, 39_999, 40_001, 150_000, 200_000]
    np.testing.assert_array_equal(recording.count_by_polarity(edges)[0], np.add.reduceat(p.astype(int), edges[:-1]))


def test_a_shuffled_file_is_sorted_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_LATE_EVENTS", 1000)
    shuffled = RUN[np.random.default_rng(0).permutation(len(RUN))]
    assert_same(tc.open(saved(tmp_path / "a.npz", shuffled)), shuffled[shuffled.t.argsort(kind="stable")])
    assert cache.entries() == []


def test_the_oldest_entries_go_first_and_never_an_open_one(tmp_path, monkeypatch):
    kept = tc.open(saved(tmp_path / "open.npz"))
    monkeypatch.setenv("TORE_CACHE_GB", str(3.5 * cache.size() / 1e9))
    entries = [tc.open(saved(tmp_path / f"{name}.npz")).cache.folder.parent for name in "abc" if gc.collect() >= 0]
    assert [entry.exists() for entry in entries] == [False, True, True]
    gc.collect()
    assert cache.clear() > 0
    assert cache.entries() == [kept.cache.folder.parent]
    assert_same(kept, RUN)


def test_clearing_leaves_other_peoples_files_alone(tmp_path):
    (cache.folder() / "my-notes").mkdir(parents=True)
    cache.clear()
    assert (cache.folder() / "my-notes").exists()


def test_cancelling_leaves_nothing(tmp_path):
    loading = opening.load(saved(tmp_path / "a.npz"))
    assert not next(loading)[0].complete and len(cache.entries()) == 1
    loading.close()
    assert cache.entries() == []


def test_what_a_killed_process_leaves_is_neither_trusted_nor_kept(tmp_path):
    script = """
import os, sys
from tore_core.formats.tables import containers
from tore_core.formats import opening
from tore_core.formats.cache import store
store.MEMORY_BYTES, containers.ROWS = 1 << 20, 40_000
loading = opening.load(sys.argv[1])
next(loading)
os._exit(9)
"""
    subprocess.run([sys.executable, "-c", script, saved(tmp_path / "a.npz")], check=False)
    (abandoned,) = cache.entries()
    assert_same(tc.open(tmp_path / "a.npz"), RUN)
    assert not abandoned.exists()


def test_a_damaged_entry_is_replaced(tmp_path):
    entry = tc.open(saved(tmp_path / "a.npz")).cache.folder.parent
    gc.collect()
    os.truncate(entry / "t", 800)
    assert_same(tc.open(tmp_path / "a.npz"), RUN)
    assert not entry.exists()


def cached(path):
    entry = tc.open(saved(path)).cache.folder.parent
    gc.collect()
    return entry


def flip(file, share):
    data = bytearray(file.read_bytes())
    data[int(len(data) * share)] ^= 0x41
    stat = file.stat()
    file.write_bytes(data)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def assert_whole(recording):
    assert_same(recording, RUN)
    assert (recording.width, recording.height, recording.frames.t.tolist()) == (240, 180, [5, 6, 7])
    np.testing.assert_array_equal(recording.labels, RUN.x % 2)
    np.testing.assert_array_equal(list(recording.frames), IMAGES)


@pytest.mark.skipif(sys.platform == "win32", reason="files have no date of change that a program cannot set")
@pytest.mark.parametrize("name", ["t", "x", "y", "p", "label", "frames", "extras.npz", cache.INDEX])
def test_a_changed_byte_in_any_file_has_the_recording_read_again(tmp_path, name):
    entry = cached(tmp_path / "a.npz")
    flip(entry / name, 0.5)
    assert_whole(tc.open(tmp_path / "a.npz"))
    assert not entry.exists()


def test_an_index_that_is_changed_but_still_json_is_not_believed(tmp_path):
    index = cached(tmp_path / "a.npz") / cache.INDEX
    assert "[240, 180]" in index.read_text()
    index.write_text(index.read_text().replace("[240, 180]", "[140, 180]"))
    assert_whole(tc.open(tmp_path / "a.npz"))


@pytest.mark.parametrize("name", ["t", "x", "y", "p", "label", "frames"])
def test_damage_that_leaves_the_dates_alone_is_found_before_it_is_used(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cache, "_stamp", lambda file: [])
    flip(cached(tmp_path / "a.npz") / name, 0.5)
    recording = tc.open(tmp_path / "a.npz")
    np.testing.assert_array_equal(recording.events(None, RUN.t[999]).x, RUN.x[RUN.t < RUN.t[999]])
    uses = [recording.events, lambda: tc.Tore(recording).at(RUN.t[110_000]), lambda: recording.position(RUN.t[100_000])]
    for use in [lambda: recording.frames[1]] if name == "frames" else uses:
        with pytest.raises(tc.ToreError, match=r"copy of a\.npz is damaged"):
            use()
    assert_whole(tc.open(tmp_path / "a.npz"))


def test_a_cached_recording_is_pickled_whole(tmp_path):
    cached(tmp_path / "a.npz")
    pickled = pickle.dumps(tc.open(tmp_path / "a.npz"))
    gc.collect()
    assert cache.clear()
    assert_whole(pickle.loads(pickled))


def test_what_a_killed_denoiser_left_goes_once_nobody_has_the_entry_open(tmp_path):
    recording = tc.open(saved(tmp_path / "a.npz"))
    (left := recording.cache.folder / "temporary-x").mkdir()
    tc.open(tmp_path / "a.npz")
    assert left.exists()
    del recording
    gc.collect()
    tc.open(tmp_path / "a.npz")
    assert not left.exists()


def test_with_a_full_disk_it_opens_in_memory_or_says_why_not(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "_append", full)
    recording = tc.open(saved(tmp_path / "a.npz"))
    assert_same(recording, RUN)
    assert "No space left" in noted(recording, "held in memory")
    monkeypatch.setattr(opening, "UNCACHED_BYTES", 1 << 20)
    with pytest.raises(tc.ToreError, match="TORE_CACHE_DIR"):
        tc.open(tmp_path / "a.npz")
    assert cache.entries() == []
