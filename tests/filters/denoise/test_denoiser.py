import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

import tore_core as tc
from tests import oracles
from tests.filters.denoise.samples import bar_in_noise, only, same_events, scattered, use_blocks_of
from tore_core.filters.denoise import scores as scores_module
from tore_core.filters.denoise.methods import METHOD
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.formats.writing import write
from tore_core.recording.cache import Cache
from tore_core.representations.history.checkpoints import prepare


@pytest.fixture
def stepwise(monkeypatch):
    """Small blocks, and a clock by which `score_next` takes one step a call."""
    use_blocks_of(monkeypatch, 100)
    monkeypatch.setattr(scores_module, "perf_counter", count(0, 0.6 * scores_module.STEP_SECONDS).__next__)


@pytest.mark.parametrize("method", METHOD.choices)
def test_scores_are_the_same_in_any_blocks_order_and_thread(method, monkeypatch, tmp_path):
    recording = scattered(span=12_000_000)  # longer than any method's history
    expected = tc.Denoiser(recording, method).scores()
    assert expected.dtype == np.float32 and len(expected) == len(recording)
    assert 0 <= expected.min() < expected.max() <= 1
    use_blocks_of(monkeypatch, 97)
    monkeypatch.setattr(scores_module, "STEP_REPLAY", 30)
    recording = replace(recording, cache=Cache(tmp_path))
    denoiser = tc.Denoiser(recording, method)
    starts = np.random.default_rng(0).integers(recording.start, recording.end, 8).tolist()
    for start in starts[:4]:
        first, last = recording.positions(start, start + 500_000)
        assert np.array_equal(denoiser.scores(start, start + 500_000), expected[first:last])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(denoiser.score_next, starts))
    assert np.array_equal(denoiser.scores(), expected)
    assert denoiser.histogram().sum() == len(recording)


@pytest.mark.parametrize("method", METHOD.choices)
def test_an_empty_recording_has_no_scores(method):
    denoiser = tc.Denoiser(only(scattered(), slice(0)), method)
    clean = denoiser.apply()
    assert (len(denoiser.scores()), len(clean), clean.start, clean.end) == (0, 0, 0, 0)
    assert not denoiser.score_next(0) and denoiser.scored_ranges() == []


def test_the_playhead_comes_first_then_its_history_then_what_follows(stepwise):
    recording = scattered(span=12_000_000)
    denoiser, t, order = tc.Denoiser(recording, "baf"), recording.stored.t, []
    while denoiser.score_next(int(t[1050]), history=int(t[1050] - t[850])) or len(order) < 15:
        order += [
            block for block in range(15) if block not in order and denoiser.scores_so_far(np.array([100 * block])) >= 0
        ]
    assert order == [10, 8, 9, 11, 12, 13, 14, 0, 1, 2, 3, 4, 5, 6, 7]
    assert denoiser.progress == 1 and denoiser.scored_ranges() == [(recording.start, recording.end)]


def test_what_is_scored_so_far(stepwise):
    recording = scattered()
    scores, t = tc.Denoiser(scattered(), "stcf").scores(), recording.stored.t
    denoiser = tc.Denoiser(recording, "stcf")
    denoiser.complete(450, 750)
    partial = np.where((np.arange(1500) >= 400) & (np.arange(1500) < 800), scores, np.nan)
    assert np.array_equal(denoiser.scores_so_far(slice(None)), partial, equal_nan=True)
    assert np.array_equal(denoiser.scores_so_far(np.array([900, 401])), partial[[900, 401]], equal_nan=True)
    [(start, end)] = denoiser.scored_ranges()
    assert denoiser.is_scored(start, end)
    assert not denoiser.is_scored(start - 1, end) and not denoiser.is_scored(start, end + 1)
    assert np.array_equal(denoiser.histogram(16), np.histogram(scores[400:800], 16, (0, 1))[0])
    edges = np.linspace(recording.start, recording.end, 12).astype(np.int64)
    assert np.array_equal(denoiser.kept_counts(edges, 0.7), np.diff(t[partial >= 0.7].searchsorted(edges)))
    assert denoiser.kept_share(0.7) == np.mean(scores[400:800] >= 0.7)

    preview = denoiser.apply(0.7).preview()
    assert same_events(preview.events(), recording.events()[~(partial < 0.7)])
    assert preview.is_exact(start, end) and not preview.is_exact() and denoiser.progress < 1
    denoiser.scores()
    assert same_events(preview.events(), recording.events()[~(partial < 0.7)])  # a recording never changes
    assert same_events(denoiser.apply(0.7).preview().events(), recording.events()[scores >= 0.7])


