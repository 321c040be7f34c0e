import numpy as np
import pytest

import tore_core as tc
from tore_core.simulate.sensor import Sensor

IDEAL = dict.fromkeys(("mismatch", "jitter", "refractory", "lag", "leak_rate", "noise_rate", "hot_pixels"), 0)
DARK = 0.02


def watch(levels, step=100_000, size=(1, 1), seed=0, **settings):
    """Events for a sequence of log intensities, each a number or an image."""
    images = (np.broadcast_to(np.exp(level) - DARK, size[::-1]) for level in levels)
    return Sensor(*size, seed, **IDEAL | settings).watch((step * index, image) for index, image in enumerate(images))


def test_a_ramp_fires_at_each_threshold():
    events, labels = watch([-2, -1, -2], threshold_on=0.3, threshold_off=0.4)
    assert events.p.tolist() == [1, 1, 1, 0, 0]
    assert events.t == pytest.approx([30_000, 60_000, 90_000, 150_000, 190_000], abs=1)
    assert labels.all()


def test_events_add_up_to_the_change_in_log_intensity():
    levels = np.random.default_rng(0).uniform(-3, 0, (20, 6, 9))
    events, _ = watch(levels, step=700, size=(9, 6))
    total = np.zeros((6, 9))
    np.add.at(total, (events.y, events.x), 0.5 * events.p - 0.25)
    assert np.abs(total - (levels[-1] - levels[0])).max() < 0.25
    assert (np.diff(events.t) >= 0).all()


@pytest.mark.parametrize("steps", [1, 50])
def test_a_pixel_is_blind_after_an_event(steps):
    events, _ = watch(np.linspace(-2, -1, steps + 1), 100_000 // steps, threshold_on=0.1, refractory=15_000)
    assert events.t == pytest.approx([10_000, 35_000, 60_000, 85_000], abs=1)


def test_the_low_pass_delays_a_step():
    events, _ = watch([-2] + [-1] * 300, step=20, threshold_on=0.4, lag=2_000, dark_lag=0)
    assert events.t == pytest.approx(-2_000 * np.log([0.6, 0.2]), rel=0.02)


def test_mismatch_spreads_the_thresholds():
    events, _ = watch([-2, -1], size=(60, 60), threshold_on=0.6, mismatch=0.05)
    assert events.t.std() / events.t.mean() == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "rate", "on"),
    [
        ({"noise_rate": 0.05}, 0.05, 0.5),
        ({"noise_rate": 20, "noise_on": 0.8}, 20, 0.8),
        ({"leak_rate": 0.3}, 0.3, 1),
        ({"dark_noise": 6}, 2, 0.5),
    ],
)
def test_a_still_scene_has_only_noise_at_the_rate_asked_for(settings, rate, on):
    events, labels = watch([np.log(0.1 + DARK)] * 21, size=(150, 100), **settings)
    assert len(events) / (150 * 100 * 2) == pytest.approx(rate, rel=0.1)
    assert events.p.mean() == pytest.approx(on, abs=0.05)
    assert not labels.any()


def test_leakage_does_not_turn_an_edges_events_into_noise():
    _, labels = watch([-2, -1], size=(20, 20), leak_rate=0.3)
    assert len(labels) >= 1600
    assert labels.all()


def test_hot_pixels():
    sensor = Sensor(50, 20, **IDEAL | {"hot_pixels": 0.003})
    events, labels = sensor.watch((t, np.ones((20, 50))) for t in (0, 1_000_000))
    assert len(sensor.hot_pixels) == 3
    assert set(events.y * 50 + events.x) == set(sensor.hot_pixels)
    assert not labels.any()


def test_the_seed_decides():
    first, again, other = (watch([-2, -1], size=(9, 9), seed=seed, mismatch=0.1)[0].t.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("t", "image"), [(0, [[1, 1]]), (5, [[1]]), (5, [[1, np.nan]]), (5, [[1, -1]])])
def test_bad_images(t, image):
    sensor = Sensor(2, 1)
    sensor.see(0, np.ones((1, 2)))
    with pytest.raises(tc.ToreError):
        sensor.see(t, np.array(image))
