import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.recording.intake import intake as module
from tore_core.recording.intake.intake import Intake


def taken(run, block=10**9):
    intake = Intake((240, 180))
    for first in range(0, len(run), block):
        intake.add(*run[first : first + block].columns)
        intake.settle()
    intake.settle(final=True)
    return tc.Events(*intake.owned()), intake


def timed(t):
    run = samples.events(len(t) + 2)[2:]
    return tc.Events(np.array(t, np.int64), run.x, run.y, run.p)


@given(st.lists(st.integers(0, 30), max_size=60), st.integers(1, 20), st.integers(1, 8))
def test_any_order_in_any_blocks_ends_as_a_stable_sort(t, block, held):
    run = timed(t)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_HELD", held)
        patch.setattr(module, "_AHEAD", held // 2 + 1)
        events, intake = taken(run, block)
    assert_same(events, run[run.t.argsort(kind="stable")])
    behind = sum(time < max(t[: index + 1]) for index, time in enumerate(t))
    assert intake.notes.sentences() == [f"Events out of time order, sorted: {behind}."] * (behind > 0)


@pytest.mark.parametrize("block", [100, 500, 10**9])
@pytest.mark.parametrize("bits, signed", [(31, False), (32, False), (32, True)])
def test_a_wrapped_clock_runs_on(bits, signed, block):
    t = 2 ** (bits - signed) + np.arange(-500, 500) * 100
    events, intake = taken(timed(t.astype(np.int32) if signed else t % 2**bits), block)
    assert (events.t.tolist(), intake.notes.sentences()) == (t.tolist(), [f"Wraps of the {bits}-bit clock, undone: 1."])


@pytest.mark.parametrize("block", [100, 500, 10**9])
@pytest.mark.parametrize("start", [0, 900_000_000])
def test_after_a_restart_time_follows_on(start, block):
    lap = np.arange(500) * 10_000
    events, intake = taken(timed(np.r_[start + lap, lap]), block)
    assert events.t.tolist() == np.r_[start + lap, start + lap[-1] + 1 + lap].tolist()
    assert intake.clock.follow(np.array([start + 4_000_000, 30_000])).tolist() == [start + 4_000_000, events.t[503]]
    assert "Restarts of the clock: 1;" in intake.notes.sentences()[0]


STEADY = 10**7 + np.arange(1000) * 10_000
NO_RESTARTS = {
    "one misplaced": np.r_[STEADY[:500], STEADY[0] + 3, STEADY[500:]],
    "a leap ahead": np.r_[STEADY[:500], STEADY[500:600] + 10**8, STEADY[600:]],
    "swapped halves": np.roll(STEADY, 500),
    "shuffled": np.random.default_rng(0).permutation(STEADY),
    "reversed": STEADY[::-1],
}


@pytest.mark.parametrize("name", NO_RESTARTS)
def test_disorder_is_not_taken_for_a_restart(name):
    assert taken(timed(NO_RESTARTS[name]))[0].t.tolist() == sorted(NO_RESTARTS[name])


def test_a_table_sorted_by_polarity_is_not_taken_for_a_restart(tmp_path):
    run = timed(STEADY)
    np.savez(tmp_path / "a.npz", **vars(run[run.p.argsort(kind="stable")]))
    assert_same(tc.open(tmp_path / "a.npz"), run)


def test_from_arrays_copies_sorts_and_drops_with_notes():
    given = {"t": np.array([5, 1, 3, 2]), "x": [1, 2, 65537, -1], "y": np.array([1.0, 2, 0, 0]), "p": [1, -1, 1, 1]}
    recording = tc.from_arrays(**given, width=4, height=4, label=[1, 0, 1, 1])
    given["t"][:] = 0
    assert_same(recording, tc.Events([1, 5], [2, 1], [2, 1], [0, 1]))
    assert recording.labels.tolist() == [0, 1]
    assert noted(recording, "outside").endswith("2.") and noted(recording, "order").endswith("1.")
    assert len(tc.from_arrays(t=[], x=[], y=[], p=[], width=1, height=1)) == 0


@pytest.mark.parametrize(
    "change, words",
    [
        ({"t": [0.5, 1]}, "whole microseconds"),
        ({"t": [np.nan, 1]}, "whole microseconds"),
        ({"x": [1]}, "one length"),
        ({"y": [[1, 2]]}, "one-dimensional"),
        ({"p": [0, 7]}, "p must be"),
        ({"width": 0}, "out of range"),
        ({"width": 4.5}, "whole pixels"),
        ({"height": "4"}, "whole numbers"),
        ({"frames": np.zeros((1, 9, 9), np.uint8), "frame_t": [0]}, "frames must be"),
    ],
)
def test_from_arrays_refuses_what_it_cannot_be_sure_of(change, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.from_arrays(**{"t": [0, 1], "x": [0, 1], "y": [0, 1], "p": [0, 1], "width": 4, "height": 4} | change)