def test_a_threshold_keeps_exactly_the_scores_that_reach_it():
    denoiser = tc.Denoiser(scattered(), "baf")
    scores = denoiser.scores()
    for threshold in (0, 1, 0.3, 0.9, *scores[::200].tolist()):
        assert len(denoiser.apply(threshold)) == np.count_nonzero(scores >= threshold)


def test_a_denoised_recording_is_like_a_file_of_the_kept_events(stepwise, tmp_path):
    recording = bar_in_noise()
    denoiser = tc.Denoiser(recording, "stcf")
    clean = denoiser.apply()
    mask = tc.Denoiser(bar_in_noise(), "stcf").scores() >= 0.5
    plain, t = only(recording, mask), recording.start + 400_000
    assert np.array_equal(tc.Tore(clean).at(t), tc.Tore(plain).at(t))
    assert np.array_equal(tc.Iets(clean).at(t), tc.Iets(plain).at(t))
    assert np.array_equal(tc.patches(clean, [5000, 3, -1]), tc.patches(plain, [5000, 3, -1]))
    assert (len(clean), clean.start, clean.end) == (len(plain), recording.start, recording.end)
    tight = denoiser.apply(same_span=False)
    assert (tight.start, tight.end) == (plain.start, plain.end) and plain.start > recording.start
    assert same_events(pickle.loads(pickle.dumps(clean)).events(), plain.events())
    write(clean, tmp_path / "clean.npz")
    saved = tc.open(tmp_path / "clean.npz")
    assert same_events(saved.events(), plain.events()) and np.array_equal(saved.labels, recording.labels[mask])


def test_labels_go_with_the_kept_events_through_two_filters_and_into_a_file(tmp_path):
    recording = bar_in_noise()
    labels, denoiser = recording.labels, tc.Denoiser(recording, "baf")
    once = denoiser.apply()
    assert denoiser.progress == 0
    again = tc.Denoiser(once, "stcf")
    twice, first, second = again.apply(), denoiser.scores() >= 0.5, again.scores() >= 0.5
    assert len(twice) < len(once) < len(recording)
    np.testing.assert_array_equal(once.labels, labels[first])
    np.testing.assert_array_equal(twice.labels, labels[first][second])
    assert (twice.start, twice.end) == (recording.start, recording.end)
    assert roc_auc(again) == roc_auc(tc.Denoiser(replace(only(recording, first), labels=labels[first]), "stcf"))
    start = recording.start + 100_000
    write(twice, tmp_path / "twice.npz", start=start)
    np.testing.assert_array_equal(tc.open(tmp_path / "twice.npz").labels, twice.labels[twice.events().t >= start])
    assert tc.Denoiser(scattered(), "baf").apply().labels is None


@pytest.mark.parametrize("method", ["fast", "baf", "ie"])
def test_a_denoised_recording_can_be_denoised(method, monkeypatch):
    recording = scattered()
    first = tc.Denoiser(recording, "baf", window=300)
    plain = only(recording, first.scores() >= 0.5)
    expected = tc.Denoiser(plain, method).scores()
    use_blocks_of(monkeypatch, 7)  # some hold no event
    second, threshold = tc.Denoiser(first.apply(), method), float(np.median(expected))
    assert same_events(second.apply().preview().events(), plain.events())
    assert np.array_equal(second.scores(), expected)
    assert same_events(second.apply(threshold).events(), plain.events()[expected >= threshold])
    assert len(second.apply(0)) == second.histogram().sum() == len(plain)


def test_a_denoised_recording_shares_no_cache_with_its_parent_and_leaves_nothing(tmp_path):
    recording = scattered(count=70_000)
    recording = replace(recording, cache=Cache(tmp_path))
    prepare(recording)
    before, clean = set(tmp_path.iterdir()), tc.Denoiser(recording, "fsae").apply()
    prepare(clean)
    t = int(recording.stored.t[66_000])
    np.testing.assert_allclose(tc.Tore(clean).at(t), oracles.tore(clean, t), atol=1e-5)
    del clean
    gc.collect()
    assert before and set(tmp_path.iterdir()) == before


def test_roc_auc_is_the_mann_whitney_statistic():
    recording = bar_in_noise()
    denoiser, signal = tc.Denoiser(recording, "baf"), recording.labels > 0
    pairs = mannwhitneyu(denoiser.scores()[signal].astype(float), denoiser.scores()[~signal].astype(float)).statistic
    assert roc_auc(denoiser) == pytest.approx(pairs / signal.sum() / (~signal).sum())
    assert roc_auc(tc.Denoiser(bar_in_noise(rate=0), "baf")) is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"method": "median"}, "one of fast"),
        ({"method": "baf", "model": "a.onnx"}, "takes no model"),
        ({"method": "baf", "period": 5}, "no parameter"),
        ({"model": "missing.onnx"}, "no model at"),
    ],
)
def test_bad_arguments_are_refused(given, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.Denoiser(scattered(), **given)
