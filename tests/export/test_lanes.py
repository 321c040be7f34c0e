"""The numbers behind the timeline's lanes."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tore_core as tc
from tests.bar import FRAME_TIMES, ORIGIN
from tests.tasks import people
from tore_core.analysis.tracks import Pulses, envelope, trigger_pulses
from tore_core.inference.skeleton import JOINTS
from tore_core.recording.source import Triggers
from tore_studio.cli.main import main


def test_the_rate_of_a_region_after_a_filter(bar_file, capsys):
    command = ["lane", str(bar_file), "rate", "--every", "100ms", "--filter", "flip:axis=x", "--region", "25,0,99,10"]
    assert main(command) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    events = tc.open(bar_file).events()
    edges = ORIGIN + np.array([0, 100_000, 200_000, 300_000, 400_000, 420_001])
    assert [int(row["end"]) for row in rows] == edges[1:].tolist()
    for name, p in (("on", 1), ("off", 0)):
        counts = np.histogram(events.t[(events.x < 15) & (events.y < 10) & (events.p == p)] - ORIGIN, edges - ORIGIN)[0]
        assert [int(row[name]) for row in rows] == counts.tolist() and counts.any()
        assert float(rows[0][f"{name}_per_s"]) == 10 * counts[0]


def test_frames_in_a_range_and_what_a_file_lacks(bar_file):
    recording = tc.open(bar_file)
    frames = tc.lane(recording, "frames", ORIGIN + 100_000, ORIGIN + 350_000)
    assert (frames["t"] - ORIGIN).tolist() == list(FRAME_TIMES[1:3]) and frames["frame"].tolist() == [1, 2]
    for words, name, options in (
        ("no IMU samples", "gyroscope", {}),
        ("no lane", "gyro", {}),
        ("takes no step", "frames", {"every": 5}),
        ("holds no pixel", "rate", {"region": (99, 0, 5, 5)}),
    ):
        with pytest.raises(tc.ToreError, match=words):
            tc.lane(recording, name, **options)


def test_a_models_lane_has_its_own_values():
    recording = people.filmed()
    found = tc.lane(recording, "joints_x", people.NOW - 40_000, people.NOW)
    assert found["t"].tolist() == [people.NOW]
    assert found["head"][0] == tc.Pose(recording).at(people.NOW)[JOINTS.index("head"), 0]


def test_edges_pair_up_by_channel():
    edges = [(1, 0, 0), (2, 3, 1), (3, 0, 1), (4, 3, 1), (5, 0, 0), (6, 0, 1), (7, 0, 1), (8, 0, 0), (9, 0, 1)]
    t, channel, rising = np.array(edges).T
    trains = trigger_pulses(Triggers(t, channel, rising.astype(bool)))
    found = {key: list(zip(each.start.tolist(), each.end.tolist(), strict=True)) for key, each in trains.items()}
    assert found == {0: [(1, 1), (3, 5), (6, 6), (7, 8), (9, 9)], 3: [(2, 2), (4, 4)]}


@given(st.lists(st.integers(1, 40), min_size=2, max_size=50), st.integers(-30, 200), st.integers(1, 60))
def test_a_bins_lowest_rate_is_that_of_its_longest_interval(gaps, first, width):
    t, edges = np.cumsum(gaps), first + width * np.arange(9)
    found = Pulses(t, t, t).lowest_hz(edges)
    for low, high, hz in zip(edges, edges[1:], found, strict=False):
        touching = np.diff(t)[(t[:-1] < high) & (t[1:] > low)]
        assert hz == (1e6 / touching.max() if len(touching) else 0)


def test_the_outline_of_a_long_curve_keeps_a_single_peak():
    t, values = np.arange(100_000), np.zeros((100_000, 3), np.float32)
    values[77_777, 1], values[123, 2] = 9, -4
    times, outline = envelope(t, values, 0, 100_000, 100)
    assert len(times) < 210 and times[outline[:, 1].argmax()] == 77_000
    assert (outline.max(0).tolist(), outline.min(0).tolist()) == ([0, 9, 0], [0, 0, -4])
