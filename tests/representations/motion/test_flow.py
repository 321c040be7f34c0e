"""Flow and compensation against scenes whose motion is known."""

from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import snapshots
from tests.representations.motion.scenes import clip_error, cover, error, scene

CLIPS = Path(__file__).resolve().parents[4] / "shared/test/flow"
T = 200_000


def latest(recording):
    events = recording.events()[-3000:]
    return events.x, events.y


def rebuilt(events, width=160, height=120, **columns):
    return tc.from_arrays(**vars(events) | columns, width=width, height=height)


@pytest.mark.parametrize("slower", [0.01, 1, 100])
def test_it_chooses_its_own_window_at_any_speed(slower):
    events, t = scene((100, 40)).events(), round(T * slower)
    recording = rebuilt(events, t=(events.t * slower).astype(np.int64))
    flow = tc.Flow(recording)
    values = flow.at(t)
    assert (values.shape, values.dtype) == ((2, 120, 160), np.float32)
    assert error(values, np.divide((100, 40), slower), *latest(recording)) < 0.06
    assert 3 < flow.motion(t).window / slower * np.hypot(100, 40) / 1e6 < 15


@pytest.mark.parametrize(("background", "square"), [((60, 0), (-80, 60)), ((0, 80), (160, 0))])
def test_an_object_is_kept_apart_from_its_background(background, square):
    recording = scene(background, square)
    flow, (x, y) = tc.Flow(recording).at(T), latest(recording)
    inside, outside = cover(0, 0, (160, 120), -6)[y, x] > 0, cover(0, 0, (160, 120), 10)[y, x] == 0
    assert error(flow, square, x[inside], y[inside]) < 0.12
    assert error(flow, background, x[outside], y[outside]) < 0.12


def test_a_still_background_does_not_move_with_an_object():
    flow = tc.Flow(scene((0, 0), (200, 50), size=(240, 120))).at(T)
    np.testing.assert_allclose(flow[:, 60, 120], (200, 50), atol=12)
    assert not flow[:, :, :16].any() and not flow[:, :, -16:].any()


def test_noise_an_ended_motion_and_no_events_are_still():
    moving = scene((100, 40))
    for recording, t in (scene((0, 0), noise=10.0), T), (moving, 3 * T), (moving, moving.start):
        assert not tc.Flow(recording).at(t).any()


@pytest.mark.parametrize(("width", "height", "on"), [(34, 34, 0.5), (160, 120, 0.9)])
def test_noise_is_still_on_a_small_sensor_and_when_it_favours_on(width, height, on):
    random = np.random.default_rng(0)
    t, x, y = (random.integers(0, top, 60_000) for top in (T, width, height))
    noise = tc.from_arrays(t=np.sort(t), x=x, y=y, p=random.random(len(t)) < on, width=width, height=height)
    assert not any(tc.Flow(noise).at(t).any() for t in range(T // 2, T, T // 20))


def test_hot_pixels_do_not_hold_it_back():
    events, t = scene((100, 40)).events(), np.arange(0, T, 20)
    hot = tc.Events(t, t // 20 % 10 * 15 + 5, t // 20 % 10 * 11 + 5, np.ones_like(t))
    mixed = tc.Events.join([events, hot])
    recording = rebuilt(mixed[mixed.t.argsort(kind="stable")])
    assert error(tc.Flow(recording).at(T), (100, 40), *latest(recording)) < 0.08


def test_a_burst_of_noise_is_not_read_as_motion():
    """As when a DAVIS takes a frame: ON events sweep down the lower rows within a millisecond."""
    y, x = np.mgrid[60:120, :160].reshape(2, -1).repeat(2, axis=1)
    burst = tc.Events(190_000 + y * 5, x, y, np.ones_like(x))
    mixed = tc.Events.join([scene((100, 40)).events(), burst])
    recording = rebuilt(mixed[mixed.t.argsort(kind="stable")])
    assert error(tc.Flow(recording).at(T), (100, 40), *latest(recording)) < 0.06


def test_a_large_sensor_is_measured_in_its_own_pixels():
    events = scene((100, 40)).events()
    recording = rebuilt(events, 640, 480, x=events.x * 2, y=events.y * 2)
    assert error(tc.Flow(recording).at(T), (200, 80), *latest(recording)) < 0.08


@pytest.mark.parametrize("kind", [tc.Flow, tc.Compensated])
def test_only_the_events_in_its_reach_count(kind):
    recording, t = scene((100, 40), duration=800_000, bend=3.0), 700_000
    before, reach = recording.events(end=t), kind(recording).reach
    needed = before[before.t >= before.t[-reach.events] - reach.back]
    assert len(needed) < len(before) / 2
    np.testing.assert_array_equal(kind(rebuilt(needed)).at(t), kind(recording).at(t))


def test_it_follows_filters_and_streams():
    recording = scene((100, 40))
    flipped = tc.filter(recording, "flip", axis="x")
    assert error(tc.Flow(flipped).at(T), (-100, 40), *latest(flipped)) < 0.06
    *_, snapshot = snapshots(recording, 2777, memory=10**8)
    np.testing.assert_array_equal(tc.Flow(snapshot).at(snapshot.end), tc.Flow(recording).at(snapshot.end))


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (9, 3)])
def test_tiny_sensors(size):
    t = np.arange(2_000)
    recording = tc.from_arrays(
        t=t, x=t // 99 % size[0], y=t // 77 % size[1], p=t // 700 % 2, width=size[0], height=size[1]
    )
    assert np.isfinite(tc.Flow(recording).at(2_000)).all() and np.isfinite(tc.Compensated(recording).at(2_000)).all()


@pytest.mark.parametrize("bend", [0.0, 3.0])
def test_compensated_events_land_where_their_edges_are(bend):
    recording = scene((100, 40), duration=800_000, bend=bend)
    events, compensated = recording.events(), tc.Compensated(recording, window=800_000)
    ago = events.t / 800_000 - 1
    truth = events.x + 1j * events.y - (80 + 32j) * ((np.exp(1j * bend * ago) - 1) / (1j * bend) if bend else ago)
    x, y = compensated.paths(800_000).places(events.t, events.x, events.y)
    seen = (abs(truth.real - 80) < 78) & (abs(truth.imag - 60) < 58)
    assert np.median(abs(x + 1j * y - truth)[seen & (ago < -0.75)]) < 1
    expected = np.histogram2d(truth.imag, truth.real, (np.arange(121) - 0.5, np.arange(161) - 0.5))[0]
    assert np.corrcoef(compensated.at(800_000).ravel(), expected.ravel())[0, 1] > 0.9


@pytest.mark.skipif(not CLIPS.is_dir(), reason="the real clips are not here")
def test_real_clips():
    errors = [clip_error(path) for path in CLIPS.glob("*.npz")]
    assert np.mean(errors) <= 0.14 and max(errors) <= 0.19
