import json

import numpy as np
import pytest

import tore_core as tc
from tests.cli.test_tensor import save
from tests.representations.test_table import Thinned, scattered
from tore_core.analysis.health import check_health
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
    assert health.totals == {"hot pixel": 1, "balance": 0, "gap": 1, "peak": 1}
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
