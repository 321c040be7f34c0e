from datetime import timedelta

import numpy as np
import pytest

import tore_core as tc
from tests import oracles
from tests.filters.denoise.samples import bar_in_noise, only, pure_noise, scattered, use_blocks_of
from tore_core.filters.denoise.classical import WINDOW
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


@pytest.mark.parametrize(("method", "count"), [("baf", 2), ("stcf", 6)])  # 0.028 and 0.11 for each of 56 pixels
def test_the_automatic_window_is_the_time_that_the_last_events_took(monkeypatch, method, count):
    use_blocks_of(monkeypatch, 5)
    random = np.random.default_rng(0)
    t = np.cumsum(random.exponential(np.repeat([3e3, 3e4, 1e3, 3e5, 1e4, 1e5] * 2, 100))).astype(np.int64) // 500 * 500
    x, y = random.integers(0, 3, (2, len(t)))
    recording = tc.from_arrays(t=t, x=x, y=y, p=x % 2, width=8, height=7)
    took = [(ages := now - t[max(i - count, 0) : i + 1])[ages < 640_000].max() for i, now in enumerate(t)]
    windows, expected, last = np.clip(took, 20_000, 200_000), [], {}
    for now, pixel, window in zip(t, zip(x, y, strict=True), windows, strict=True):
        near = [then for other, then in last.items() if np.abs(np.subtract(other, pixel)).max() == 1]
        expected.append(sum(now - then < window for then in near) > (method == "stcf"))
        last[pixel] = now
    assert (windows.min(), windows.max()) == (20_000, 200_000)
    sought = tc.Denoiser(recording, method)
    for first in random.permutation(len(t))[:200].tolist():
        sought.complete(first, first + 1)
    assert np.array_equal(sought.scores() >= 0.5, expected)
    assert np.array_equal(sought.scores(), tc.Denoiser(only(recording, slice(None)), method).scores())
    assert sum(expected) > kept(recording, method, window=20_000).sum() + 50


@pytest.mark.parametrize(("method", "rate"), [("baf", 0.2), ("baf", 1), ("stcf", 0.7), ("stcf", 4)])
def test_the_automatic_window_passes_a_fifth_of_random_noise(method, rate):
    assert kept(pure_noise(rate, 0.5), method).mean() == pytest.approx(0.2, abs=0.025)


@pytest.mark.parametrize("method", ["baf", "stcf"])
def test_the_automatic_window_is_20_ms_on_a_busy_sensor(method):
    recording = bar_in_noise(rate=10)
    assert np.array_equal(
        tc.Denoiser(recording, method).scores(), tc.Denoiser(recording, method, window=20_000).scores()
    )


def test_the_automatic_window_keeps_a_real_slow_walker(shared):
    recording = tc.open(shared / "test/pose/events/walk.npz")
    assert kept(recording, "stcf").mean() > 0.75 and kept(recording, "stcf", window=20_000).mean() < 0.4


def test_the_automatic_window_is_written_auto():
    assert [WINDOW.parse(text) for text in (" Auto", "0", "5ms")] == [0, 0, 5_000]
    assert [WINDOW.format(value) for value in (0, 5_000)] == ["auto", "5 ms"]
    with pytest.raises(tc.ToreError, match=r"microseconds up to .*, or 0 for auto, not -1"):
        WINDOW.check(-1)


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
