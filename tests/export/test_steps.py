"""Steps of time and of events, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tore_core as tc
from tests import oracles
from tests.bar import ORIGIN, write_bar
from tests.live.support import scene, snapshots
from tore_core.export import moments
from tore_core.export.moments import STEP, EventStep, time_after
from tore_core.export.video_plan import VideoSettings, plan_video
from tore_studio.cli.main import main


def tied(gaps, seed=0):
    t, rng = 100 + np.cumsum(gaps), np.random.default_rng(seed)
    x, p = rng.integers(0, 8, len(t)), rng.integers(0, 2, len(t))
    return tc.from_arrays(t=t, x=x, y=x * 0, p=p, width=8, height=1), t, p


GAPS = st.lists(st.sampled_from([0, 0, 0, 1, 2, 50]), min_size=2, max_size=60)


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(moments, "CHUNK_EVENTS", 7)


@pytest.mark.parametrize(
    "text, step",
    [("2.5 ms", 2500), ("1 event", EventStep(1)), ("1.5M events", EventStep(1_500_000))]
    + [(each, EventStep(5000)) for each in ("5000 events", "5000ev", "5,000 Events", "5 000 events", "5k ev", "5e3ev")],
)
def test_a_typed_step_is_read_and_written_back(text, step):
    assert STEP.parse(text) == step == STEP.parse(STEP.format(step))


@pytest.mark.parametrize("text", ["5000", "", "0 events", "-3 events", "2.5 events", "2,5 events", "1e99 ev", "0.1us"])
def test_anything_else_is_refused(text):
    with pytest.raises(tc.ToreError, match="step"):
        STEP.parse(text)


@given(GAPS, st.integers(1, 12), st.booleans(), st.integers(0, 60))
def test_each_step_is_the_first_time_by_which_its_events_have_passed(gaps, count, filtered, skip):
    recording, t, p = tied(gaps)
    if filtered:
        recording, t = tc.filter(recording, "polarity", keep="on"), t[p == 1]
    start = recording.start + skip
    clock = np.arange(start, max(recording.end, start) + 1)
    whole_steps = np.array([np.count_nonzero((t >= start) & (t < now)) // count for now in clock])
    expected = clock[1:][np.diff(whole_steps) > 0]
    if len(expected):
        np.testing.assert_array_equal(tc.steps(recording, f"{count} events", start), expected)
    else:
        with pytest.raises(tc.ToreError, match="less than one step"):
            tc.steps(recording, f"{count} events", start)


@given(GAPS, st.integers(1, 12), st.booleans(), st.integers(90, 400))
def test_one_step_either_way_passes_its_events_and_no_later_timestamp(gaps, count, filtered, now):
    recording, t, p = tied(gaps)
    if filtered:
        recording, t = tc.filter(recording, "polarity", keep="on"), t[p == 1]
    later, earlier = t[t >= now], t[t < now]
    assert time_after(recording, now, count) == (
        later[count - 1] + 1 if len(later) >= count else max(now, recording.end)
    )
    left = earlier[earlier < earlier[-count]] if len(earlier) >= count else []
    assert time_after(recording, now, -count) == (left[-1] + 1 if len(left) else min(now, recording.start))


def test_a_stream_counts_from_its_oldest_event():
    *_, snapshot = snapshots(scene(100_000, 600_000), 10_000)
    t = snapshot.events().t
    assert snapshot.dropped
    np.testing.assert_array_equal(tc.steps(snapshot, "50 events"), np.unique(t[49::50] + 1))
    assert time_after(snapshot, snapshot.end, -(10**6)) == snapshot.start


def test_too_many_steps_are_refused(monkeypatch):
    monkeypatch.setattr(moments, "MAX_TIMES", 5)
    recording = tied([1] * 60)[0]
    for each in (recording, tc.filter(recording, "polarity", keep="on")):
        with pytest.raises(tc.ToreError, match="longer step"):
            tc.steps(each, "2 events")


def test_tensors_of_a_folder_and_video_go_by_the_filtered_events(tmp_path, monkeypatch):
    monkeypatch.setattr(moments, "CHUNK_EVENTS", 1000)
    (tmp_path / "in").mkdir()
    recording = tc.open(write_bar(tmp_path / "in" / "bar.npz"))
    events = recording.events()
    expected, on = events.t[events.p == 1][499::500] + 1, tc.filter(recording, "polarity", keep="on")
    command = ["tensor", str(tmp_path / "in"), "--filter", "polarity:keep=on", "-j", "1", "-o", str(tmp_path / "out")]
    assert main([*command, "--every", "500 events"]) == 0
    with np.load(tmp_path / "out" / "bar.npz") as saved:
        np.testing.assert_array_equal(saved["t"], expected)
        np.testing.assert_allclose(saved["data"][1], oracles.tore(on, expected[1]), atol=1e-5)
    assert main([*command, "--every", "500us"]) == 1  # what is there was made with another step
    np.testing.assert_array_equal(plan_video(on, VideoSettings("500 events"))[0], expected)
    np.testing.assert_array_equal(tc.steps(recording, "100 ms", end=ORIGIN + 250_000) - ORIGIN, [100_000, 200_000])
