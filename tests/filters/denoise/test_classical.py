from datetime import timedelta

import numpy as np
import pytest

import tore_core as tc
from tests import oracles
from tests.filters.denoise.samples import bar_in_noise, scattered, use_blocks_of
from tore_core.filters.denoise.hot_pixels import hot_pixels


def recent_around(recording, window):
    """For each event, which pixels of its 3×3 fired less than `window` before."""
    last, rows = np.full((recording.height + 2, recording.width + 2), -(2**60)), []
    for t, x, y in zip(*(column.tolist() for column in recording.stored.columns[:3]), strict=True):
        rows.append((t - last[y : y + 3, x : x + 3] < window).ravel())
        last[y + 1, x + 1] = t
    return np.array(rows)


def kept(recording, method, **values):
    return tc.Denoiser(recording, method, **values).scores() >= 0.5


@pytest.fixture(params=[360_000, 36 * 10**8])  # the second needs 64-bit times
def case(request, monkeypatch):
    """A recording, and a limit that many of its gaps equal exactly."""
    use_blocks_of(monkeypatch, 97)
    return scattered(span=request.param), request.param // 360_000 * 5_040


def test_baf_and_stcf_count_recent_neighbours(case):
    recording, window = case
    neighbours = np.delete(recent_around(recording, window), 4, axis=1).sum(1)
    assert np.array_equal(kept(recording, "baf", window=window), neighbours >= 1)
    neighbours = np.delete(recent_around(recording, 4 * window), 4, axis=1).sum(1)
    for least in range(1, 9):
        assert (neighbours == least).any()
        assert np.array_equal(kept(recording, "stcf", window=4 * window, neighbours=least), neighbours >= least)


def test_refractory_drops_quick_repeats(case):
    recording, period = case
    assert np.array_equal(kept(recording, "refractory", period=period), ~recent_around(recording, period)[:, 4])


@pytest.mark.parametrize(("before", "after"), [(1, 1), (4, 1), (0, 3), (2, 0)])
def test_inceptive_filters_follow_the_labels(case, before, after):
    recording, gap = case
    values = {"tau_minus": before * gap, "tau_plus": after * gap}
    labels = oracles.labels(recording.events(), **values)
    assert np.array_equal(kept(recording, "fsae", tau_minus=before * gap), labels != 2)
    assert np.array_equal(kept(recording, "ie", **values), labels == 1)
    assert np.array_equal(kept(recording, "ie+te", **values), labels != 0)


def test_baf_keeps_what_dv_processing_keeps():
    dv = pytest.importorskip("dv_processing")
    recording, store = bar_in_noise(), dv.EventStore()
    recording = tc.Recording(tc.Events(recording.stored.t + 10**6, *recording.stored.columns[1:]), 64, 48)
    for t, x, y, p in zip(*(column.tolist() for column in recording.stored.columns), strict=True):
        store.push_back(t, x, y, bool(p))
    baf = dv.noise.BackgroundActivityNoiseFilter((64, 48), timedelta(microseconds=2000))
    baf.accept(store)
    ours = tc.Denoiser(recording, "baf", window=2000).apply().events()
    assert np.array_equal(ours.t, baf.generateEvents().timestamps())


def with_events(recording, t, x, y):
    more = (t, np.broadcast_to(x, len(t)), np.broadcast_to(y, len(t)), np.ones(len(t), int))
    t, x, y, p = (np.append(a, b).astype(np.int64) for a, b in zip(recording.stored.columns, more, strict=True))
    return tc.from_arrays(t=t, x=x, y=y, p=p, width=recording.width, height=recording.height)


def test_hot_pixels_are_found_alone_in_pairs_and_in_corners():
    recording, hot = bar_in_noise(), {(0, 0), (20, 20), (21, 20), (63, 3)}
    for x, y in hot:
        recording = with_events(recording, np.arange(0, 770_000, 5_000), x, y)
    assert {(x, y) for y, x in np.argwhere(hot_pixels(recording)).tolist()} == hot
    events = recording.events()
    assert np.array_equal(~kept(recording, "hot"), [xy in hot for xy in zip(events.x, events.y, strict=True)])


def test_a_waving_dot_and_a_single_flash_are_not_hot():
    t = np.arange(0, 770_000, 200)
    recording = with_events(bar_in_noise(rate=0.1), t, 30 + np.round(4 * np.sin(t / 9_000) * 0.9), 3)
    assert not hot_pixels(with_events(recording, np.arange(1_000, 9_000, 20), 5, 45)).any()
