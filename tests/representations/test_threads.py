"""However the work is cut up, for threads or for the processor's cache, no bit of a result changes."""

import numpy as np
import pytest

import tore_core as tc
from tore_core import threads
from tore_core.representations import counts, window
from tore_core.representations.history import fifo

WIDTH, HEIGHT, EVENTS = 24, 14, 40_000


def recording():
    """Each of its first three pixels is hot: one ON, one OFF, and one ON at first and OFF later."""
    rng = np.random.default_rng(0)
    x, y, p = (rng.integers(0, size, EVENTS) for size in (WIDTH, HEIGHT, 2))
    for hot, polarity in enumerate((1, 0, np.arange(EVENTS // 8) < EVENTS // 16)):
        x[hot::8], y[hot::8], p[hot::8] = hot, 0, polarity
    return tc.from_arrays(t=np.sort(rng.integers(0, 4000, EVENTS)), x=x, y=y, p=p, width=WIDTH, height=HEIGHT)


def use_threads(monkeypatch, count):
    for module in (threads, window, fifo):
        monkeypatch.setattr(module, "CORES", count)
    for module, name in ((window, "_THREAD_EVENTS"), (window, "_THREAD_BYTES"), (fifo, "_THREADED_EVENTS")):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(fifo, "_THREADED_SLOTS", 0)


@pytest.mark.parametrize("count", [1, 3])
def test_counts_go_far_past_a_byte(monkeypatch, count):
    use_threads(monkeypatch, count)
    monkeypatch.setattr(counts, "_THREAD_CELLS", 1)
    monkeypatch.setattr(window.Window.runs, "__defaults__", (3000,))
    source, expected = recording(), np.zeros((2, HEIGHT, WIDTH))
    events = source.events()
    np.add.at(expected, (1 - events.p, events.y, events.x), 1)
    dirty = np.full(expected.shape, np.nan, np.float32)
    np.testing.assert_array_equal(tc.EventCount(source).at(source.end, dirty), expected)
    np.testing.assert_array_equal(tc.EventFrame(source).at(source.end, dirty[0]), expected[0] - expected[1])


@pytest.mark.parametrize("kind", [tc.VoxelGrid, tc.Est])
@pytest.mark.parametrize("bins", [1, 2, 5, 9])
@pytest.mark.parametrize("values", [{"window": 4000}, {"window": 7}, {"count": 999}, {"count": 30_000}])
def test_bins_shared_between_threads(monkeypatch, kind, bins, values):
    grid = kind(tc.filter(recording(), "polarity", invert=True), bins=bins, **values)
    use_threads(monkeypatch, 1)
    alone = grid.at(4000)
    assert alone.any()
    for count in (2, 7):
        use_threads(monkeypatch, count)
        assert grid.at(4000, np.full_like(alone, np.nan)).tobytes() == alone.tobytes()


@pytest.mark.parametrize("kind", [tc.EventFrame, tc.EventCount, tc.VoxelGrid, tc.Est])
@pytest.mark.parametrize("values", [{"window": 3000}, {"count": 999}, {"count": EVENTS}])
@pytest.mark.parametrize("then", [None, ("flip", {}), ("polarity", {"invert": True}), ("polarity", {"keep": "on"})])
def test_clearing_masked_pixels_is_as_dropping_their_events(kind, values, then):
    masked = tc.filter(recording(), "mask", pixels=[(0, 0), (2, 0), (7, 9)])
    masked = tc.filter(masked, then[0], **then[1]) if then else masked
    assert (masked.blanked is None) == bool(then)
    copy = tc.Recording(masked.events(), WIDTH, HEIGHT)
    assert kind(masked, **values).at(3900).tobytes() == kind(copy, **values).at(3900).tobytes()


@pytest.mark.parametrize("k", [1, 4, 7])
def test_a_volume_that_is_written_by_threads_to_any_address(monkeypatch, k):
    use_threads(monkeypatch, 1)
    alone = tc.Tore(recording(), k=k).at(300)
    use_threads(monkeypatch, 5)
    tore = tc.Tore(recording(), k=k)
    for offset in range(1, 66):
        room = np.zeros(alone.nbytes + 128, np.uint8)
        out = room[offset : offset + alone.nbytes].view(np.float32).reshape(alone.shape)
        assert tore.at(300, out).tobytes() == alone.tobytes()
        assert not room[:offset].any() and not room[offset + alone.nbytes :].any()
