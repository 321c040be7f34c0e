import numpy as np
import pytest

import tore_core as tc
from tests.filters.flicker.scenes import HEIGHT, START, WIDTH, bar, filmed, in_lamp, lamp, mixed, noise
from tore_core.filters.flicker.period import find_flicker
from tore_core.filters.flicker.spectrum import Spectrum


def found_in(recording):
    return find_flicker(recording, recording.start, recording.end)


@pytest.mark.parametrize("light", [{}, {"jitter": 0, "burst": 1}, {"duty": 0.04, "burst": 1, "jitter": 0.001}])
@pytest.mark.parametrize("hz", [5, 7.3, 23, 49.8, 120, 777, 2400, 5000])
def test_the_fundamental_is_found_within_one_percent(hz, light):
    seconds = min(2, 300 / hz)
    (found,) = found_in(mixed(lamp(hz, seconds, **light), bar(200, seconds), noise(2, seconds))[0])
    assert found.hz == pytest.approx(hz, rel=0.01) and in_lamp(found.x, found.y)


def test_a_light_too_faint_to_fire_a_pixel_twice_running():
    assert [each.hz for each in found_in(filmed(100, 0.1, 60, everywhere=True)[0])] == pytest.approx([100], rel=0.01)


def test_the_stronger_of_two_lights_is_first():
    recording, _ = mixed(lamp(100, box=(2, 2, 6, 6)), lamp(260))
    assert [each.hz for each in found_in(recording)] == pytest.approx([260, 100], rel=0.001)


@pytest.mark.parametrize("hz", [20, 100, 900])
def test_a_small_light_in_a_busy_scene(hz):
    busy = noise(100, 0.6)
    busy = busy[(abs(busy[:, 1:3] - 21) > 3).any(1)]
    busy[:, 3] = np.random.default_rng(0).integers(0, 2, 3000)[busy[:, 0] // 200]
    (found,) = found_in(mixed(lamp(hz, 0.6, (20, 20, 2, 2), burst=1), busy)[0])
    assert found.hz == pytest.approx(hz, rel=0.01) and {found.x, found.y} <= {20, 21}


def test_a_coarse_clock_is_no_light():
    rows = noise(30)
    rows[:, 0] -= rows[:, 0] % 10_000
    rows[::2, 3] = 1
    assert found_in(mixed(rows)[0]) == []


def test_a_hot_pixel_is_no_light():
    t = np.arange(0, 1_000_000, 5_000)
    assert found_in(mixed(np.column_stack([t, t * 0 + 9, t * 0 + 9, t // 5_000 % 2]), noise(0.1))[0]) == []


def test_moving_stripes_are_no_light():
    cycle, x, y, p = np.indices((40, WIDTH, 12, 2)).reshape(4, -1)
    rows = np.column_stack([(cycle + p / 2 + x / 13) * 25_000, x, y, p]).astype(np.int64)
    assert found_in(mixed(rows[rows[:, 0] > 125_000])[0]) == []


@pytest.mark.parametrize("hz", [25, 50])
def test_a_frame_readout_is_no_light(hz):
    """Each shutter makes a few pixels fire ON, and others OFF a moment later."""
    rows = noise(12)
    rows[:, 0] = rows[:, 0] // (10**6 // hz) * (10**6 // hz) + rows[:, 0] % 400 + 1000 * (1 - rows[:, 3])
    events = mixed(rows, noise(3, seed=5))[0].events()
    frames = {"frames": np.zeros((hz, HEIGHT, WIDTH), np.uint8), "frame_t": START + np.arange(hz) * (10**6 // hz)}
    for extra in ({}, frames):
        assert found_in(tc.from_arrays(**vars(events), width=WIDTH, height=HEIGHT, **extra)) == []


@pytest.mark.parametrize(("hz", "expected"), [(100, [100]), (120, [120]), (110, [])])
def test_a_fainter_line_will_do_at_the_frequencies_of_mains_lamps(hz, expected):
    frequencies = np.arange(0, 1000, 0.5)
    assert Spectrum(frequencies, np.where(frequencies == hz, 8.0, 1.0), 0.5).lines[0].tolist() == expected
