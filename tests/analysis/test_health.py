import json

import numpy as np
import pytest

import tore_core as tc
from tests.cli.test_tensor import save
from tests.filters.flicker.scenes import START, bar, filmed, in_lamp, lamp, mixed, noise
from tests.representations.test_table import Thinned, scattered
from tore_core.analysis import lights
from tore_core.analysis.health import KINDS, check_health
from tore_core.recording.events import Events
from tore_studio.cli.main import main


def recording_of(events):
    return tc.from_arrays(t=events.t, x=events.x, y=events.y, p=events.p, width=40, height=30)


def at_one_pixel(t, x, y):
    return Events(t, np.full(len(t), x), np.full(len(t), y), np.arange(len(t)) % 2)


@pytest.fixture(scope="module")
def faulty():
    """A hot pixel, a gap at 0.2 s and a burst at 0.7 s."""
    sound = scattered(1_200_000, duration=1_000_000)
    start = sound.start
    hot = at_one_pixel(start + np.arange(0, 1_000_000, 50), 5, 6)
    burst = at_one_pixel(start + 700_200 + np.arange(9_000) // 20, 28, 20)
    burst.x[:] += np.arange(9_000) % 5 - 2
    events = Events.join([sound.stored, hot, burst])
    return recording_of(events[(events.t < start + 200_000) | (events.t >= start + 230_000)])


def test_planted_faults_are_found_with_their_place_and_time(faulty):
    fractions = []
    health = check_health(faulty, fractions.append)
    assert health.totals == dict.fromkeys(KINDS, 0) | {"hot pixel": 1, "gap": 1, "peak": 1}
    assert health.flicker_hz is None
    assert health.verdict == (
        "This recording may have lost events: it has 1 gap. It also has 1 hot pixel, which filters can reduce."
    )
    hot, gap, peak = health.findings
    assert (hot.x, hot.y, peak.x, peak.y) == (5, 6, 28, 20)
    assert tc.EventCount(faulty, window=1).at(hot.t)[:, 6, 5].any()
    assert [gap.start - faulty.start, gap.end - faulty.start] == pytest.approx([200_000, 230_000], abs=10)
    assert peak.start <= faulty.start + 700_200 < peak.t <= peak.end <= faulty.start + 702_000
    np.testing.assert_array_equal(health.activity, tc.EventCount(faulty, window=10**7).at(faulty.end))
    assert len(fractions) > 2 and fractions == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize(("count", "duration", "tick"), [(1, 1, 1), (3_000, 10**8, 1), (200_000, 10**6, 10_000)])
def test_sparse_events_and_coarse_clocks_are_no_fault(count, duration, tick):
    events = scattered(count, duration=duration).events()
    events.t[:] -= events.t % tick
    assert check_health(recording_of(events)).findings == ()


def test_only_the_events_that_a_filter_keeps_count(faulty):
    kept = (faulty.stored.p == 0) & (faulty.stored.x != 5)
    health = check_health(Thinned(faulty, kept))
    assert (health.events, health.on_share) == (kept.sum(), 0)
    assert (health.totals["balance"], health.totals["hot pixel"]) == (1, 0)


def test_the_command(faulty, tmp_path, capsys):
    save(tmp_path / "a.npz", faulty)
    assert main(["health", str(tmp_path / "a.npz")]) == 0
    assert "No events for 30 ms." in capsys.readouterr().out
    assert main(["health", str(tmp_path / "a.npz"), "--json"]) == 0
    assert [each["kind"] for each in json.loads(capsys.readouterr().out)["findings"]] == ["hot pixel", "gap", "peak"]


@pytest.mark.parametrize("hz", [5, 100, 3000])
def test_flicker_is_named_and_makes_no_peaks(hz):
    seconds = min(4, 400 / hz)
    health = check_health(mixed(lamp(hz, seconds, burst=3), noise(0.5, seconds))[0])
    (group,) = health.groups
    assert (group.kind, group.cure, health.flicker_hz) == ("flicker", "flicker", pytest.approx(hz, rel=0.01))
    assert in_lamp(group.findings[0].x, group.findings[0].y) and "flicker at" in health.verdict


def test_the_dark_between_flashes_is_no_gap_but_a_longer_silence_is():
    rows = lamp(20, 3, jitter=0.001)
    assert check_health(mixed(rows)[0]).totals["gap"] == 0
    assert check_health(mixed(rows[abs(rows[:, 0] - 1_500_000) > 200_000])[0]).totals["gap"] == 1


def test_a_burst_under_flicker_is_still_a_peak():
    burst = noise(4000, 0.005) + np.array([600_000, 0, 0, 0])
    (peak,) = (each for each in check_health(mixed(lamp(100), burst, noise())[0]).findings if each.kind == "peak")
    assert peak.start <= START + 602_000 <= peak.end


def test_a_light_that_is_lit_briefly_in_a_long_recording_has_its_time(monkeypatch):
    monkeypatch.setattr(lights, "MOST_SPANS", 8)
    (found,) = lights.find_lights(mixed(lamp(120, 1, since=1234), noise(0.001, 3000))[0])
    assert found.hz == pytest.approx(120, rel=0.01)
    assert found.start <= START + 1234e6 + 10**6 and START + 1234e6 < found.t < START + 1235e6


@pytest.mark.parametrize("rate", [0.2, 3, 15])
def test_the_noise_rate_is_measured_beside_motion(rate):
    recording, _ = mixed(bar(100, 4), noise(rate, 4))
    health = check_health(recording)
    assert health.noise_rate == pytest.approx(rate, rel=0.2)
    assert health.totals["noise"] == (rate > 1)


@pytest.mark.parametrize("ceiling", [None, 2_000])
def test_a_rate_that_is_cut_off_is_saturation_and_a_smooth_top_is_not(ceiling):
    random = np.random.default_rng(0)
    counts = np.minimum(random.poisson(100 + 4_000 * np.sin(np.linspace(0, np.pi, 300)) ** 2), ceiling or 10**6)
    rows = random.integers(0, [1000, 64, 48, 2], (counts.sum(), 4))
    rows[:, 0] = np.concatenate([1000 * step + 1000 * np.arange(count) // count for step, count in enumerate(counts)])
    found = [each for each in check_health(mixed(rows)[0]).findings if each.kind == "saturation"]
    spans = [(each.start - START, each.end - START) for each in found]
    assert spans == ([pytest.approx((73_000, 227_000), abs=4_000)] if ceiling else [])


def test_each_cure_clears_its_finding():
    t = np.arange(0, 2_000_000, 3_001)
    recording, _ = mixed(lamp(100, 2, (20, 14, 4, 4)), np.column_stack([t, t * 0 + 5, t * 0 + 5, t * 0]), noise(6, 2))
    groups = check_health(recording).groups
    assert [group.kind for group in groups] == ["flicker", "hot pixel", "noise"]
    for group in groups:
        assert check_health(tc.filter(recording, group.cure)).totals[group.kind] == 0


def test_a_cure_that_is_on_is_not_offered_again():
    recording, _ = mixed(lamp(100, 2), noise(0.5, 2))
    health = check_health(tc.filter(recording, "flicker", frequency=3_700))
    assert [(group.kind, group.cure, group.treated) for group in health.groups] == [("flicker", None, True)]
    assert "frequency to 0" in health.verdict and "filters can reduce" not in health.verdict


def test_a_filter_makes_no_gap_and_hides_none(faulty):
    t = faulty.stored.t - faulty.start
    gaps = [each for each in check_health(Thinned(faulty, abs(t - 500_000) > 50_000)).findings if each.kind == "gap"]
    assert [each.start - faulty.start for each in gaps] == [pytest.approx(200_000, abs=10)]


@pytest.mark.parametrize(
    ("name", "hz", "cured"),
    [("", 100, True), ("aedat4/aestream_davis.aedat4", 100, True), ("ros1/ecpy_test_events_1.bag", 120, False)],
)
def test_after_the_flicker_filter_it_says_how_much_is_gone(request, name, hz, cured):
    before = tc.open(request.getfixturevalue("shared") / "recordings" / name) if name else filmed(100, 0.6, 0)[0]
    health = check_health(after := tc.filter(before, "flicker"))
    (light,) = health.lights

    def strength(events):
        t = (events.t - before.start) / (before.end - before.start)
        turns = np.exp(2j * np.pi * light.hz * np.outer([1, 2, 3, 4], events.t - before.start) / 1e6)
        return np.linalg.norm(turns @ (np.sin(np.pi * t) ** 2 * (2.0 * events.p - 1)))

    assert light.hz == pytest.approx(hz, rel=0.002)
    assert light.removed == pytest.approx(1 - strength(after.events()) / strength(before.events()), abs=0.03)
    assert health.flicker_hz == (None if cured else light.hz)
    assert f"of the flicker at {hz} Hz" in health.verdict and ("looks sound" in health.verdict) == cured
    assert "flicker" not in [group.cure for group in health.groups]


@pytest.mark.parametrize(
    ("name", "hz"),
    [
        ("recordings/aedat4/aestream_davis.aedat4", 100),
        ("recordings/ros1/ecpy_test_events_1.bag", 120),
        ("test/reconstruct/slider_depth.npz", None),  # a frame readout
        ("test/denoise/boxes_realnoise.npz", None),  # the same, with no frames to tell by
        ("recordings/aedat2/davis240c_IMU_translBoxes.aedat", None),  # interference at 10 kHz
        ("recordings/es/faery_dvs.es", None),  # a clock of 1 ms
        ("recordings/dat/iebcs_MNIST_ev_0_1_td.dat", None),  # saccades
        ("test/reconstruct/still_cradle.npz", None),
    ],
)
def test_real_recordings(shared, capsys, name, hz):
    assert main(["health", str(shared / name), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["flicker_hz"] == (hz and pytest.approx(hz, rel=0.002))
    assert not hz or report["totals"]["peak"] <= 1  # an arm is waved in the bag
