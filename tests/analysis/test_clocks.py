"""Aligning simulated views whose offsets are known."""

import numpy as np
import pytest

import tore_core as tc
from tests.rigs import activity, view
from tore_core.recording import rate_matching
from tore_core.recording.alignment import AmbiguousAlignmentError, default_alignment

UNIX = 1_700_000_000_000_000
STILL = np.ones(8000)
IRREGULAR = np.cumsum(np.random.default_rng(5).integers(20_000, 120_000, 100))
PERIODIC = np.arange(10_000, 8_000_000, 50_000)


def with_pulses(first, second, start=0, clock=UNIX, scene=STILL):
    return view(scene, 300, gain=5, pulses=first), view(scene, 300 + clock, start, gain=5, seed=1, pulses=second)


@pytest.mark.parametrize(("clock", "start", "pace"), [(UNIX, 0, 40), (-123_456, 2_500_000, 10), (777, 900_000, 200)])
def test_rates_find_the_offset(clock, start, pace):
    scene = activity(3, pace=pace)
    first, other = view(scene, 10**6, end=7_000_000), view(scene, 10**6 + clock, start, gain=9, seed=1)
    found = tc.align(first, other)
    assert found.method == "rates" and found.confidence > 0.7
    assert abs(found.offset - clock) < 500 + 15 * pace
    assert abs(tc.align(other, first, "rates").offset + clock) < 500 + 15 * pace


@pytest.mark.parametrize("pace", [5, 40, 400])
def test_rates_of_other_scenes_are_refused(pace):
    for seed in range(6):
        with pytest.raises(tc.AlignmentError, match="match at no offset"):
            tc.align(view(activity(seed, 4, pace), 0), view(activity(seed + 50, 4, pace), 0, seed=1))


def test_a_weak_match_that_stands_out_is_taken_with_little_confidence():
    scene = activity(7, 20, pace=4)
    found = tc.align(view(scene, 0, gain=0.7), view(scene, 54_321, 3_000_000, gain=0.7, seed=1))
    assert abs(found.offset - 54_321) < 500 and found.confidence < 0.5


def test_rates_that_repeat_or_stay_level_are_refused():
    lamp = 1 + np.sin(np.arange(8000) * 2 * np.pi / 130) ** 8 * 5
    with pytest.raises(AmbiguousAlignmentError, match="repeat"):
        tc.align(view(lamp, 0), view(lamp, 0, 1_234_000, seed=1))
    with pytest.raises(tc.AlignmentError, match="no offset"):
        tc.align(view(STILL, 0), view(STILL, 0, seed=1))
    with pytest.raises(tc.AlignmentError, match="too short"):
        tc.align(view(STILL, 0), view(STILL, 0, end=5000))


def test_a_flickering_lamp_and_start_up_bursts_do_not_mislead():
    scene = activity(4, pace=150) * (1 + 0.8 * np.sin(np.arange(8000) * 2 * np.pi / 10))
    first, second = scene.copy(), scene.copy()
    first[:20] = second[1500:1520] = 300
    assert abs(tc.align(view(first, 0), view(second, 4321, 1_500_000, seed=1)).offset - 4321) < 2000


def test_rates_read_a_bounded_number_of_times_from_an_hour_of_a_billion_events():
    """The recording is only its count of events up to each time."""
    total = np.concatenate([[0], np.cumsum(activity(6, 3600) * 200)])
    asked = []

    class Counted(tc.Recording):
        start, end = property(lambda self: self.clock + 1000), property(lambda self: self.clock + 3_599_000_000)

        def __init__(self, clock):
            self.clock, self.source = clock, view(STILL[:9], 0).source

        def positions_at(self, times):
            asked.append(len(times))
            return np.interp((times - self.clock) / 1000, np.arange(len(total)), total).astype(np.int64)

    other = Counted(UNIX)
    other.__class__ = type("Later", (Counted,), {"start": UNIX + 77_777_777})
    assert total[-1] > 0.9e9 and abs(tc.align(Counted(0), other, "rates").offset - UNIX) < 300
    assert sum(asked) < 12 * rate_matching.MOST_BINS


@pytest.mark.parametrize("kept", [slice(None), slice(3, None), slice(40, 70), np.arange(100) % 7 > 0])
def test_irregular_triggers_match_whichever_are_missing(kept):
    found = tc.align(*with_pulses(IRREGULAR[1:], IRREGULAR[kept]), "triggers")
    assert (found.offset, found.method) == (UNIX, "triggers") and found.confidence > 0.9


def test_triggers_match_through_jitter_and_drift():
    late = IRREGULAR + np.random.default_rng(1).integers(-40, 40, 100) + IRREGULAR // 10_000
    found = tc.align(*with_pulses(IRREGULAR, late[5:]))
    assert abs(found.offset - UNIX - np.median(late[5:] - IRREGULAR[5:])) <= 1
    assert "95 pulses" in found.evidence and "drift" in found.evidence


@pytest.mark.parametrize(
    ("first", "second", "start"),
    [
        (PERIODIC, PERIODIC, 1_234_000),
        (PERIODIC[20:], PERIODIC[23:], 0),
        (PERIODIC[20:90], PERIODIC[21:90], 0),
        (np.delete(PERIODIC, [9, 50, 77, 120]), np.delete(PERIODIC, [14, 55, 99, 101]), 0),
        (IRREGULAR[:5], IRREGULAR[2:3], 0),
    ],
)
def test_triggers_that_match_in_several_ways_are_ambiguous_until_a_rough_offset_is_given(first, second, start):
    views = with_pulses(first, second, start)
    with pytest.raises(AmbiguousAlignmentError, match=r"triggers .* ambiguous"):
        tc.align(*views)
    assert tc.align(*views, "triggers", near=UNIX + 9000).offset == UNIX


def test_a_periodic_train_is_settled_by_both_its_ends_by_a_pause_or_by_the_rates():
    assert tc.align(*with_pulses(PERIODIC[20:90], PERIODIC[20:90]), "triggers").offset == UNIX
    paused = np.delete(PERIODIC, range(70, 75))
    assert tc.align(*with_pulses(paused, paused, 1_234_000), "triggers").offset == UNIX
    found = tc.align(*with_pulses(PERIODIC, PERIODIC, 1_234_000, scene=activity(3)))
    assert (found.offset, found.method) == (UNIX, "triggers") and "rates chose" in found.evidence


def test_one_pulse_each_is_taken_with_little_confidence():
    found = tc.align(*with_pulses([500_000], [500_000]))
    assert (found.offset, found.confidence) == (UNIX, 0.5)


def test_other_triggers_or_none_are_refused():
    for seed in range(10):
        others = np.cumsum(np.random.default_rng(seed + 9).integers(20_000, 120_000, 100))
        with pytest.raises(tc.AlignmentError, match="do not match"):
            tc.align(*with_pulses(IRREGULAR, others), "triggers")
    with pytest.raises(tc.AlignmentError, match="has no triggers"):
        tc.align(*with_pulses(IRREGULAR, []), "triggers")


def test_the_default_says_what_it_assumes():
    first = view(STILL[:100], 0)
    assert default_alignment(first, view(STILL[:100], 50_000)) == tc.Alignment(0, "overlap")
    assert default_alignment(first, view(STILL[:100], UNIX)) == tc.Alignment(UNIX, "starts")
