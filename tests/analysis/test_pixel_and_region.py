import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tore_core as tc
from tests import oracles
from tests.representations.strategies import HOUR, awkward_recordings, moments
from tests.representations.test_table import Thinned, scattered
from tore_core.analysis.pixel import next_event, pixel_events, previous_event
from tore_core.analysis.region import region_activity

REACHES = st.sampled_from([0, 1, 20_000, 9 * HOUR])


@st.composite
def recordings(draw):
    recording = draw(awkward_recordings())
    mask = np.random.default_rng(0).random(len(recording)) < 0.6
    mask[0] = True
    return Thinned(recording, mask) if draw(st.booleans()) else recording


@given(st.data(), recordings(), REACHES, REACHES, st.sampled_from([4, 1_000]))
def test_a_pixels_events_have_the_whole_recordings_labels(data, recording, before, after, limit):
    events, t = recording.events(), data.draw(moments(recording))[0]
    found = pixel_events(recording, 0, 0, t, before, after, limit=limit)
    assert t - before <= found.start <= t <= found.end <= t + after
    if limit > len(recording.stored):
        assert (found.start, found.end) == (t - before, t + after)
    else:
        assert len(recording.events(found.start + 1, found.end)) <= limit
    chosen = (events.x == 0) & (events.y == 0) & (events.t >= found.start) & (events.t < found.end)
    expected = events.t[chosen], events.p[chosen], oracles.labels(events)[chosen]
    np.testing.assert_array_equal([found.t, found.p, found.labels], expected)


@given(st.data(), recordings(), st.sampled_from([0, 3, 1_000]))
def test_resumed_searches_find_the_neighbouring_events(data, recording, limit):
    x, y, events = recording.width - 1, recording.height - 1, recording.events()
    times, t = events.t[(events.x == x) & (events.y == y)], data.draw(moments(recording))[0]
    answers = {next_event: min(times[times > t], default=None), previous_event: max(times[times < t], default=None)}
    for search, expected in answers.items():
        result = search(recording, x, y, t, limit)
        while result.resume is not None:
            result = search(recording, x, y, result.resume, limit)
        assert result.t == expected


def test_a_pixel_over_several_runs():
    recording = scattered(2_200_000)
    stored = recording.stored
    found = pixel_events(recording, 7, 9, recording.start, 0, HOUR)
    np.testing.assert_array_equal(found.t, stored.t[(stored.x == 7) & (stored.y == 9)])
    assert next_event(recording, 7, 9, recording.start, limit=0).resume is not None


@given(recordings(), st.sampled_from([(0, 0, 9, 9), (-1, -2, 3, 4)]), st.sampled_from([1, 7, 200]), st.booleans())
def test_a_regions_rate_and_intervals(recording, region, bins, whole):
    start, end = (recording.start, recording.end) if whole else (recording.start + 100, recording.start + 2_000_000)
    result, events = region_activity(recording, region, start, end, bins), recording.events(start, end)
    events = events[(events.x < region[0] + region[2]) & (events.y < region[1] + region[3])]
    assert result.rates.edges[[0, -1]].tolist() == [start, end]
    for plane in (0, 1):
        cells = [cell for (p, _, _), cell in oracles.times_by_cell(events).items() if p != plane]
        gaps = [gap for cell in cells for gap in np.diff([t for t, _ in cell])]
        np.testing.assert_array_equal(result.interval_counts[plane], np.histogram(gaps, result.interval_edges)[0])
        assert result.interval_counts[plane].sum() == len(gaps)
        counts = np.histogram(events.t[events.p != plane], result.rates.edges)[0]
        np.testing.assert_array_equal(result.rates.counts[plane], counts)


def test_places_off_the_sensor_are_refused():
    with pytest.raises(tc.ToreError, match="not a pixel"):
        next_event(scattered(10), 40, 0, 0)
    with pytest.raises(tc.ToreError, match="holds no pixel"):
        region_activity(scattered(10), (40, 0, 5, 5))
