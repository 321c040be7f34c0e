from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tore_core as tc
from tests import oracles
from tests.representations.strategies import HOUR, awkward_recordings, moments

GAPS = st.sampled_from([0, 150, 12_000, 4 * HOUR])


def test_matches_the_authors_programs(shared):
    expected = np.load(shared / "golden/expected.npz")
    recording = tc.open(shared / "golden/events.npz")
    np.testing.assert_array_equal(tc.label_events(recording.events()), expected["labels"])
    image = tc.Iets(recording, window=expected["iets_end"] - expected["iets_start"]).at(int(expected["iets_end"]))
    np.testing.assert_allclose(image, expected["iets"], rtol=0, atol=1e-5)


@given(awkward_recordings(), GAPS, GAPS)
def test_labels_match_the_oracle(recording, tau_minus, tau_plus):
    events = recording.events()
    np.testing.assert_array_equal(
        tc.label_events(events, tau_minus, tau_plus), oracles.labels(events, tau_minus, tau_plus)
    )


@settings(max_examples=150)
@given(
    st.data(),
    st.sampled_from([1, 100_000, 50 * HOUR]),
    GAPS,
    GAPS,
    st.booleans(),
    st.sampled_from(["all", "fsae", "inceptive"]),
)
def test_image_and_counts_match_the_oracle(data, window, tau_minus, tau_plus, fallback, events):
    recording = data.draw(awkward_recordings())
    values = window, tau_minus, tau_plus, fallback, events
    iets = tc.Iets(recording, *values)
    for t in data.draw(moments(recording)):
        image = np.full(iets.shape, np.nan, np.float32)
        with patch("tore_core.representations.by_row._RUN", 37):
            counts = iets.fill_and_count(t, image)
        np.testing.assert_allclose(image, oracles.iets(recording, t, *values), rtol=0, atol=1e-5)
        labels = oracles.labels(recording.events(t - window, t), tau_minus, tau_plus)
        assert counts == {"all": len(labels), "fsae": (labels < 2).sum(), "inceptive": (labels == 1).sum()}


@pytest.mark.parametrize("keep", [None, "on"])
def test_a_sliding_window_reuses_its_sorted_runs_and_stays_exact(keep):
    random = np.random.default_rng(0)
    t = np.sort(random.integers(0, 40_000, 4000))
    whole = tc.from_arrays(t=t, x=t * 7 % 5, y=random.integers(0, 4, 4000), p=t % 3 > 0, width=5, height=4)
    recording = tc.filter(whole, "polarity", keep=keep) if keep else whole
    with patch("tore_core.representations.by_row._RUN", 37):
        for now in (*range(3000, 20_000, 900), 19_000, 18_100, 39_000, 5000, 5000):
            values = {"window": 2500 + now % 7 * 100, "tau_minus": 150, "tau_plus": 200}
            expected = oracles.iets(recording, now, **values)
            np.testing.assert_allclose(tc.Iets(recording, **values).at(now), expected, atol=1e-5)
