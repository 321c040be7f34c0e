"""The timeline and the sorter, on a clock that the tests set."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tore_core.live.sender_clock import Timeline
from tore_core.live.sorter import Sorter
from tore_core.recording.events import Events
from tore_core.recording.notes import Notes


def passed(packets, gap=0.001, hold=0.0):
    """The times that come out when the packets arrive `gap` seconds apart, and the notes."""
    notes = Notes()
    timeline, sorter, out = Timeline(notes), Sorter(notes), []
    sorter.hold = hold
    for index, times in enumerate([*packets, None]):
        if times is not None:
            events = Events.empty(len(times))
            events.t[:] = times
            timeline.add(events, index * gap)
        for run in timeline.take(index * gap, times is None):
            sorter.add(run)
        out += sorter.take(index * gap, times is None)
    return Events.join(out).t.tolist(), " ".join(notes.sentences())


@given(st.lists(st.lists(st.integers(0, 3_000_000), min_size=1, max_size=5), min_size=1, max_size=20), st.floats(0, 1))
def test_times_in_order_are_never_changed(steps, gap):
    times = np.cumsum(np.concatenate(steps))
    packets = np.split(times, np.cumsum([len(one) for one in steps])[:-1])
    assert passed(packets, gap) == (times.tolist(), "")


@given(st.lists(st.lists(st.integers(0, 400_000) | st.integers(0, 2**40), min_size=1, max_size=5), max_size=20))
def test_whatever_comes_goes_out_in_order_or_is_noted(packets):
    times, notes = passed(packets, 0.02)
    assert times == sorted(times)
    assert len(times) == sum(map(len, packets)) or "dropped" in notes


def test_a_restart_follows_on_after_the_pause():
    times, notes = passed([[5_000_000, 5_000_010], [7, 9], [20]])
    assert times == [5_000_000, 5_000_010, 5_001_010, 5_001_012, 5_001_023]
    assert "Restarts of the sender's clock: 1" in notes


def test_even_a_very_short_loop_runs_on():
    times, notes = passed([[10, 30, 50, 10, 30, 50], [10, 30, 50]], gap=0.1)
    assert len(times) == 9 and np.diff(times).min() > 0
    assert "clock: 2" in notes


def test_after_a_pause_a_small_step_back_is_a_restart():
    assert passed([[10, 50], [20, 30]], gap=1)[0] == [10, 50, 1_000_050, 1_000_060]


def test_a_glitch_or_a_straggler_does_not_move_the_clock():
    for stray in (10**12, 5):
        times, notes = passed([[900_000, 900_001], [stray, stray + 1], [900_002]])
        assert times == [900_000, 900_001, 900_002]
        assert "dropped: 2" in notes


def test_the_hold_grows_until_overtaking_loses_nothing():
    packets = [np.arange(1000) + 1000 * (index ^ 1) + 1 for index in range(2, 40)]
    times, notes = passed([[0], *packets])
    assert "too late to be put in order, dropped: 1,000." in notes
    assert len(times) == 1 + 37_000
    assert passed([[0], *packets], hold=0.004)[0] == [0, *range(2001, 40_001)]
