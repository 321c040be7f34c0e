from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tore_core as tc
from tests.representations.strategies import HOUR, awkward_recordings, moments
from tore_core.representations.history import ahead, checkpoints
from tore_core.representations.tore_sums import ToreSums


def waits(recording, t, k):
    found, events = np.full((2, k, recording.height, recording.width), np.inf), recording.events()
    for row, y, x in np.ndindex(2, recording.height, recording.width):
        own = events.t[(events.x == x) & (events.y == y) & (events.p == 1 - row) & (events.t >= t)][:k]
        found[row, : len(own), y, x] = own - t
    return found


@settings(max_examples=60)
@given(
    data=st.data(),
    k=st.sampled_from([1, 4, 5, 32]),
    tau=st.sampled_from([151, 30_000, 5_000_000, 4 * HOUR]),
    scale=st.sampled_from(["paper", "reference"]),
)
def test_matches_its_definition(data, k, tau, scale):
    recording = data.draw(awkward_recordings())
    view = tc.ToreAhead(recording, k=k, tau=tau, scale=scale)
    for t in data.draw(moments(recording)):
        exact = waits(recording, t, k)
        logs = np.log(exact + 1)
        if scale == "paper":
            expected = logs.clip(np.log(150), np.log(tau))
        else:
            expected = logs.clip(np.log(151), np.log(tau + 1)) - np.log(151)
        np.testing.assert_allclose(view.at(t), expected, rtol=0, atol=1e-5)
        np.testing.assert_array_equal(view.ages(t, 0, 0), np.where(exact <= tau, exact, np.inf)[..., 0, 0])


def sparse(stretch=1, count=300):
    random = np.random.default_rng(0)
    t = random.choice(np.arange(0, 400_000, 40), count, replace=False)
    x, y, p = random.integers(0, (5, 4, 2), (count, 3)).T
    return tc.from_arrays(t=np.sort(t) * stretch, x=x, y=y, p=p, width=5, height=4)


def assert_exact(recording, t, tau):
    expected = np.log(waits(recording, t, 4) + 1).clip(0, np.log(tau))
    np.testing.assert_allclose(tc.ToreAhead(recording, tau=tau, tau_prime=1).at(t), expected, rtol=0, atol=1e-5)


@pytest.fixture
def pushed(monkeypatch):
    """Checkpoints are close together, and this lists how many events each push takes."""
    counts, push = [], ahead.FifoAhead.push_back
    monkeypatch.setattr(checkpoints, "_MIN_SPACING", 1)
    monkeypatch.setattr(ahead.FifoAhead, "push_back", lambda *given: (counts.append(len(given[1])), push(*given)))
    return counts


@pytest.mark.parametrize(("stretch", "tau"), [(1, 9_000), (1, 5_000_000), (20_000, 200_000_000)])
@pytest.mark.parametrize("filtered", [False, True])
def test_any_order_of_times_gives_the_same(pushed, stretch, tau, filtered):
    recording, random = sparse(stretch, 3000), np.random.default_rng(1)
    recording = tc.filter(recording, "crop", left=1, width=3) if filtered else recording
    steps = random.choice([300, 2_000, 30_000, -300, -9_000, 150_000], 120, p=[0.4, 0.25, 0.05, 0.15, 0.1, 0.05])
    for t in steps.cumsum() % 420_000 - 10_000:
        assert_exact(recording, int(t) * stretch, tau)


def test_playing_pushes_each_event_only_a_few_times(pushed):
    view = tc.ToreAhead(sparse(count=5000), tau=50_000)
    for t in range(0, 400_000, 500):
        view.at(t)
    assert sum(pushed) < 4 * 5000  # a scan for each time would take 94 times as many as there are


def test_each_snapshot_of_a_stream_gives_its_own_value(pushed):
    whole, random = sparse(count=3000), np.random.default_rng(2)
    for stop in [*range(300, 3000, 60), 900, 2900, 1000]:
        dropped = max(stop - 1500, 0)
        snapshot = replace(whole, stored=whole.stored[dropped:stop], dropped=dropped, complete=False, live=True)
        for t in (100_000, snapshot.end - 40_000, snapshot.end - int(random.integers(0, 250_000))):
            assert_exact(snapshot, t, 30_000)


@pytest.mark.parametrize(("k", "known"), [(8, (np.inf, np.inf)), (3, (np.inf, np.inf)), (12, (90_000, 0))])
def test_sums_match_the_events_on_each_side(k, known):
    recording, t, tau = sparse(count=900), 170_290, 5_000_000
    ages = np.full((2, 2, max(k, 8), 4, 5), float(tau))
    ages[0, :, :k], ages[1, :, :k] = np.exp(tc.Tore(recording, k, tau_prime=1).at(t)), waits(recording, t, k) + 1
    ages[ages > np.minimum(known, 0.99 * tau).reshape(2, 1, 1, 1, 1)] = tau
    weights = (tau / np.maximum(ages[:, :, :k, 1::3, 1::3], 1000)) ** 0.25 - 1
    pace = tau / (1 + np.mean(weights**2) / (weights.mean() + 1e-4)) ** 4
    spans = np.minimum(pace * np.array([0.25, 1, 4, 16, np.inf]), tau)
    sums = (ToreSums(recording, k=k, tau_prime=1).levels(t, known).reshape(4, 5, 2, 12) - 128.0) / 31
    for side, y, x in np.ndindex(2, 4, 5):
        own = ages[side, :, :, y, x].ravel()
        order = own.argsort()[: (own < tau).sum()]
        signs = np.where(order < len(own) / 2, 1.0, -1.0)
        faded = np.maximum(1 - own[order] / spans[:, None], 0) ** 2
        by_span = np.column_stack([faded @ signs / 2, faded.sum(1) / 4]).ravel()
        expected = np.clip([*by_span, signs[:4].sum() / 2, signs[:8].sum() / 2], -128 / 31, 127 / 31)
        np.testing.assert_allclose(sums[y, x, side], expected, atol=0.55 / 31)


def test_sums_are_the_same_along_a_wide_sensor():
    events = sparse(count=900).events()
    x = (events.x[:, None] + np.arange(0, 150, 5)).ravel()
    t, y, p = (column.repeat(30) for column in (events.t, events.y, events.p))
    sums = ToreSums(tc.from_arrays(t=t, x=x, y=y, p=p, width=150, height=4), k=8).at(200_000)
    assert np.ptp(sums) > 4
    np.testing.assert_array_equal(sums, np.tile(sums[..., :5], 30))


def test_sums_are_zero_far_from_any_event():
    assert not ToreSums(sparse(), k=8).at(HOUR).any()
