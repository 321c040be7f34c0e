import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import tore_core as tc
from tore_core.analysis.overview import busiest_moment, opening_moment, overview_rates


def recording_of(t):
    t, random = np.sort(t), np.random.default_rng(0)
    return tc.from_arrays(t=t, x=t % 9, y=t % 7, p=random.integers(0, 2, len(t)), width=9, height=7)


NOISE = np.random.default_rng(1).integers(0, 10**7, 20_000)
STEADY = recording_of(NOISE)


@given(st.integers(-1000, 10**7), st.integers(1, 2 * 10**7), st.integers(1, 50))
def test_rates_equal_a_histogram(start, length, bins):
    rates, events = overview_rates(STEADY, start, start + length, bins), STEADY.events(start, start + length)
    for counts, polarity in zip(rates.counts, (1, 0), strict=True):
        np.testing.assert_array_equal(counts, np.histogram(events.t[events.p == polarity], rates.edges)[0])


def test_a_file_opens_on_its_burst_even_an_early_one_and_otherwise_with_history():
    burst = recording_of(np.append(NOISE, np.arange(1_000_000, 1_100_000, 20)))
    assert 1_000_000 < opening_moment(burst) < 1_270_000
    assert 1_000_000 < busiest_moment(burst) < 1_150_000
    assert opening_moment(STEADY) > 4_000_000
    assert opening_moment(recording_of(np.array([5]))) == 6


@given(st.lists(st.integers(0, 80_000_000), min_size=1, max_size=4), st.sampled_from([1, 300, 30_000]), st.booleans())
def test_the_moments_fall_in_a_burst_however_short_and_wherever_it_is(starts, length, noisy):
    bursts = [start + np.arange(3000) * length // 3000 for start in starts]
    recording = recording_of(np.concatenate([[0, 80_100_000], NOISE[: 2000 * noisy] * 8, *bursts]))
    for moment in (opening_moment(recording), busiest_moment(recording)):
        assert len(recording.events(moment - 10_000, moment)) >= 900


def test_short_bursts_opens_on_one(shared):
    recording = tc.open(shared / "recordings/awkward/short_bursts.npz")
    moment = opening_moment(recording)
    assert len(recording.events(moment - 10_000, moment)) >= 900
