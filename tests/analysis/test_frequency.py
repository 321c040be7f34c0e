import numpy as np
import pytest

import tore_core as tc
from tests.filters.flicker.scenes import HEIGHT, LAMP, WIDTH, bar, filmed, in_lamp, lamp, mixed, noise
from tests.live import support
from tore_core.analysis import frequency
from tore_core.analysis.spectra import spectrogram, spectrum

LIT = in_lamp(*np.indices((HEIGHT, WIDTH))[::-1])
RANGE = [5, 13.7, 100, 119.9, 870, 5000]


@pytest.mark.parametrize("light", [{}, {"jitter": 0, "burst": 1, "duty": 0.1}, {"jitter": 0.04, "chance": 0.9}])
@pytest.mark.parametrize("hz", RANGE)
def test_the_map_is_within_one_percent_and_empty_elsewhere(hz, light):
    seconds = min(2, 200 / hz)
    recording, _ = mixed(lamp(hz, seconds, **light), noise(3, seconds))
    found = tc.Frequency(recording).at(recording.end)
    assert found.shape == (HEIGHT, WIDTH) and found.dtype == np.float32
    assert (abs(found[LIT] / hz - 1) < 0.01).mean() > (0.95 if hz > 10 else 0.5)
    assert np.nanmedian(found[LIT]) == pytest.approx(hz, rel=0.003)
    assert np.isfinite(found[~LIT]).mean() < 0.002


def test_the_map_of_the_simulated_sensor():
    recording, _ = filmed(100, 0.5, 400)
    found = tc.Frequency(recording).at(recording.end)
    np.testing.assert_allclose(found[LIT], 100, rtol=0.01)
    assert np.isnan(found[~LIT]).all()


def test_the_map_follows_a_light_that_changes_and_goes_out():
    recording, _ = mixed(lamp(100, 0.5), lamp(230, 0.5, since=0.5), bar(100, 2))
    map = tc.Frequency(recording)
    assert np.isnan(map.at(recording.start + 15_000)).all() and np.isnan(map.at(recording.start + 1_100_000)).all()
    for t, hz in ((480_000, 100), (600_000, 230)):
        np.testing.assert_allclose(map.at(recording.start + t)[LIT], hz, rtol=0.01)


def test_the_map_depends_only_on_its_windows_events_after_the_filters(monkeypatch):
    recording, _ = mixed(lamp(40, jitter=0.05), bar(), noise(9))
    flipped, t = tc.filter(recording, "flip"), recording.start + 700_000
    expected = tc.Frequency(tc.Recording(recording.events(t - 300_000, t), WIDTH, HEIGHT)).at(t)
    monkeypatch.setattr(frequency, "RUN_EVENTS", 777)
    assert np.isfinite(expected).sum() > 100
    np.testing.assert_allclose(tc.Frequency(flipped, window=300_000).at(t)[:, ::-1], expected, rtol=1e-6)


@pytest.mark.parametrize("region", [None, LAMP, (22, 16, 1, 1)])
@pytest.mark.parametrize("hz", RANGE)
def test_the_spectrums_peak_is_within_one_percent(hz, region):
    seconds = min(4, 200 / hz)
    recording, _ = mixed(lamp(hz, seconds, (20, 14, 6, 6), duty=0.3), noise(1, seconds))
    assert spectrum(recording, region).peak_hz == pytest.approx(hz, rel=0.01)


def test_the_spectrum_is_a_fourier_sum_over_the_regions_events():
    recording, _ = mixed(lamp(100, 0.3), lamp(1700, 0.3, (0, 0, 4, 4)), bar(300, 0.3))
    found, events = spectrum(recording, LAMP), recording.events()
    events, length = events[in_lamp(events.x, events.y)], (recording.end - recording.start) / 1e6
    t, chosen = (events.t - recording.start) / 1e6, np.arange(10, len(found.hz), 7)
    weights = (2.0 * events.p - 1) * np.sin(np.pi * t / length) ** 2
    expected = [abs((weights * np.exp(2j * np.pi * hz * t)).sum()) * 4 / length for hz in found.hz[chosen[:150]]]
    np.testing.assert_allclose(found.amplitude[chosen[:150]], expected, atol=0.002 * found.amplitude.max())
    assert found.peak_hz == pytest.approx(100, rel=0.001)
    assert spectrum(mixed(lamp(100), noise(9))[0], (40, 0, 20, 48)).peak_hz is None


def test_the_spectrogram_shows_when_a_light_changes():
    recording, _ = mixed(lamp(100, 1), lamp(440, 1, since=2), noise(1, 3))
    found = spectrogram(recording)
    seconds = (found.t - recording.start) / 1e6
    for chosen, hz in ((seconds < 0.8, 100), (abs(seconds - 1.5) < 0.3, np.nan), (seconds > 2.2, 440)):
        assert chosen.any()
        np.testing.assert_allclose(found.peak_hz[chosen], hz, rtol=0.01)
    assert found.hz[found.amplitude[-1].argmax()] == pytest.approx(440, rel=0.06)


def test_long_silences_and_single_events_cost_nothing():
    recording, _ = mixed(lamp(100, 0.5), lamp(100, 0.5, since=10**7))
    assert spectrum(recording).peak_hz == pytest.approx(100, rel=0.01)
    single = tc.from_arrays(t=[5], x=[0], y=[0], p=[1], width=1, height=1)
    assert spectrum(single).peak_hz is None and np.isnan(spectrogram(single).peak_hz).all()
    with pytest.raises(tc.ToreError, match="holds no pixel"):
        spectrum(single, (3, 3, 1, 1))


def test_the_activity_map_counts_events_a_second():
    recording, _ = mixed(lamp(50), noise(4))
    events, t = recording.events(), recording.start + 500_000
    for window, part in ((0, events), (200_000, recording.events(t - 200_000, t))):
        counts = np.histogram2d(part.y, part.x, (HEIGHT, WIDTH), ((0, HEIGHT), (0, WIDTH)))[0]
        seconds = (window or recording.end - recording.start) / 1e6
        np.testing.assert_allclose(tc.Activity(recording, window=window).at(t), counts / seconds, rtol=1e-6)


@pytest.mark.parametrize("memory", [10_000_000, 400_000])
def test_a_streams_activity_map_counts_only_the_new_events_and_forgets_the_dropped(memory):
    for snapshot in support.snapshots(support.scene(40_000), 4000, memory):
        since, until, _ = snapshot.cache.peek("activity", (None, 0, None))
        events, read, run = snapshot.events(), [], snapshot.run
        snapshot.run = lambda first, last, read=read, run=run: read.append(last - first) or run(first, last)
        expected = np.bincount(events.y * 64 + events.x, minlength=64 * 48) * 1e6 / (snapshot.end - snapshot.start)
        np.testing.assert_allclose(tc.Activity(snapshot).at(0).ravel(), expected, rtol=1e-6)
        assert sum(read) == snapshot.stop - (until if since == snapshot.dropped else snapshot.dropped)
    assert bool(snapshot.dropped) == (memory < 10**6)
